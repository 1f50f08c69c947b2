#include "engine/import/onnx/model.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <map>
#include <optional>
#include <queue>
#include <unordered_map>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/import/onnx/plain_ops.h"

namespace opscope::onnx_import {
namespace {

namespace io = google::protobuf::io;

/// Calls `read` on the file's bytes, and returns what it does.
template <class Read>
bool with_stream(const std::filesystem::path& path, const Read& read) {
  std::error_code error;
  const std::uintmax_t size = std::filesystem::file_size(path, error);
  const int descriptor = error ? -1 : open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) {
    throw InputError("it cannot be read: " + (error ? error.message() : std::strerror(errno)));
  }
  io::FileInputStream file(descriptor);
  file.SetCloseOnDelete(true);
  if (size > INT_MAX) {
    throw InputError("it is past ONNX's limit of 2 GiB; larger weights belong in an external file");
  }
  io::CodedInputStream stream(&file);
  stream.PushLimit(static_cast<int>(size));
  return read(stream) && stream.ConsumedEntireMessage();
}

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

/// Puts the nodes of the model's own functions in place of their calls. Throws an InputError if
/// they nest too deeply or come to too many nodes.
void inline_functions(onnx::ModelProto& model) {
  Inliner inliner(model);
  for (onnx::NodeProto& node : *model.mutable_graph()->mutable_node()) {
    inliner.add(std::move(node), 0);
  }
  model.mutable_graph()->mutable_node()->Swap(&inliner.nodes);
}

/// Keeps the file's order as far as that is possible.
void sort_nodes(onnx::GraphProto& graph) {
  std::unordered_map<std::string_view, int> producers;
  for (int i = 0; i < graph.node_size(); ++i) {
    for (const std::string& output : graph.node(i).output()) {
      if (!output.empty() && !producers.emplace(output, i).second) {
        throw InputError("two nodes write " + in_quotes(output));
      }
    }
  }
  std::vector<int> awaited(graph.node_size());
  std::vector<std::vector<int>> readers(graph.node_size());
  std::priority_queue<int, std::vector<int>, std::greater<>> ready;
  for (int i = 0; i < graph.node_size(); ++i) {
    for (const std::string& input : graph.node(i).input()) {
      if (const auto producer = producers.find(input); producer != producers.end()) {
        ++awaited[i];
        readers[producer->second].push_back(i);
      }
    }
    if (awaited[i] == 0) {
      ready.push(i);
    }
  }
  NodeList sorted;
  while (!ready.empty()) {
    const int next = ready.top();
    ready.pop();
    sorted.Add()->Swap(graph.mutable_node(next));
    for (const int reader : readers[next]) {
      if (--awaited[reader] == 0) {
        ready.push(reader);
      }
    }
  }
  if (sorted.size() < graph.node_size()) {
    const auto stuck = std::ranges::find_if(awaited, [](int count) { return count > 0; });
    throw InputError("its graph has a cycle, at or before " +
                     describe(graph.node(static_cast<int>(stuck - awaited.begin()))));
  }
  graph.mutable_node()->Swap(&sorted);
}

}  // namespace

onnx::ModelProto load_model(const std::filesystem::path& path) {
  onnx::ModelProto model;
  // Skipping through it first finds a cut without reading any weights.
  const bool is_whole =
      with_stream(path,
                  [](auto& stream) {
                    return google::protobuf::internal::WireFormatLite::SkipMessage(&stream);
                  }) &&
      with_stream(path, [&](auto& stream) { return model.ParseFromCodedStream(&stream); });
  if (!is_whole || !model.has_graph() || model.opset_import().empty()) {
    throw InputError("it is cut short, or is not an ONNX model");
  }
  inline_functions(model);
  make_ops_plain(*model.mutable_graph());
  sort_nodes(*model.mutable_graph());
  return model;
}

bool is_standard(const onnx::NodeProto& node) {
  return node.domain().empty() || node.domain() == "ai.onnx";
}

std::string describe(const onnx::NodeProto& node) {
  const bool has_name = !node.name().empty() || node.output().empty();
  return node.op_type().substr(0, 80) + ' ' + in_quotes(has_name ? node.name() : node.output(0));
}

const onnx::AttributeProto* find_attribute(const onnx::NodeProto& node, std::string_view name) {
  const auto found = std::ranges::find(node.attribute(), name, &onnx::AttributeProto::name);
  return found == node.attribute().end() ? nullptr : &*found;
}

std::int64_t integer_attribute(const onnx::NodeProto& node, std::string_view name,
                               std::int64_t fallback) {
  const onnx::AttributeProto* const found = find_attribute(node, name);
  return found ? found->i() : fallback;
}

Dims list_attribute(const onnx::NodeProto& node, std::string_view name, Dims fallback) {
  const onnx::AttributeProto* const found = find_attribute(node, name);
  return found ? Dims(found->ints().begin(), found->ints().end()) : std::move(fallback);
}

std::string text_attribute(const onnx::NodeProto& node, std::string_view name,
                           const char* fallback) {
  const onnx::AttributeProto* const found = find_attribute(node, name);
  return found ? found->s() : fallback;
}

}  // namespace opscope::onnx_import
