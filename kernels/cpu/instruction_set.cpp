#include "kernels/cpu/instruction_set.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/instruction_set.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

std::size_t vector_bytes() {
  return hwy::HWY_NAMESPACE::Lanes(hwy::HWY_NAMESPACE::ScalableTag<std::uint8_t>());
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(vector_bytes);

std::string_view instruction_set() {
  return instruction_sets.at(HWY_DYNAMIC_DISPATCH(vector_bytes)() /
                             32);  // It asks the dispatcher itself.
}

DotStep best_dot_step() {
  const std::string_view in_use = instruction_set();
  const bool has_vnni = (in_use == "avx512" && __builtin_cpu_supports("avx512vnni")) ||
                        (in_use == "avx2" && __builtin_cpu_supports("avxvnni"));
  return has_vnni ? DotStep::vnni : DotStep::plain;
}

bool limit_instruction_set(std::size_t index) {
  constexpr std::array<std::int64_t, 3> targets{HWY_SSE4, HWY_AVX2, HWY_AVX3};
  const std::int64_t target = targets.at(index);
  hwy::DisableTargets(0);
  if (index > 0 && (hwy::SupportedTargets() & target) == 0) {
    return false;
  }
  hwy::DisableTargets(target - 1);  // Better targets have lower bits.
  return true;
}

}  // namespace opscope::cpu
#endif
