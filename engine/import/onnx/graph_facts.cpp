#include "engine/import/onnx/graph_facts.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "engine/base/names.h"
#include "engine/import/onnx/inference.h"
#include "engine/import/onnx/types.h"
#include "engine/import/onnx/values.h"

namespace opscope::onnx_import {
namespace {

using Dimension = onnx::TensorShapeProto::Dimension;

/// Some exporters write -1 for a size that is not fixed.
bool is_fixed(const Dimension& dimension) {
  return dimension.has_dim_value() && dimension.dim_value() >= 0;
}

const auto& dimensions_of(const onnx::ValueInfoProto& info) {
  return info.type().tensor_type().shape().dim();
}

std::string dimension_name(const onnx::ValueInfoProto& info, int axis) {
  const std::string& name = dimensions_of(info)[axis].dim_param();
  return name.empty() ? fmt::format("{}.{}", info.name(), axis) : name;
}

void require_possible(const std::string& name, const Facts& facts) {
  constexpr std::size_t max_rank = 32;
  if (!facts.dims) {
    return;
  }
  if (facts.dims->size() > max_rank || std::ranges::any_of(*facts.dims, [](auto size) {
        return size < 0 || size > max_dimension;
      })) {
    throw InputError(
        fmt::format("the tensor {} is {}, and a size must be from 0 to {}", in_quotes(name),
                    in_quotes(fmt::to_string(fmt::join(*facts.dims, "x"))), max_dimension));
  }
  require_countable("tensor " + in_quotes(name), *facts.dims);
}

/// Such as seq_len, T or num_frames.
bool names_a_length(const std::string& name) {
  static const RE2 length("(?i)seq|len|time|token|frame|step|height|width|^[tlhw]$");
  return RE2::PartialMatch(name, length);
}

int standard_opset(const onnx::ModelProto& model) {
  for (const onnx::OperatorSetIdProto& set : model.opset_import()) {
    if (set.domain().empty() || set.domain() == "ai.onnx") {
      return static_cast<int>(std::clamp<std::int64_t>(set.version(), 0, 1000));
    }
  }
  return 0;
}

}  // namespace

DynamicDimensions::DynamicDimensions(const onnx::GraphProto& graph) {
  std::unordered_set<std::string_view> weights;
  for (const onnx::TensorProto& tensor : graph.initializer()) {
    weights.insert(tensor.name());
  }
  std::vector<std::string> leading;
  bool is_first = true;
  for (const onnx::ValueInfoProto& input : graph.input()) {
    const auto& dimensions = dimensions_of(input);
    if (weights.contains(input.name()) || dimensions.empty()) {
      continue;
    }
    for (int axis = 0; axis < dimensions.size(); ++axis) {
      if (!is_fixed(dimensions[axis])) {
        add_once(others, dimension_name(input, axis));
      }
    }
    const std::string& first_name = dimensions[0].dim_param();
    if (!is_fixed(dimensions[0]) && (is_first || first_name.empty()) &&
        !names_a_length(first_name)) {
      leading.push_back(dimension_name(input, 0));
    }
    fixed_batch = is_first ? std::max<std::int64_t>(dimensions[0].dim_value(), 1) : fixed_batch;
    is_first = false;
  }
  std::ranges::copy_if(others, std::back_inserter(batch), [](const std::string& name) {
    return to_lower(name).find("batch") != std::string::npos;
  });
  batch = batch.empty() ? leading : batch;
  std::erase_if(others, [&](const std::string& name) { return contains(batch, name); });
}

void DynamicDimensions::fix_batch(const DimensionSizes& sizes) {
  for (const std::string& name : batch) {
    if (sizes.contains(name)) {
      fixed_batch = std::max<std::int64_t>(sizes.at(name), 1);
      is_batch_fixed = true;
    }
  }
  is_batch_fixed = is_batch_fixed || batch.empty();
}

GraphFacts::GraphFacts(const onnx::ModelProto& model, DimensionSizes sizes)
    : sizes_(std::move(sizes)), opset_(standard_opset(model)) {
  const onnx::GraphProto& graph = model.graph();
  for (const auto* infos : {&graph.value_info(), &graph.output()}) {
    for (const onnx::ValueInfoProto& info : *infos) {
      stored_[info.name()] = &info;
    }
  }
  for (const onnx::ValueInfoProto& input : graph.input()) {
    facts_[input.name()] = declared(input);
  }
  for (const onnx::TensorProto& tensor : graph.initializer()) {
    facts_[tensor.name()] = facts_of(tensor);
    constants_.insert(tensor.name());
  }
  for (const auto& [name, facts] : facts_) {
    require_possible(name, facts);
  }
  for (const onnx::NodeProto& node : graph.node()) {
    in_context([&] { return describe(node); }, [&] { add_outputs(node); });
    const bool has_graphs = std::ranges::any_of(
        node.attribute(), [](const auto& attribute) { return attribute.has_g(); });
    if (node.op_type() == "Shape" || node.op_type() == "Size" ||
        (!has_graphs &&
         std::ranges::all_of(node.input(), [&](const auto& name) { return is_constant(name); }))) {
      constants_.insert(node.output().begin(), node.output().end());
    }
  }
}

Call GraphFacts::call(const onnx::NodeProto& node) const {
  Call call{node};
  for (const std::string& name : node.input()) {
    call.inputs.push_back(name.empty() ? nullptr : &of(name));
  }
  return call;
}

const Facts& GraphFacts::of(const std::string& tensor) const {
  const auto found = facts_.find(tensor);
  return found == facts_.end() ? undeclared_ : found->second;
}

const Dims& GraphFacts::dims(const std::string& tensor) const {
  const Facts& facts = of(tensor);
  if (!facts.dims) {
    throw Doubt(facts.doubt);
  }
  return *facts.dims;
}

Facts GraphFacts::declared(const onnx::ValueInfoProto& info) const {
  const onnx::TypeProto::Tensor& type = info.type().tensor_type();
  if (!type.has_shape()) {
    return {.doubt = "the input " + in_quotes(info.name()) + " has no shape"};
  }
  Dims dims;
  for (const Dimension& dimension : dimensions_of(info)) {
    const std::string name =
        is_fixed(dimension) ? "" : dimension_name(info, static_cast<int>(dims.size()));
    if (!is_fixed(dimension) && !sizes_.contains(name)) {
      return {.doubt = "the dimension " + in_quotes(name) + " has no size"};
    }
    dims.push_back(is_fixed(dimension) ? dimension.dim_value() : sizes_.at(name));
  }
  return {type.elem_type(), dims};
}

/// A model's inputs may have been edited, and its other shapes left as they were. Once one of those
/// has proved stale, no other is believed.
void GraphFacts::fall_back_on_stored(const std::string& name, Facts& facts) {
  const auto info = stored_.find(name);
  if (info == stored_.end()) {
    return;
  }
  Facts stored = declared(*info->second);
  if (stored.dims && facts.dims) {
    has_stale_shapes_ = has_stale_shapes_ || (!stored.dims->empty() && stored.dims != facts.dims);
  } else if (stored.dims && !has_stale_shapes_) {
    facts = std::move(stored);
  }
}

void GraphFacts::add_outputs(const onnx::NodeProto& node) {
  const Call own = call(node);
  std::string doubt = first_doubt(own);
  std::vector<Facts> outputs;
  if (doubt.empty()) {
    doubt = "the shape after " + describe(node) + " is not known";
    try {
      outputs = infer_outputs(own, opset_);
    } catch (const Doubt& reason) {
      doubt.append(": ").append(reason.what());
    }
  }
  outputs.resize(node.output_size());
  for (int i = 0; i < node.output_size(); ++i) {
    Facts& facts = outputs[i];
    fall_back_on_stored(node.output(i), facts);
    require_possible(node.output(i), facts);
    if (!facts.dims) {
      facts.doubt = doubt;
    } else if (i == 0 && !facts.values) {
      facts.values = fold_values(own, facts);
      facts.stored_type = stored_type(own);
    }
  }
  for (int i = 0; i < node.output_size(); ++i) {
    facts_[node.output(i)] = std::move(outputs[i]);
  }
}

std::string first_doubt(const Call& call) {
  const auto unknown =
      std::ranges::find_if(call.inputs, [](const Facts* facts) { return facts && !facts->dims; });
  return unknown == call.inputs.end() ? "" : (*unknown)->doubt;
}

}  // namespace opscope::onnx_import
