#include "tests/support/scripted_times.h"

namespace opscope {

std::vector<Backend> added_backends() {
  return test::scripted_backends();
}

}  // namespace opscope
