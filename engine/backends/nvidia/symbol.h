#pragma once

#include <dlfcn.h>
#include <fmt/format.h>

#include <stdexcept>

namespace opscope::nvidia {

/// A function of a library that `dlopen` gave. Throws std::runtime_error if it has none such.
template <class Signature>
Signature* function_in(void* library, const char* name) {
  void* const address = dlsym(library, name);
  if (!address) {
    throw std::runtime_error(fmt::format("it has no function {}", name));
  }
  return reinterpret_cast<Signature*>(address);
}

}  // namespace opscope::nvidia
