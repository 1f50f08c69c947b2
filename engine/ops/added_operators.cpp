// Alone in its file, so that the linker leaves it out of a program that has its own.

#include "engine/ops/table.h"

namespace opscope {

std::vector<const Operator*> added_operators() {
  return {};
}

}  // namespace opscope
