// The layout of a `gemm::Right`. Highway includes this once for each instruction set.
//
// A panel is as wide as the register tile, and the last one only as many vectors as it needs. One
// step of it has these vectors for each run of columns:
// - bytes, widened: the elements;
// - split: the low bytes, and the high ones;
// - wrapped: the first two elements, the other two, and the four high bytes.
// Where 128 is added to the left operand's bytes, one more step holds what makes up for it: at the
// end of a panel of bytes, and before each leg of a wrapped one, in the place of the high bytes.

#if defined(OPSCOPE_INT_PANELS_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef OPSCOPE_INT_PANELS_INL_H
#undef OPSCOPE_INT_PANELS_INL_H
#else
#define OPSCOPE_INT_PANELS_INL_H
#endif

#include "kernels/cpu/convolution/int_gemm.h"
#include "kernels/cpu/dots-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {

using gemm::Operands;

/// In a row of the register tile.
constexpr std::int64_t sums_of_a_run(Operands operands) {
  return gemm::is_s16(operands) ? 2 : 1;
}

/// In a step of a panel.
constexpr std::int64_t vectors_of_a_run(Operands operands) {
  return operands == Operands::wrapped ? 3 : sums_of_a_run(operands);
}

constexpr std::int64_t panel_columns(Operands operands) {
  return tile_vectors / sums_of_a_run(operands) * lanes;
}

/// The steps of a panel that lie before those for the elements from `depth` on.
constexpr std::int64_t steps_before(Operands operands, std::int64_t depth) {
  return divide_up(depth, gemm::step_depth(operands)) +
         (operands == Operands::wrapped ? divide_up(depth, gemm::leg_depth) : 0);
}

constexpr std::int64_t steps_of_a_panel(const gemm::Right& right) {
  return steps_before(right.operands, right.depth) + (right.operands == Operands::bytes ? 1 : 0);
}

struct IntPanel {
  IntPanel(const gemm::Right& right, std::int64_t first_column)
      : data(static_cast<std::int32_t*>(right.data) +
             first_column * vectors_of_a_run(right.operands) * steps_of_a_panel(right)),
        columns(std::min(panel_columns(right.operands), right.columns - first_column)),
        runs(divide_up(columns, lanes)),
        step_size(runs * vectors_of_a_run(right.operands) * lanes) {}

  std::int32_t* step(std::int64_t number) const { return data + number * step_size; }

  std::int32_t* data;
  std::int64_t columns;
  std::int64_t runs;
  std::int64_t step_size;
};

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
