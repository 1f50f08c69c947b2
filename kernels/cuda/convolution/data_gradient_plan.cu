#include <limits>
#include <numeric>

#include "kernels/cuda/convolution/data_gradient_plan.h"
#include "kernels/cuda/convolution/plain_gemm.h"

namespace opscope::cuda {
namespace {

/// One way to cover an axis. Each part goes to other products.
struct AxisCut {
  std::vector<AxisCover> parts;
  bool has_gaps = false;
};

AxisCut phases_apart(const ConvAxis& axis) {
  const std::int64_t common = std::gcd(axis.stride, axis.dilation);
  const std::int64_t tap_step = axis.stride / common;  // Between the taps of one phase.
  AxisCut cut;
  for (std::int64_t tap = 0; tap < std::min(axis.taps, tap_step); ++tap) {
    const std::int64_t reach = tap * axis.dilation - axis.pad_begin;
    const std::int64_t first = (reach % axis.stride + axis.stride) % axis.stride;
    if (first < axis.in) {
      cut.parts.push_back({.blocks = divide_up(axis.in - first, axis.stride),
                           .offsets = divide_up(axis.taps - tap, tap_step),
                           .first_input = first,
                           .input_step = axis.stride,
                           .first_output = (first - reach) / axis.stride,
                           .offset_step = axis.dilation / common});
    }
  }
  cut.has_gaps = std::ssize(cut.parts) < std::min(axis.stride, axis.in);
  return cut;
}

AxisCut phases_together(const ConvAxis& axis, std::int64_t strides) {
  const std::int64_t phases = std::min(strides * axis.stride, axis.in);
  // A block that starts where a window does meets the fewest windows.
  const std::int64_t first = phases == axis.in ? 0 : -(axis.pad_begin % axis.stride);
  const std::int64_t blocks = divide_up(axis.in - first, phases);
  const std::int64_t start = first + axis.pad_begin;
  const std::int64_t highest = std::min((start + phases - 1) / axis.stride, axis.out() - 1);
  const std::int64_t before = axis.span() - 1 - start;
  const std::int64_t lowest = before >= 0 ? -std::min(before / axis.stride, (blocks - 1) * strides)
                                          : divide_up(-before, axis.stride);
  return {{{.blocks = blocks,
            .phases = phases,
            .offsets = std::max<std::int64_t>(highest - lowest + 1, 1),
            .first_input = first,
            .input_step = phases,
            .first_output = highest,
            .output_step = strides}}};
}

std::vector<AxisCut> cuts_of(const ConvAxis& axis) {
  std::vector<AxisCut> cuts{phases_apart(axis)};
  for (std::int64_t strides = 1; strides <= 8 && strides / 2 * axis.stride < axis.in;
       strides *= 2) {
    cuts.push_back(phases_together(axis, strides));
  }
  return cuts;
}

DataGradientPlan combine_cuts(const ConvShape& shape, const AxisCut& depth, const AxisCut& height,
                              const AxisCut& width) {
  DataGradientPlan plan{.clears_first = depth.has_gaps || height.has_gaps || width.has_gaps};
  for (const AxisCover& d : depth.parts) {
    for (const AxisCover& h : height.parts) {
      for (const AxisCover& w : width.parts) {
        plan.products.push_back({{d, h, w},
                                 shape.n * d.blocks * h.blocks * w.blocks,
                                 shape.c / shape.groups * d.phases * h.phases * w.phases,
                                 shape.k / shape.groups * d.offsets * h.offsets * w.offsets});
      }
    }
  }
  return plan;
}

std::int64_t tiles_of(const GradientProduct& product, std::int64_t groups) {
  return gemm::Sizes{groups, product.rows, product.columns, product.terms}.tiles();
}

double slices_of(const GradientProduct& product) {
  return static_cast<double>(divide_up(product.terms, gemm::slice_terms<std::int16_t>));
}

/// In the time that a multiprocessor takes for one slice. The overheads are guesses.
double estimated_cost(const DataGradientPlan& plan, std::int64_t groups, int multiprocessors) {
  constexpr double per_launch = 2;
  constexpr double per_tile = 2;  // Its first read, and its result.
  double cost = plan.clears_first ? per_launch : 0;
  for (const GradientProduct& product : plan.products) {
    const auto waves = static_cast<double>(divide_up(tiles_of(product, groups), multiprocessors));
    cost += per_launch + waves * (slices_of(product) + per_tile);
  }
  return cost;
}

}  // namespace

std::string DataGradientPlan::name_suffix() const {
  std::int64_t phases = 1;
  for (int i = 0; i < 3 && !products.empty(); ++i) {
    phases *= products[0].axes[i].phases;
  }
  return (products.size() == 1 ? "" : ":products" + std::to_string(products.size())) +
         (phases == 1 ? "" : ":phases" + std::to_string(phases));
}

double DataGradientPlan::multiply_adds(std::int64_t groups) const {
  double slices = 0;
  for (const GradientProduct& product : products) {
    slices += static_cast<double>(tiles_of(product, groups)) * slices_of(product);
  }
  return slices * gemm::tile_rows * gemm::tile_columns * gemm::slice_terms<std::int16_t>;
}

DataGradientPlan cheapest_data_gradient(
    const ConvShape& shape, const std::function<double(const DataGradientPlan&)>& cost_of) {
  constexpr std::size_t max_products = 256;
  DataGradientPlan best;
  double least = std::numeric_limits<double>::infinity();
  for (const AxisCut& depth : cuts_of(shape.axes[0])) {
    for (const AxisCut& height : cuts_of(shape.axes[1])) {
      for (const AxisCut& width : cuts_of(shape.axes[2])) {
        if (depth.parts.size() * height.parts.size() * width.parts.size() > max_products) {
          continue;
        }
        DataGradientPlan plan = combine_cuts(shape, depth, height, width);
        if (const double cost = cost_of(plan); cost < least) {
          least = cost;
          best = std::move(plan);
        }
      }
    }
  }
  return best;
}

DataGradientPlan plan_data_gradient(const ConvShape& shape, int multiprocessors) {
  return cheapest_data_gradient(shape, [&](const DataGradientPlan& plan) {
    return estimated_cost(plan, shape.groups, multiprocessors);
  });
}

}  // namespace opscope::cuda
