#pragma once

#include <stdexcept>

namespace opscope {

/// Something that the user gave cannot be used. The message names it; the exit status is 2.
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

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
