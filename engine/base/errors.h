#pragma once

#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>

namespace opscope {

/// Something that the user gave cannot be used. The message names it; the exit status is 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Does `action`, and puts where it was before the message of any InputError. `context` is a text,
/// or a function that makes one.
template <class Context, class Action>
decltype(auto) in_context(const Context& context, const Action& action) {
  try {
    return action();
  } catch (const InputError& error) {
    std::string place;
    if constexpr (std::is_invocable_v<Context>) {
      place = context();
    } else {
      place = context;
    }
    throw InputError(place + (place.empty() ? "" : ": ") + error.what());
  }
}

/// An implementation's reason for not taking a problem. The case becomes `unsupported`.
class Unsupported : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// A case does not fit in memory, and becomes `skipped`.
class OutOfMemory : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// The rest are no runtime_errors, so that nothing takes them for the failure of one algorithm.

class Interruption : public std::exception {
 public:
  explicit Interruption(const std::string& cause)
      : cause_(std::make_shared<const std::string>(cause)) {}
  const char* what() const noexcept override { return cause_->c_str(); }

 private:
  std::shared_ptr<const std::string> cause_;  ///< Shared, so that copying cannot throw.
};

/// A worker process crashed, hung or broke its device. The message is the cause.
class WorkerDied : public Interruption {
 public:
  using Interruption::Interruption;
};

/// No worker can be had for the device any more. No case is to blame, so the run is interrupted.
class DeviceLost : public Interruption {
 public:
  using Interruption::Interruption;
};

/// The user asked to stop while another process was being waited for.
class Stopped : public std::exception {
 public:
  const char* what() const noexcept override { return "stopped"; }
};

}  // namespace opscope
