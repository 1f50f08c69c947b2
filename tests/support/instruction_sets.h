#pragma once

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include "kernels/cpu/instruction_set.h"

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

/// The same, with each dot-product step that can run there. SSE4 runs VNNI's portable twin.
template <class Test>
void with_every_dot_step(const Test& test) {
  on_every_instruction_set([&] {
    test(cpu::DotStep::plain);
    if (cpu::instruction_set() == "sse4" || cpu::best_dot_step() == cpu::DotStep::vnni) {
      SCOPED_TRACE("vnni");
      test(cpu::DotStep::vnni);
    }
  });
}

}  // namespace opscope::test
