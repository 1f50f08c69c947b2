#pragma once

#include <cstdint>
#include <istream>
#include <string>
#include <vector>

// The operator calls in a trace of PyTorch's profiler.
namespace opscope::trace_import {

inline constexpr std::size_t max_events = 20'000'000;
inline constexpr std::size_t max_different_calls = 200'000;

struct Argument {
  std::vector<std::int64_t> dims;
  std::vector<std::int64_t> strides;
  std::string type;
  std::string value;  ///< As text, and only for a number or a list of numbers.

  auto operator<=>(const Argument&) const = default;
};

struct OperatorCall {
  std::string name;
  std::vector<Argument> arguments;

  auto operator<=>(const OperatorCall&) const = default;
};

struct Event {
  double start = 0;
  double end = 0;
  std::uint32_t thread = 0;
  std::uint32_t call = 0;  ///< Its place among the trace's different calls.
  /// As in a forward pass, even one that is done again within the backward pass.
  bool records_gradients = false;
};

/// What a call was made for.
struct Context {
  bool is_a_gradient = false;
  bool is_in_linear = false;

  auto operator<=>(const Context&) const = default;
};

struct Trace {
  std::vector<OperatorCall> calls;
  std::vector<Event> events;
  bool has_shapes = false;
  std::int64_t graph_launches = 0;
  std::int64_t tf32_kernels = 0;
  std::int64_t steps = 0;  ///< 0 if they are not marked.
};

/// Its events are the operators, and the other spans that have a Role. Keeps the arguments only of
/// the ops that may be layers. Throws an InputError.
Trace read_events(std::istream& text);

}  // namespace opscope::trace_import
