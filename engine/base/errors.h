#pragma once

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

}  // namespace opscope
