#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

namespace opscope::test {

/// Runs `test` with our kernels held to each instruction set that this machine has.
template <class Test>
void on_every_instruction_set(const Test& test) {
  const std::int64_t supported = hwy::SupportedTargets();
  for (const std::int64_t target : {HWY_SSE4, HWY_AVX2, HWY_AVX3}) {
    if ((supported & target) != 0) {
      SCOPED_TRACE(hwy::TargetName(target));
      hwy::SetSupportedTargetsForTest(target);
      test();
    }
  }
  hwy::SetSupportedTargetsForTest(0);
}

}  // namespace opscope::test
