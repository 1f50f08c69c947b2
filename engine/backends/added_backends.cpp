// Alone in its file, so that the linker leaves it out of a program that has its own.

#include "engine/backends/registry.h"

namespace opscope {

std::vector<Backend> added_backends() {
  return {};
}

}  // namespace opscope
