#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/model/numerics.h"
#include "engine/model/result.h"
#include "engine/model/set_up/device_info.h"
#include "engine/model/tensor.h"
#include "engine/model/warning.h"

namespace opscope {

/// What the check can do to s8 inputs to account for a loss.
enum class InputChange : std::uint8_t { round_weights_to_even, keep_seven_bits };

/// A way in which a library is lossy by design. A result that misses the right answer is `inexact`
/// only if it is the right answer for the inputs after the change.
struct KnownLoss {
  std::string reason;
  InputChange change = InputChange::round_weights_to_even;
};

struct Algorithm {
  std::string name;  ///< The library's own.
  std::int64_t workspace_bytes = 0;
  std::vector<Warning> warnings;
  Numerics numerics;
  std::optional<KnownLoss> known_loss;
  /// A loss that cannot be modelled. Its change makes inputs on which it does not occur, and the
  /// result is `inexact` only if the kernel is right on those.
  std::optional<KnownLoss> avoidable_loss;
  /// The name of a plainer algorithm, which is to be used if this one fails. It may be empty.
  std::string reserve;
};

/// What a round of samples is to be, or one turn of it.
struct RoundPlan {
  double launch_us = 0;  ///< The last known time of one launch.
  double budget_us = 0;
  bool cold = false;  ///< Each sample is one launch, after the caches have been emptied.
  int turns = 1;      ///< Into how many the round is split. `budget_us` is for one of them.
  bool reads_clocks = true;
  int recovery = 0;     ///< As in CalmRule.
  bool singly = false;  ///< Each launch of a batch is timed alone, as a plug-in's are.
  /// Of a launch whose speed depends on memory, and otherwise 0. Empty where programs on other
  /// CPUs do not matter, as they cost both sides of an A/B comparison alike.
  std::optional<std::int64_t> streamed_bytes;
};

/// A launch that was timed, with what it was given and what it had made when it returned.
struct Witness {
  /// Why this one was kept.
  enum class Kind : std::uint8_t { unwritten, fastest, random, last, halved };

  Kind kind = Kind::random;
  std::int64_t number = 0;  ///< Among the launches on this data, from 1.
  Tensors inputs;
  Tensors outputs;
};

// How the reasons begin for a plug-in that was caught cheating.
inline constexpr std::string_view caught_launch_opening = "timed launch";
inline constexpr std::string_view stray_work_opening = "it works on another stream";

struct TensorPlace {
  std::string name;
  std::int64_t address = 0;
  std::int64_t bytes = 0;
};

/// One problem made ready on one implementation. It holds no tensor memory until `load`.
class Kernel {
 public:
  virtual ~Kernel() = default;

  /// The most that it will hold from now on. Choosing a candidate may lower it.
  virtual Footprint footprint() const = 0;
  /// Takes the inputs, converted to its own layout. May be called again with other data.
  virtual void load(const Tensors& inputs) = 0;

  /// The algorithms on offer, the library's favourite first. The runner times and checks them.
  virtual std::size_t candidates() const { return 1; }
  /// Appends the next tier of candidates, which are worth a launch only if all before them have
  /// failed. False if there is none.
  virtual bool add_reserves() { return false; }
  /// Throws Unsupported if this candidate turns out not to work.
  virtual void select(std::size_t /*candidate*/) {}
  virtual Algorithm algorithm() const = 0;

  /// Sets every byte of one of the outputs.
  virtual void poison_output(std::size_t number, std::uint8_t byte) = 0;
  /// Puts back an input that launches update in place. Call it before each sample.
  virtual void restore() {}
  /// Launches `count` times back to back, waits, and returns the µs that all of them took.
  virtual double time_launches(std::int64_t count) = 0;
  /// In the canonical order.
  virtual Tensor read_output(std::size_t number) = 0;

  // These five are for a plug-in, whose timed launches are checked too.
  /// Where its tensors are in its process, so that a crash beside one can be explained.
  virtual std::vector<TensorPlace> tensor_places() const { return {}; }
  /// The µs that it has spent around its launches since the last call.
  virtual double take_overhead_us() { return 0; }
  /// Starts to keep witnesses, chosen by `seed`.
  virtual void watch(std::uint64_t /*seed*/) {}
  /// Hands over the witnesses one by one, and with `is_over` also the last launch and then one on
  /// halved values. Empty when there are no more.
  virtual std::optional<Witness> next_witness(bool /*is_over*/) { return std::nullopt; }
  /// After a wrong output: what it has seen that may be the cause. Empty if nothing.
  virtual std::string suspicion() { return ""; }

  // These two are for a kernel that lives in a worker process.
  /// Has the worker take the whole round, so that no message falls between its samples. Empty if
  /// the caller is to take it.
  virtual std::optional<Round> delegate_round(const RoundPlan& /*plan*/) { return std::nullopt; }
  /// Whether its worker has ended, so that it must be planned and loaded again.
  virtual bool is_lost() const { return false; }
};

}  // namespace opscope
