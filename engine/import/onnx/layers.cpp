#include "engine/import/onnx/layers.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/import/foreign_shapes.h"
#include "engine/import/onnx/layer_fields.h"
#include "engine/import/onnx/plain_ops.h"
#include "engine/ops/table.h"

namespace opscope::onnx_import {
namespace {

/// A layer's fields, for what is known of the graph at some batch.
using FieldsFor = std::function<Fields(const GraphFacts&)>;

/// From the layer at batch 1, and as it is at batch 2. An operand that only a larger batch shows to
/// be broadcast becomes so in `one` too.
BatchRule observed_rule(Fields& one, const std::optional<GraphFacts>& doubled,
                        const FieldsFor& fields_for) {
  BatchRule unknown{std::string(BatchRule::unknown)};
  Fields two;
  try {
    two = doubled ? fields_for(*doubled) : Fields();
  } catch (const std::runtime_error& reason) {
    if (find_operator(one.at("op")).is_light &&
        dynamic_cast<const Unsupported*>(&reason) != nullptr) {
      throw;  // It would keep the model from every other batch.
    }
    return unknown;
  }
  if (two.contains("size") && two.at("op") != one.at("op")) {
    one = two;
    const char* const field = two.at("n") == "1" ? "c" : "n";
    one[field] = std::to_string(std::max(std::stoll(two.at(field)) / 2, 1LL));
  }
  for (const char* field : {"n", "m", "batch", "rows", "c"}) {
    Fields scaled = one;
    if (one.contains(field)) {
      scaled[field] = std::to_string(2 * std::stoll(one.at(field)));
      if (scaled == two) {
        return {field};
      }
    }
  }
  return one == two ? BatchRule{std::string(BatchRule::none)} : unknown;
}

/// In a model of a fixed batch, a layer follows it if its first operand's first axis is a multiple.
BatchRule assumed_rule(const Call& call, const Fields& fields, std::int64_t batch) {
  if (fields.contains("size")) {
    const char* const field = std::stoll(fields.at("n")) % batch == 0 ? "n" : "c";
    return {std::stoll(fields.at(field)) % batch == 0 ? field : std::string(BatchRule::none),
            batch};
  }
  if (fields.contains("rows") || fields.contains("heads")) {
    const char* const field = fields.contains("rows") ? "rows" : "batch";
    return {std::stoll(fields.at(field)) % batch == 0 ? field : std::string(BatchRule::unknown),
            batch};
  }
  const bool is_product = fields.at("op") == "matmul";
  if (call.dims(0).front() % batch != 0 || integer_attribute(call.node, "transA", 0) != 0 ||
      (is_product && call.dims(0).size() < call.dims(1).size())) {
    return {std::string(BatchRule::unknown), batch};
  }
  const char* const of_product =
      call.inputs.size() > 1 && is_product && call.dims(1).size() > 2 ? "batch" : "m";
  return {is_product ? of_product : "n", batch};
}

/// "layer1.0/conv1" for "/layer1/layer1.0/conv1/Conv", and "0/Conv" for "/0/Conv". Empty if the
/// exporter only numbered it.
std::string readable_name(const onnx::NodeProto& node) {
  constexpr std::size_t longest = 200;
  std::vector<std::string> parts;
  for (const std::string& part : split(node.name().substr(0, longest), '/')) {
    if (!parts.empty() && part.starts_with(parts.back() + '.')) {
      parts.pop_back();
    }
    parts.push_back(part);
  }
  const auto is_a_word = [](const std::string& part) {
    return part.find_first_not_of("0123456789.") != std::string::npos;
  };
  if (std::ranges::count_if(parts, is_a_word) > 1 && parts.back() == node.op_type()) {
    parts.pop_back();
  }
  const bool is_numbered = parts.size() == 1 && (parts[0].starts_with(node.op_type() + '_') ||
                                                 parts[0].starts_with("node_"));
  return is_numbered ? "" : join(parts, "/");
}

/// Gives every batch dimension one size.
DimensionSizes at_batch(DimensionSizes sizes, const DynamicDimensions& dynamic,
                        std::int64_t batch) {
  for (const std::string& name : dynamic.batch) {
    sizes.try_emplace(name, batch);
  }
  return sizes;
}

std::optional<GraphFacts> try_batch_two(const onnx::ModelProto& model, const DimensionSizes& sizes,
                                        const DynamicDimensions& dynamic) {
  try {
    return dynamic.is_batch_fixed ? std::nullopt
                                  : std::optional(GraphFacts(model, at_batch(sizes, dynamic, 2)));
  } catch (const InputError&) {
    return std::nullopt;  // Then it can be run at batch 1 only.
  }
}

class GraphLister {
 public:
  GraphLister(const onnx::ModelProto& model, const DimensionSizes& sizes,
              const DynamicDimensions& dynamic)
      : graph_(model.graph()),
        dynamic_(dynamic),
        facts_(model, at_batch(sizes, dynamic, dynamic.is_batch_fixed ? dynamic.fixed_batch : 1)),
        doubled_(try_batch_two(model, sizes, dynamic)) {}

  LayerList list() && {
    double total_bytes = 0;
    for (const onnx::NodeProto& node : graph_.node()) {
      total_bytes += weight_bytes(node);
    }
    has_large_weights_ = total_bytes > most_cached_bytes;
    const std::vector<Pattern> patterns = find_patterns(graph_, facts_);
    std::unordered_map<const onnx::NodeProto*, const Pattern*> members;
    for (const Pattern& pattern : patterns) {
      for (const onnx::NodeProto* node : pattern.nodes) {
        members[node] = &pattern;
      }
    }
    for (const onnx::NodeProto& node : graph_.node()) {
      if (!members.contains(&node)) {
        add(node, readable_name(node),
            [&](const GraphFacts& facts) { return layer_fields(node, facts); });
      } else if (const Pattern& pattern = *members.at(&node); pattern.nodes[0] == &node) {
        add(
            node, "", [&](const GraphFacts& facts) { return layer_fields(pattern, facts); },
            pattern.op == "attention");
        const auto masks = [](const onnx::NodeProto* one) { return one->op_type() == "Add"; };
        if (pattern.op == "attention" && std::ranges::any_of(pattern.nodes, masks)) {
          layers_.leave_out(std::string(unread_mask));
        }
      }
    }
    for (const auto& [reason, nodes] : doubted_) {
      layers_.leave_out(fmt::format("{} in doubt, since {}: {}", counted(nodes.size(), "layer"),
                                    reason, join(nodes)),
                        Cost::high);
    }
    return std::move(layers_);
  }

 private:
  /// Past this, the products push each other's weights out of the caches.
  static constexpr double most_cached_bytes = 64 * mebibyte;

  /// 0 unless it is a product with constant weights.
  double weight_bytes(const onnx::NodeProto& node) const {
    if ((node.op_type() != "MatMul" && node.op_type() != "Gemm") || node.input_size() < 2 ||
        !facts_.is_constant(node.input(1))) {
      return 0;
    }
    const Facts& weights = facts_.of(node.input(1));
    const bool is_quantized =
        weights.stored_type != 0 || find_attribute(node, in_integers) != nullptr;
    const double float_bytes = weights.type == onnx::TensorProto::FLOAT ? 4 : 2;
    return (is_quantized ? 1 : float_bytes) * element_count(weights.dims.value_or(Dims{0}));
  }

  void add(const onnx::NodeProto& node, const std::string& name, const FieldsFor& fields_for,
           bool is_attention = false) {
    try {
      in_context([&] { return describe(node); }, [&] { add_or_throw(node, name, fields_for); });
    } catch (const Doubt& reason) {
      if (is_main_layer(node)) {
        doubted_[reason.what()].push_back(describe(node));
      } else {
        leave_out(node, "");
      }
    } catch (const Unsupported& reason) {
      if (is_main_layer(node) || is_attention) {
        layers_.leave_out(fmt::format("{} ({})", describe(node), reason.what()),
                          node.op_type().ends_with("Pool") ? Cost::slight : Cost::high);
      } else {
        leave_out(node, fmt::format(" ({})", reason.what()));
      }
    }
  }

  void add_or_throw(const onnx::NodeProto& node, const std::string& name,
                    const FieldsFor& fields_for) {
    Layer layer{.name = name, .fields = fields_for(facts_)};
    if (layer.fields.empty()) {
      leave_out(node, "");
      return;
    }
    layer.origin.batch = dynamic_.is_batch_fixed
                             ? assumed_rule(facts_.call(node), layer.fields, dynamic_.fixed_batch)
                             : observed_rule(layer.fields, doubled_, fields_for);
    const std::optional<Layer> bias = bias_of(node, layer, fields_for);
    if (has_large_weights_ && weight_bytes(node) > 0) {
      layer.fields["cache"] = "cold";
    }
    list_differences(node, layer.fields);
    layers_.add(std::move(layer), false);
    if (bias) {
      layers_.add(*bias, false);
    }
  }

  /// A product of integers adds its bias to the sums, and so needs no pass for it.
  std::optional<Layer> bias_of(const onnx::NodeProto& node, const Layer& product,
                               const FieldsFor& fields_for) const {
    if ((node.op_type() != "Conv" && node.op_type() != "Gemm") || !facts_.call(node).has(2) ||
        product.fields.at("dtype") == "s8") {
      return std::nullopt;
    }
    Layer bias{.fields = bias_fields(product.fields)};
    const FieldsFor bias_for = [&](const GraphFacts& facts) {
      return bias_fields(fields_for(facts));
    };
    bias.origin.batch = dynamic_.is_batch_fixed
                            ? assumed_rule(facts_.call(node), bias.fields, dynamic_.fixed_batch)
                            : observed_rule(bias.fields, doubled_, bias_for);
    return bias;
  }

  void list_differences(const onnx::NodeProto& node, const Fields& fields) {
    if (const std::string part = text_attribute(node, untimed_part, ""); !part.empty()) {
      layers_.leave_out(shortened(part, 80));
    }
    const std::string& op = fields.at("op");
    if (node.op_type() == "Attention" && facts_.call(node).has(3)) {
      layers_.leave_out(std::string(unread_mask));
    }
    if (op != "matmul" && op != "conv_fwd") {
      return;
    }
    const Facts& data = facts_.of(node.input(0));
    if (fields.at("dtype") != "s8" && facts_.of(node.input(1)).stored_type != 0) {
      layers_.leave_out(
          fmt::format("quantized weights of {}, timed as {}", op, fields.at("dtype")));
    } else if (fields.at("dtype") == "s8" && (data.type == onnx::TensorProto::UINT8 ||
                                              data.stored_type == onnx::TensorProto::UINT8)) {
      layers_.leave_out(fmt::format("u8 input of {}, timed as s8", op));
    }
  }

  void leave_out(const onnx::NodeProto& node, const std::string& remark) {
    if (const std::optional<Cost> cost = cost_of(node, facts_)) {
      layers_.leave_out(
          ((is_standard(node) ? "" : node.domain() + '.') + node.op_type()).substr(0, 80) + remark,
          *cost);
      layers_.miss_flops(known_flops(node, facts_));
    }
  }

  const onnx::GraphProto& graph_;
  const DynamicDimensions& dynamic_;
  GraphFacts facts_;
  std::optional<GraphFacts> doubled_;
  bool has_large_weights_ = false;
  LayerList layers_;
  std::map<std::string, std::vector<std::string>> doubted_;
};

}  // namespace

Preset read_layers(const std::filesystem::path& path, const DimensionSizes& given) {
  const onnx::ModelProto model = load_model(path);
  DynamicDimensions dynamic(model.graph());
  dynamic.fix_batch(given);
  DimensionSizes sizes = given;
  std::erase_if(sizes, [&](const auto& size) {
    return !contains(dynamic.others, size.first) && !contains(dynamic.batch, size.first);
  });
  std::vector<std::string> unset = dynamic.others;
  std::erase_if(unset, [&](const std::string& name) { return sizes.contains(name); });
  const std::string hint = unset.empty() ? "expected Conv, Gemm, MatMul or a pooling"
                                         : "give a size, with --dim NAME=SIZE, to " + join(unset);
  Preset preset =
      GraphLister(model, sizes, dynamic).list().finish(path.stem().string(), true, hint);
  preset.onnx_path = std::filesystem::absolute(path).string();
  preset.dimensions = sizes;
  return preset;
}

std::vector<std::string> read_dimension_names(const std::filesystem::path& path, bool with_batch) {
  DynamicDimensions dynamic(load_model(path).graph());
  if (with_batch) {
    std::ranges::copy(dynamic.batch, std::back_inserter(dynamic.others));
  }
  return dynamic.others;
}

}  // namespace opscope::onnx_import
