#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "kernels/conv_shape.h"

// The data gradient as matrix products that leave out the zeros which a stride puts between taps.
//
// Each axis of the input is cut into blocks of whole strides. The positions at one place in their
// blocks, a phase, all meet the same taps, at the same offsets into dy. So a product has
//   rows    columns            terms
//   blocks  phases × channels  offsets × filters
// With many channels, each phase is a product of its own, with just the taps that it meets. With
// few, all phases of a block share a product and fill its columns, for some zeros among the
// filters.
namespace opscope::cuda {

/// What one product covers of one axis. For block b, phase p and offset j:
///   input position   first_input + b · input_step + p
///   output position  first_output + b · output_step − j · offset_step
/// Either may lie outside its tensor, and no tap need join the two.
struct AxisCover {
  std::int64_t blocks = 1;
  std::int64_t phases = 1;
  std::int64_t offsets = 1;
  std::int64_t first_input = 0;
  std::int64_t input_step = 1;
  std::int64_t first_output = 0;
  std::int64_t output_step = 1;
  std::int64_t offset_step = 1;
};

struct GradientProduct {
  std::array<AxisCover, 3> axes;
  std::int64_t rows;
  std::int64_t columns;  ///< Of a group.
  std::int64_t terms;
};

struct DataGradientPlan {
  /// Such as ":products4" or ":phases16", to follow the algorithm's name. Empty if both are 1.
  std::string name_suffix() const;
  /// All that its tiles perform, useful or not.
  double multiply_adds(std::int64_t groups) const;

  std::vector<GradientProduct> products;
  bool clears_first = false;  ///< Some phases meet no tap, and are in no product.
};

/// The cheapest plan by `cost_of`. The shape must not be upscaled.
DataGradientPlan cheapest_data_gradient(
    const ConvShape& shape, const std::function<double(const DataGradientPlan&)>& cost_of);

/// The same, by an estimate for the tiles of plain_gemm.h.
DataGradientPlan plan_data_gradient(const ConvShape& shape, int multiprocessors);

}  // namespace opscope::cuda
