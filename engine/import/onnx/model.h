#pragma once

#include <onnx/onnx_pb.h>

#include <filesystem>
#include <string>
#include <vector>

// ONNX's own checker is not used: older versions of the library refuse newer files outright.
namespace opscope::onnx_import {

using Dims = std::vector<std::int64_t>;

/// With its functions inlined, its ops made plain, and its nodes in an order in which they can run.
/// Throws an InputError for a file that is cut short, is no model, or has a cycle.
onnx::ModelProto load_model(const std::filesystem::path& path);

/// Whether it is an op of the standard, not a vendor's.
bool is_standard(const onnx::NodeProto& node);
/// "Conv 'layer1/conv'".
std::string describe(const onnx::NodeProto& node);

const onnx::AttributeProto* find_attribute(const onnx::NodeProto& node, std::string_view name);
std::int64_t integer_attribute(const onnx::NodeProto& node, std::string_view name,
                               std::int64_t fallback);
Dims list_attribute(const onnx::NodeProto& node, std::string_view name, Dims fallback = {});
std::string text_attribute(const onnx::NodeProto& node, std::string_view name,
                           const char* fallback);

}  // namespace opscope::onnx_import
