#pragma once

#include <filesystem>
#include <map>

#include "engine/base/units.h"
#include "engine/import/preset.h"

// A user's own shapes. Every fault is an InputError that names the source and the place in it.
namespace opscope {

inline constexpr std::int64_t max_text_bytes = 512 * mebibyte;

/// Sizes for a model's dynamic dimensions, by name.
using DimensionSizes = std::map<std::string, std::int64_t>;

/// An ONNX model if its name ends so, a GGUF file's model, or else what `read_shape_text` takes.
/// "-" is standard input.
Preset read_shape_file(const std::filesystem::path& path, const DimensionSizes& sizes = {});

/// A preset file, a model's config, a profiler's trace, a table of shapes, or a log with shapes
/// among its lines.
Preset read_shape_text(std::string_view text, const std::string& name);

/// The names of a model's dynamic dimensions. None for another kind of file.
std::vector<std::string> dynamic_dimensions(const std::filesystem::path& path,
                                            bool with_batch = false);

/// Reads "sequence_length=128" into `sizes`.
void parse_dimension(std::string_view text, DimensionSizes& sizes);

}  // namespace opscope
