#pragma once

#include "kernels/cuda/convolution/matrix_view.h"
#include "kernels/cuda/convolution/mma_tiles.h"
#include "kernels/dtype.h"

// The two matrix products that the passes of a convolution come down to on the tensor cores. Their
// operands are channels-last, and their views count in runs of 16 bytes.
namespace opscope::cuda::mma {

/// Patches times filters: the forward pass, or a product of the data gradient.
struct FilterProduct {
  Dtype dtype;
  Tile tile;
  MatrixView patches;  ///< Rows by terms.
  MatrixView result;   ///< In elements.
  bool stores_fours;   ///< Whether each four of the result's columns are side by side, and aligned.
  int shift;
  /// If not 0, this many neighbouring rows lie at one position, and a tile leaves out the slices
  /// that are all padding. For s16 only.
  unsigned rows_per_position;
};

/// `filters` is dense: groups by columns by terms.
void multiply(const Queue& queue, const FilterProduct& product, const void* source,
              const void* filters, void* result);

/// dy, transposed, times patches: the weight gradient, with its sums cut into splits.
struct WeightProduct {
  Tile tile;
  MatrixView patches;  ///< Terms by columns.
  unsigned filters;    ///< Of a group.
  unsigned splits;
  unsigned strip;  ///< After each this many elements of dw, the patches fill up a whole run.
  int shift;
};

/// `partial` takes the s64 sums of each split, with the padding.
void multiply(const Queue& queue, const WeightProduct& product, const void* x, const void* dy,
              void* partial, void* dw);

}  // namespace opscope::cuda::mma
