#include "engine/import/trace/trace_layers.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <sstream>

#include "engine/base/json_survey.h"
#include "engine/base/names.h"
#include "engine/import/foreign_shapes.h"
#include "engine/import/trace/aten_ops.h"
#include "engine/import/trace/call_counts.h"
#include "engine/import/trace/op_names.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope::trace_import {
namespace {

constexpr std::size_t chunk_bytes = 1 << 18;

/// A file's text, whether or not it is gzipped.
class InflatingBuffer final : public std::streambuf {
 public:
  explicit InflatingBuffer(const std::filesystem::path& path)
      : file_(gzopen(path.c_str(), "rb"), gzclose) {}

  bool is_gzipped() const { return file_ != nullptr && gzdirect(file_.get()) == 0; }
  std::string_view first_chunk() {
    sgetc();
    return {gptr(), egptr()};
  }

 private:
  int_type underflow() override {
    const int count = std::max(gzread(file_.get(), chunk_.data(), chunk_bytes), 0);
    setg(chunk_.data(), chunk_.data(), chunk_.data() + count);
    return count == 0 ? traits_type::eof() : traits_type::to_int_type(chunk_[0]);
  }

  std::unique_ptr<gzFile_s, int (*)(gzFile)> file_;
  std::vector<char> chunk_ = std::vector<char>(chunk_bytes);
};

class CallLister {
 public:
  void add(const OperatorCall& call, const CallCount& made) {
    const auto leave_out = [&](const std::string& remark) {
      layers.leave_out(call.name + remark, cost_of(call.name), made.count);
    };
    if (role_of(call.name) == Role::optimizer) {
      layers.leave_out("the optimizer's step", Cost::slight, made.count);
      return;
    }
    if (!is_layer(call.name)) {
      leave_out("");
      return;
    }
    try {
      for (Fields& fields : layers_of(call, made.context)) {
        if (fields.contains("layout")) {
          layout_ = fields["layout"] = fields["layout"].empty() ? layout_ : fields["layout"];
          if (lacks_strides(call)) {
            layers.leave_out("an image's layout, which is taken to be nchw for want of strides",
                             Cost::slight, made.count);
          }
        }
        layers.add({.name = name_for(fields),
                    .count = made.count,
                    .fields = fields,
                    .origin = {.batch = {std::string(BatchRule::unknown), 0}}},
                   false);
      }
      if (has_mask(call)) {
        layers.leave_out(std::string(unread_mask), Cost::slight, made.count);
      }
    } catch (const std::runtime_error& reason) {  // Unsupported, or an InputError.
      leave_out(fmt::format(" ({})", reason.what()));
    }
  }

  LayerList layers;

 private:
  /// Empty, unless its shape has come in another dtype or layout. A sum would then take the two for
  /// ways to run one layer.
  std::string name_for(const Fields& fields) {
    const Operator& op = find_operator(fields.at("op"));
    const Problem problem = make_problem(op, shape_fields(fields), Dtype::f32);
    const std::string form =
        fields.at("dtype") + (fields.contains("layout") ? ' ' + fields.at("layout") : "");
    const auto first =
        first_forms_.try_emplace(std::string(op.family) + problem.full_shape().key(), form).first;
    return first->second == form ? "" : problem.label() + ' ' + form;
  }

  std::map<std::string, std::string> first_forms_;
  std::string layout_ = "nchw";  ///< The last that could be told.
};

Preset read_trace(std::istream& text, const std::string& name) {
  Trace trace = read_events(text);
  if (trace.events.empty()) {
    throw InputError(
        "the trace has no operator calls. Record it with ProfilerActivity.CPU among "
        "the activities, and with record_shapes=True");
  }
  if (!trace.has_shapes) {
    throw InputError(
        "the trace has no shapes. Record it with torch.profiler.profile(record_shapes=True)");
  }
  CallLister lister;
  for (const CallCount& made : count_calls(trace)) {
    lister.add(trace.calls[made.call], made);
  }
  if (trace.graph_launches > 0) {
    lister.layers.leave_out("the work inside a CUDA graph, which has no shapes", Cost::high,
                            trace.graph_launches);
  }
  if (trace.tf32_kernels > 0) {
    lister.layers.leave_out("TF32, in which f32 layers ran, and which the dtype tf32 would time",
                            Cost::slight, trace.tf32_kernels);
  }
  lister.layers.mark_as_recording();
  return std::move(lister.layers)
      .finish(trace.steps > 1 ? fmt::format("{} ({} steps)", name, trace.steps) : name, true,
              "expected convolutions, products or attention");
}

}  // namespace

bool is_trace(std::string_view beginning) {
  // It is an object with a list of events, or that list alone.
  const std::vector<std::string> names = first_json_names(beginning.substr(0, chunk_bytes));
  return contains(names, "traceEvents") || contains(names, "ph");
}

bool is_trace_file(const std::filesystem::path& path) {
  std::error_code absent;
  if (!std::filesystem::is_regular_file(path, absent)) {
    return false;
  }
  InflatingBuffer buffer(path);
  return is_trace(buffer.first_chunk()) || buffer.is_gzipped();
}

Preset read_trace_text(std::string_view text, const std::string& name) {
  std::istringstream stream{std::string(text)};
  return read_trace(stream, name);
}

Preset read_trace_file(const std::filesystem::path& path) {
  InflatingBuffer buffer(path);
  if (!is_trace(buffer.first_chunk())) {
    throw InputError("it is gzipped, and no trace of PyTorch's profiler. Unpack it first");
  }
  std::istream stream(&buffer);
  std::filesystem::path name = path.filename();
  while (contains(std::array<std::string_view, 4>{".gz", ".json", ".trace", ".pt"},
                  to_lower(name.extension().string()))) {
    name.replace_extension();
  }
  return read_trace(stream, name.string());
}

}  // namespace opscope::trace_import
