#include "engine/import/trace/call_counts.h"

#include <algorithm>
#include <map>

#include "engine/base/names.h"
#include "engine/import/trace/op_names.h"

namespace opscope::trace_import {
namespace {

bool is_inside(const Event& inner, const Event* outer) {
  return outer != nullptr && inner.thread == outer->thread && inner.start < outer->end;
}

/// What is inside an event.
struct Inside {
  float us = 0;
  /// Whether the layers are among those events. That is so for an op that is no layer itself, and
  /// for a layer that hands its work on.
  bool has_the_layers = false;
  bool has_launch = false;  ///< It starts a GPU's kernel itself.
};

std::vector<Inside> look_inside(const Trace& trace, const std::vector<Role>& roles) {
  std::vector<Inside> all(trace.events.size());
  std::vector<std::size_t> open;
  for (std::size_t i = 0; i < trace.events.size(); ++i) {
    const Event& event = trace.events[i];
    while (!open.empty() && !is_inside(event, &trace.events[open.back()])) {
      open.pop_back();
    }
    for (auto place = open.rbegin(); roles[event.call] == Role::layer && place != open.rend();
         ++place) {
      const std::uint32_t outer = trace.events[*place].call;
      if (all[*place].has_the_layers ||
          (roles[outer] == Role::layer &&
           !hands_on(trace.calls[outer].name, trace.calls[event.call].name))) {
        break;
      }
      all[*place].has_the_layers = true;
    }
    if (!open.empty()) {
      all[open.back()].us += static_cast<float>(event.end - event.start);
      all[open.back()].has_launch |= roles[event.call] == Role::launch;
    }
    open.push_back(i);
  }
  return all;
}

class Counter {
 public:
  explicit Counter(const Trace& trace)
      : trace_(trace),
        roles_(mapped<Role>(trace.calls, [](const auto& call) { return role_of(call.name); })) {
    for (const Event& event : trace.events) {
      if (roles_[event.call] == Role::backward_step) {
        backward_ends_.push_back(event.end);
      }
    }
    std::ranges::sort(backward_ends_);
  }

  std::vector<CallCount> count() && {
    const std::vector<Inside> insides = look_inside(trace_, roles_);
    for (std::size_t i = 0; i < insides.size(); ++i) {
      const Event& event = trace_.events[i];
      const bool is_an_update = is_inside(event, optimizer_) && event.start >= updates_start_;
      if (!is_inside(event, whole_) && !is_an_update) {
        take(event, insides[i]);
      }
    }
    return std::move(counts_);
  }

 private:
  void take(const Event& event, const Inside& inside) {
    switch (const Role role = roles_[event.call]) {
      case Role::compiling:
        whole_ = &event;
        break;
      case Role::optimizer:
        begin_optimizer(event);
        break;
      case Role::backward_step:
        backward_step_ = is_inside(event, backward_step_) ? backward_step_ : &event;
        break;
      case Role::layer:
      case Role::other:
        if (!inside.has_the_layers) {
          add(event);
          whole_ = &event;
        } else if (trace_.calls[event.call].name == "aten::linear" && !is_inside(event, linear_)) {
          linear_ = &event;
        } else if (role == Role::other && inside.has_launch) {
          add(event);
        }
        break;
      default:  // What it calls is counted, and so is it if it does work of its own.
        if (inside.has_launch ||
            (role == Role::custom && 2 * inside.us <= event.end - event.start)) {
          add(event);
        }
    }
  }

  /// A step that is given a closure runs the model's passes first.
  void begin_optimizer(const Event& event) {
    if (!is_inside(event, optimizer_)) {
      add(event);
      optimizer_ = &event;
      const auto after = std::ranges::upper_bound(backward_ends_, event.end);
      updates_start_ = after == backward_ends_.begin() ? event.start : *std::prev(after);
    }
  }

  void add(const Event& event) {
    const bool is_in_linear = is_inside(event, linear_);
    const Context context{
        is_inside(event, backward_step_) && !event.records_gradients && !is_in_linear,
        is_in_linear};
    const auto [place, is_new] = places_.try_emplace({event.call, context}, counts_.size());
    ++(is_new ? counts_.emplace_back(CallCount{event.call, context}) : counts_[place->second])
          .count;
  }

  const Trace& trace_;
  std::vector<Role> roles_;  ///< For each call.
  std::vector<double> backward_ends_;
  std::vector<CallCount> counts_;
  std::map<std::pair<std::uint32_t, Context>, std::size_t> places_;
  // The last event of each kind, which the next ones may be inside.
  const Event* whole_ = nullptr;  ///< Nothing inside it counts.
  const Event* backward_step_ = nullptr;
  const Event* linear_ = nullptr;
  const Event* optimizer_ = nullptr;
  double updates_start_ = 0;
};

}  // namespace

std::vector<CallCount> count_calls(Trace& trace) {
  std::ranges::sort(trace.events, {}, [](const Event& event) {
    return std::tuple(event.thread, event.start, -event.end);
  });
  return Counter(trace).count();
}

}  // namespace opscope::trace_import
