#pragma once

#include "kernels/cpu/convolution/int_conv.h"

// What the depthwise kernel's code for each instruction set is told. A cell is one 32-bit lane.
namespace opscope::cpu {

struct DepthwisePlan {
  /// Along the filter's depth and its height together.
  static constexpr std::int64_t most_filter_rows = 64;

  /// The lines that share a cell.
  static constexpr std::int64_t stack_height(DotStep step) { return step == DotStep::vnni ? 4 : 2; }
  /// A value of one of those lines, as its part of the cell.
  static constexpr std::uint32_t in_place(DotStep step, std::int8_t value, std::int64_t line) {
    const std::int64_t bits = 32 / stack_height(step);
    return (static_cast<std::uint32_t>(value) & ((1U << bits) - 1)) << (line * bits);
  }

  ConvShape shape;
  DotStep step;
  std::int64_t stacks;       ///< That hold all rows of the filter.
  std::int64_t stretch;      ///< The output pixels whose input is stacked at a time.
  std::int64_t slice;        ///< And the channels.
  std::int64_t columns;      ///< The pixels of that input.
  std::int64_t stack_cells;  ///< Of one stack.
  bool fetches_output;       ///< Ahead of its stores. That helps Skylake, and costs Zen 5 a tenth.
};

struct DepthwiseMemory {
  const std::int8_t* x;
  const std::int32_t* weights;
  const std::int8_t* zeros;  ///< They stand for a line in the padding.
  std::int32_t* stacks;      ///< The thread's own.
};

}  // namespace opscope::cpu
