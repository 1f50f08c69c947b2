#include "engine/import/trace/events.h"

#include <fmt/format.h>

#include <map>

#include "engine/base/errors.h"
#include "engine/base/json.h"
#include "engine/import/foreign_text.h"
#include "engine/import/trace/aten_ops.h"
#include "engine/import/trace/mended_names.h"
#include "engine/import/trace/op_names.h"

namespace opscope::trace_import {
namespace {

/// CUTLASS's "s1688" has f32 sums over 8 inputs at a time, which are TF32 unless it says otherwise.
bool is_tf32_kernel(std::string_view name) {
  return has_part(name, "tf32") ||
         (has_part(name, "_s1688") && !has_any_part(name, {"f16", "fp16"}));
}

/// Takes the parser's tokens as they come, and holds no more of the text than one event.
class EventReader {
 public:
  Trace trace() && { return std::move(trace_); }

  bool null() { return pass_value(); }
  bool boolean(bool /*value*/) { return pass_value(); }
  bool binary(nlohmann::json::binary_t& /*value*/) { return pass_value(); }
  bool number_unsigned(std::uint64_t value) {
    return number_integer(static_cast<std::int64_t>(value));
  }

  bool number_integer(std::int64_t value) {
    if (level() == Level::sizes && argument_ < longest_list) {
      Argument& argument = current_argument();
      auto& sizes = field_ == Field::dims ? argument.dims : argument.strides;
      if (sizes.size() < longest_list) {
        sizes.push_back(value);
      }
    }
    return number_float(static_cast<double>(value), {});
  }

  bool number_float(double value, const std::string& /*text*/) {
    if (level() == Level::event && field_ == Field::start) {
      event_.start = value;
    } else if (level() == Level::event && field_ == Field::duration) {
      event_.end = value;
    } else if (level() == Level::event && field_ == Field::thread) {
      event_.thread += static_cast<std::uint32_t>(std::hash<double>()(value));
    }
    return pass_value();
  }

  bool string(std::string& text) {
    constexpr std::size_t longest_text = 100;
    if (level() == Level::event && field_ == Field::name) {
      call_.name.assign(text, 0, longest_text);
      is_tf32_ = is_tf32_kernel(text);
    } else if (level() == Level::event && field_ == Field::category) {
      is_operator_ = text == "cpu_op" || text == "Operator";
      is_kernel_ = text == "kernel" || text == "Kernel";
      is_on_gpu_ = is_kernel_ || text.starts_with("gpu_");
      is_pythons_ = text == "python_function";
    } else if (level() == Level::event && field_ == Field::thread) {
      event_.thread += static_cast<std::uint32_t>(std::hash<std::string>()(text));
    } else if (level() == Level::list && field_ >= Field::types && argument_ < longest_list) {
      (field_ == Field::types ? current_argument().type : current_argument().value)
          .assign(text, 0, longest_text);
    }
    return pass_value();
  }

  bool key(std::string& name) {
    static const std::map<std::string, Field> fields{{"traceEvents", Field::events},
                                                     {"name", Field::name},
                                                     {"cat", Field::category},
                                                     {"ts", Field::start},
                                                     {"dur", Field::duration},
                                                     {"pid", Field::thread},
                                                     {"tid", Field::thread},
                                                     {"Input Dims", Field::dims},
                                                     {"Input Strides", Field::strides},
                                                     {"Input type", Field::types},
                                                     {"Concrete Inputs", Field::values}};
    const auto found = fields.find(name);
    field_ = found == fields.end() ? Field::other : found->second;
    trace_.has_shapes = trace_.has_shapes || field_ == Field::dims;
    event_.records_gradients = event_.records_gradients || name == "Sequence number";
    argument_ = 0;
    return true;
  }

  bool start_object(std::size_t /*size*/) {
    ++depth_;
    return true;
  }

  bool end_object() {
    if (level() == Level::event) {
      finish_event();
    }
    --depth_;
    return true;
  }

  bool start_array(std::size_t /*size*/) {
    if (depth_ == 0 || (depth_ == 1 && events_depth_ == 0 && field_ == Field::events)) {
      events_depth_ = depth_ + 1;
    }
    ++depth_;
    return true;
  }

  bool end_array() {
    events_depth_ = depth_ == events_depth_ ? 0 : events_depth_;
    --depth_;
    return pass_value();
  }

  static bool parse_error(std::size_t place, const std::string& /*token*/,
                          const nlohmann::json::exception& /*error*/) {
    throw InputError(fmt::format("it is cut short, or is no JSON, at byte {} of its text", place));
  }

 private:
  /// More than any of our ops has of arguments, or a tensor of axes.
  static constexpr std::size_t longest_list = 16;

  enum class Field : std::uint8_t {
    other,
    events,
    name,
    category,
    start,
    duration,
    thread,
    dims,
    strides,
    types,
    values
  };
  /// An event has `args`, which has lists with an entry for each argument, and those may be sizes.
  enum class Level : std::uint8_t { other, event, list, sizes };

  Level level() const {
    const std::int64_t below = events_depth_ == 0 ? 0 : depth_ - events_depth_;
    if (below == 1) {
      return Level::event;
    }
    if (below == 3) {
      return Level::list;
    }
    return below == 4 && (field_ == Field::dims || field_ == Field::strides) ? Level::sizes
                                                                             : Level::other;
  }

  bool pass_value() {
    argument_ += level() == Level::list ? 1 : 0;
    return true;
  }

  Argument& current_argument() {
    call_.arguments.resize(std::max(call_.arguments.size(), argument_ + 1));
    return call_.arguments[argument_];
  }

  void finish_event() {
    trace_.graph_launches +=
        call_.name.starts_with("cudaGraphLaunch") || call_.name == "hipGraphLaunch" ? 1 : 0;
    trace_.tf32_kernels += is_kernel_ && is_tf32_ ? 1 : 0;
    if (call_.name.starts_with("ProfilerStep#")) {
      trace_.steps += is_on_gpu_ ? 0 : 1;
    } else if (is_operator_ ||
               (!is_on_gpu_ && !is_pythons_ && role_of(call_.name) >= Role::launch)) {
      add_operator();
    }
    call_.name.clear();
    call_.arguments.clear();
    event_ = {};
    is_operator_ = is_on_gpu_ = is_kernel_ = is_pythons_ = false;
  }

  void add_operator() {
    if (!is_layer(call_.name)) {
      call_.arguments.clear();
    }
    const auto [number, is_new] = numbers_.try_emplace(call_, trace_.calls.size());
    if (is_new) {
      trace_.calls.push_back(call_);
    }
    trace_.events.push_back({event_.start, event_.start + event_.end, event_.thread, number->second,
                             event_.records_gradients});
    if (trace_.events.size() > max_events || trace_.calls.size() > max_different_calls) {
      throw InputError(fmt::format(
          "it is past the limit of {} operator calls, or of {} different ones; record fewer steps",
          max_events, max_different_calls));
    }
  }

  Trace trace_;
  std::map<OperatorCall, std::uint32_t> numbers_;

  std::int64_t depth_ = 0;
  std::int64_t events_depth_ = 0;  ///< Of the list of events, while the parser is in it.
  Field field_ = Field::other;
  std::size_t argument_ = 0;

  OperatorCall call_;
  Event event_;  ///< Its `end` is still its duration.
  bool is_operator_ = false;
  bool is_on_gpu_ = false;
  bool is_kernel_ = false;
  bool is_pythons_ = false;
  bool is_tf32_ = false;
};

}  // namespace

Trace read_events(std::istream& text) {
  EventReader reader;
  MendedNames mended(*text.rdbuf());
  nlohmann::json::sax_parse(std::istream(&mended), &reader);
  return std::move(reader).trace();
}

}  // namespace opscope::trace_import
