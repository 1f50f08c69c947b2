#pragma once

#include "engine/import/shape_file.h"

// Both throw an InputError.
namespace opscope::onnx_import {

/// A model's layers as one network. A dynamic batch is 1, with a rule for any other.
Preset read_layers(const std::filesystem::path& path, const DimensionSizes& given);

std::vector<std::string> read_dimension_names(const std::filesystem::path& path, bool with_batch);

}  // namespace opscope::onnx_import
