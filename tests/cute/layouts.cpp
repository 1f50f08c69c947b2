#include "tests/cute/layouts.h"

#ifdef OPSCOPE_HAS_CUTE
#include <cute/tensor.hpp>

#include <cute/atom/copy_traits_sm75.hpp>
#include <cute/atom/mma_traits_sm75.hpp>
#include <cute/atom/mma_traits_sm80.hpp>

namespace opscope::emulation {
namespace {

/// `unit` of the layout's values make one element.
template <class Layout>
LaneTable table_of(int unit = 1) {
  LaneTable table(32);
  for (int lane = 0; lane < 32; ++lane) {
    for (int value = 0; value < cute::size<1>(Layout{}); value += unit) {
      table[lane].push_back(Layout{}(lane, value) / unit);
    }
  }
  return table;
}

template <class Instruction>
MmaLayout layout_of() {
  using Traits = cute::MMA_Traits<Instruction>;
  return {table_of<typename Traits::ALayout>(), table_of<typename Traits::BLayout>(),
          table_of<typename Traits::CLayout>()};
}

}  // namespace

CuteLayouts cute_layouts() {
  return {{{"m16n8k32", layout_of<cute::SM80_16x8x32_S32S8U8S32_TN>()},
           {"m8n8k16", layout_of<cute::SM75_8x8x16_S32S8S8S32_TN>()},
           {"m16n8k16", layout_of<cute::SM80_16x8x16_F32BF16BF16F32_TN>()},
           {"m16n8k8", layout_of<cute::SM75_16x8x8_F32F16F16F32_TN>()}},
          table_of<cute::Copy_Traits<cute::SM75_U32x4_LDSM_N>::DstLayout>(16),
          table_of<cute::Copy_Traits<cute::SM75_U16x8_LDSM_T>::DstLayout>(16)};
}

}  // namespace opscope::emulation
#else
opscope::emulation::CuteLayouts opscope::emulation::cute_layouts() {
  return {};
}
#endif
