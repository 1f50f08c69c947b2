#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "engine/problem/tensor.h"
#include "engine/problem/tolerance.h"

namespace opscope {

/// Bytes of host memory and of a device's own memory.
struct Footprint {
  std::int64_t host = 0;
  std::int64_t device = 0;

  Footprint operator+(const Footprint& other) const {
    return {host + other.host, device + other.device};
  }
  bool fits_in(const Footprint& room) const { return host <= room.host && device <= room.device; }
};

/// A way in which a library is lossy by design. A result that misses the right answer is `inexact`
/// only if it is the right answer for the inputs as `apply` changes them.
struct KnownLoss {
  std::string reason;
  std::function<void(Tensors& inputs)> apply;
};

struct Algorithm {
  std::string name;  ///< The library's own.
  std::int64_t workspace_bytes = 0;
  std::vector<std::string> warnings;
  Numerics numerics;
  std::optional<KnownLoss> known_loss;
  /// A loss that cannot be modelled. Its `apply` makes inputs on which it does not occur, and the
  /// result is `inexact` only if the kernel is right on those.
  std::optional<KnownLoss> avoidable_loss;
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

  /// Sets every byte of the output.
  virtual void poison_output(std::uint8_t byte) = 0;
  /// Puts back an input that launches update in place. Call it before each sample.
  virtual void restore() {}
  /// Launches `count` times back to back, waits, and returns the µs that all of them took.
  virtual double time_launches(std::int64_t count) = 0;
  /// In the canonical order.
  virtual Tensor read_output() = 0;
};

}  // namespace opscope
