#include "engine/import/onnx/model.h"

#include <fcntl.h>
#include <google/protobuf/io/zero_copy_stream_impl.h>
#include <google/protobuf/wire_format_lite.h>

#include <algorithm>
#include <climits>
#include <cstring>
#include <queue>
#include <unordered_map>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/import/onnx/functions.h"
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
  google::protobuf::RepeatedPtrField<onnx::NodeProto> sorted;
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
