#include "engine/import/trace/trace_layers.h"

#include <fmt/format.h>
#include <zlib.h>

#include <algorithm>
#include <sstream>

#include "engine/base/json_survey.h"
#include "engine/base/names.h"
#include "engine/import/foreign_shapes.h"
#include "engine/import/trace/aten_ops.h"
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

bool is_inside(const Event& inner, const Event& outer) {
  return inner.thread == outer.thread && inner.start < outer.end;
}

/// For each event.
struct Nesting {
  /// Whether the layers are among the events inside it. That is so for an op that is no layer
  /// itself, and for one that calls itself again, as under autocast.
  std::vector<bool> wrappers;
  std::vector<float> inner_us;  ///< The time of the events inside it.
};

Nesting find_nesting(const Trace& trace) {
  std::vector<bool> wrappers(trace.events.size());
  std::vector<float> inner_us(trace.events.size());
  std::vector<std::uint8_t> layers(trace.calls.size());
  std::ranges::transform(trace.calls, layers.begin(),
                         [](const OperatorCall& call) { return is_layer(call.name) ? 1 : 0; });
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < trace.events.size(); ++i) {
    const Event& event = trace.events[i];
    while (!open.empty() && !is_inside(event, trace.events[open.back()])) {
      open.pop_back();
    }
    for (auto place = open.rbegin(); layers[event.call] != 0 && place != open.rend(); ++place) {
      const std::uint32_t outer = trace.events[*place].call;
      if (wrappers[*place] ||
          (layers[outer] != 0 && trace.calls[outer].name != trace.calls[event.call].name)) {
        break;
      }
      wrappers[*place] = true;
    }
    if (!open.empty()) {
      inner_us[open.back()] += static_cast<float>(event.end - event.start);
    }
    open.push_back(i);
  }
  return {std::move(wrappers), std::move(inner_us)};
}

/// How often a call was made, outside any other that counts.
struct CallCount {
  std::uint32_t call = 0;
  bool is_in_backward_pass = false;
  std::int64_t count = 0;
};

/// In the order in which they first come.
std::vector<CallCount> count_outermost(Trace& trace) {
  std::ranges::sort(trace.events, {}, [](const Event& event) {
    return std::tuple(event.thread, event.start, -event.end);
  });
  const Nesting nesting = find_nesting(trace);
  std::vector<CallCount> counts;
  std::map<std::pair<std::uint32_t, bool>, std::size_t> places;
  const Event* counted_last = nullptr;
  const Event* backward_step = nullptr;
  for (std::size_t i = 0; i < trace.events.size(); ++i) {
    const Event& event = trace.events[i];
    if (counted_last != nullptr && is_inside(event, *counted_last)) {
      continue;
    }
    const std::string& name = trace.calls[event.call].name;
    const bool is_backward = backward_step != nullptr && is_inside(event, *backward_step);
    backward_step = !is_backward && name.starts_with("autograd::engine") ? &event : backward_step;
    // What a custom op calls is counted, and it counts itself if most of its time is its own.
    const bool may_wrap = is_custom(name);
    if (may_wrap ? 2 * nesting.inner_us[i] <= event.end - event.start
                 : !nesting.wrappers[i] && !is_free(name)) {
      const auto [place, is_new] = places.try_emplace({event.call, is_backward}, counts.size());
      ++(is_new ? counts.emplace_back(CallCount{event.call, is_backward}) : counts[place->second])
            .count;
      counted_last = may_wrap ? nullptr : &event;
    }
  }
  return counts;
}

class CallLister {
 public:
  void add(const OperatorCall& call, const CallCount& made) {
    const auto leave_out = [&](const std::string& remark) {
      layers.leave_out(call.name + remark, cost_of(call.name), made.count);
    };
    if (!is_layer(call.name)) {
      leave_out("");
      return;
    }
    try {
      for (Fields& fields : layers_of(call, made.is_in_backward_pass)) {
        if (fields.contains("layout")) {
          layout_ = fields["layout"] = fields["layout"].empty() ? layout_ : fields["layout"];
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
  for (const CallCount& made : count_outermost(trace)) {
    lister.add(trace.calls[made.call], made);
  }
  if (trace.graph_launches > 0) {
    lister.layers.leave_out("the work inside a CUDA graph, which has no shapes", Cost::high,
                            trace.graph_launches);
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
