#pragma once

#include <filesystem>

#include "engine/import/preset.h"

// Traces of PyTorch's profiler. Each fault is an InputError.
namespace opscope::trace_import {

/// Whether a text that begins so is a trace.
bool is_trace(std::string_view beginning);
/// Whether it is gzipped, or begins as a trace does. False for a pipe, which can be read only once.
bool is_trace_file(const std::filesystem::path& path);

Preset read_trace_text(std::string_view text, const std::string& name);
/// Streams it, plain or gzipped.
Preset read_trace_file(const std::filesystem::path& path);

}  // namespace opscope::trace_import
