#include "engine/import/onnx/functions.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <optional>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace opscope::onnx_import {
namespace {

using NodeList = google::protobuf::RepeatedPtrField<onnx::NodeProto>;

constexpr int max_depth = 32;
constexpr std::int64_t max_inlined_nodes = 200'000;
constexpr std::int64_t max_inlined_bytes = 256 * mebibyte;

/// The defaults of a function's attributes are newer than ONNX 1.12, which keeps them unread.
std::optional<onnx::AttributeProto> default_of(const onnx::FunctionProto& function,
                                               const std::string& name) {
  constexpr int attribute_proto = 11;
  const auto& unread = function.unknown_fields();
  for (int i = 0; i < unread.field_count(); ++i) {
    const auto& field = unread.field(i);
    if (onnx::AttributeProto value;
        field.number() == attribute_proto &&
        field.type() == google::protobuf::UnknownField::TYPE_LENGTH_DELIMITED &&
        value.ParseFromString(field.length_delimited()) && value.name() == name) {
      return value;
    }
  }
  return std::nullopt;
}

/// An attribute may stand for one of the call's.
void bind_attributes(const onnx::NodeProto& call, const onnx::FunctionProto& function,
                     onnx::NodeProto& node) {
  for (int i = node.attribute_size(); i-- > 0;) {
    const std::string wanted = node.attribute(i).ref_attr_name();
    if (wanted.empty()) {
      continue;
    }
    const onnx::AttributeProto* const given = find_attribute(call, wanted);
    if (std::optional<onnx::AttributeProto> value = given ? *given : default_of(function, wanted)) {
      value->set_name(node.attribute(i).name());
      *node.mutable_attribute(i) = std::move(*value);
    } else {
      node.mutable_attribute()->DeleteSubrange(i, 1);
    }
  }
}

class Inliner {
 public:
  explicit Inliner(const onnx::ModelProto& model) {
    for (const onnx::FunctionProto& function : model.functions()) {
      const auto [entry, is_new] = functions_.try_emplace({function.domain(), function.name()});
      // Overloads are told apart by a field that ONNX 1.12 lacks, so their calls stay unknown ops.
      entry->second = is_new ? &function : nullptr;
    }
  }

  // NOLINTBEGIN(misc-no-recursion): to a limited depth.
  void add(onnx::NodeProto node, int depth) {
    const auto found = functions_.find({node.domain(), node.op_type()});
    if (found == functions_.end() || found->second == nullptr) {
      nodes.Add(std::move(node));
    } else if (depth == max_depth) {
      throw InputError(fmt::format("its function {} calls itself, or is more than {} calls deep",
                                   in_quotes(node.op_type()), max_depth));
    } else {
      add_body(node, *found->second, depth + 1);
    }
  }

  NodeList nodes;

 private:
  void add_body(const onnx::NodeProto& call, const onnx::FunctionProto& function, int depth) {
    std::map<std::string, std::string> names{{"", ""}};
    for (int i = 0; i < function.input_size(); ++i) {
      names[function.input(i)] = i < call.input_size() ? call.input(i) : "";
    }
    for (int i = 0; i < std::min(function.output_size(), call.output_size()); ++i) {
      if (!call.output(i).empty()) {
        names.try_emplace(function.output(i), call.output(i));
      }
    }
    const std::string scope = fmt::format("{}#{}/", shortened(function.name(), 40), ++calls_);
    spend(std::ssize(names), 0);
    for (onnx::NodeProto node : function.node()) {
      for (auto* tensors : {node.mutable_input(), node.mutable_output()}) {
        for (std::string& tensor : *tensors) {
          tensor = names.try_emplace(tensor, std::string(scope).append(tensor)).first->second;
        }
      }
      bind_attributes(call, function, node);
      node.set_name(call.name().empty() ? "" : call.name() + '/' + node.name());
      spend(1, static_cast<std::int64_t>(node.ByteSizeLong()));
      add(std::move(node), depth);
    }
  }
  // NOLINTEND(misc-no-recursion)

  void spend(std::int64_t count, std::int64_t bytes) {
    count_ += count;
    bytes_ += bytes;
    if (count_ > max_inlined_nodes || bytes_ > max_inlined_bytes) {
      throw InputError(
          fmt::format("its functions come to more than the limit of {} nodes and arguments, or {}",
                      max_inlined_nodes, format_bytes(max_inlined_bytes)));
    }
  }

  std::map<std::pair<std::string, std::string>, const onnx::FunctionProto*> functions_;
  std::int64_t calls_ = 0;
  std::int64_t count_ = 0;
  std::int64_t bytes_ = 0;
};

}  // namespace

void inline_functions(onnx::ModelProto& model) {
  Inliner inliner(model);
  for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node()) {
    inliner.add(std::move(node), 0);
  }
  model.mutable_graph()->mutable_node()->Swap(&inliner.nodes);
}

}  // namespace opscope::onnx_import
