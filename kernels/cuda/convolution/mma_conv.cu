#include <span>
#include <utility>

#include "kernels/cuda/common/splits.h"
#include "kernels/cuda/convolution/data_gradient.h"
#include "kernels/cuda/convolution/mma_packing.h"
#include "kernels/cuda/convolution/mma_products.h"

namespace opscope::cuda {
namespace mma {
namespace {

// Costs are guesses, in the clocks of an H100's multiprocessor. They choose what is worth timing.
constexpr double launch_cost = 4000;
constexpr double memory_bytes_per_clock = 1500;

double slice_cost(Dtype dtype, const Tile& tile) {
  const double area = tile.rows * tile.columns;
  return tile.slice_runs *
         (area * (dtype == Dtype::s8 ? 1 : 2) / 170 + (tile.rows + tile.columns) / 4.0);
}

/// For starting a tile, and for storing it.
double tile_cost(const Tile& tile) {
  return 2000.0 / tile.resident + tile.rows * tile.columns / 8.0;
}

/// Of `jobs` tiles whose lines have `runs` of terms.
double tiles_cost(const Queue& queue, Dtype dtype, const Tile& tile, std::int64_t jobs,
                  std::int64_t runs) {
  const auto slices = static_cast<double>(divide_up(runs, tile.slice_runs));
  return static_cast<double>(divide_up(jobs, queue.multiprocessors)) *
         (tile_cost(tile) + slices * slice_cost(dtype, tile));
}

std::int64_t count_tiles(const Tile& tile, std::int64_t groups, std::int64_t rows,
                         std::int64_t columns) {
  return groups * divide_up(rows, tile.rows) * divide_up(columns, tile.columns);
}

std::string name_of(const Tile& tile) {
  return "mma:" + std::to_string(tile.rows) + "x" + std::to_string(tile.columns);
}

struct Priced {
  double cost;
  Candidate candidate;
};
using Offers = std::vector<Priced>;

template <class Walk>
Walks each_axis(const Walk& walk) {
  return {walk(0), walk(1), walk(2)};
}

TensorOrder order_of(const IntConv& conv, std::int64_t channels) {
  return {conv.shape.n, conv.shape.groups, channels / conv.shape.groups, conv.channels_last};
}

Walks output_pixels(const ConvShape& shape) {
  return each_axis([&](int i) { return AxisWalk::whole(shape.axes[i].out()); });
}

/// x, and its patches.
struct Input {
  Operand x;
  MatrixView patches;
  std::int64_t strip;  ///< How many of a filter's elements are padded to whole runs together.
};

/// Few channels would leave their runs mostly empty, so they take the width's taps in with them.
Input input_of(Budget& budget, const IntConv& conv) {
  const auto& axes = conv.shape.axes;
  const TensorOrder order = order_of(conv, conv.shape.c);
  Walks pixels = each_axis([&](int i) { return AxisWalk::whole(axes[i].in); });
  Walks patches = each_axis([&](int i) {
    const ConvAxis& axis = axes[i];
    return AxisWalk{axis.in, -axis.pad_begin, axis.out(), axis.stride, axis.taps, axis.dilation};
  });
  const std::int64_t taps = axes[2].taps;
  const bool folds = 4 * runs_for(taps * order.channels, conv.dtype) <=
                     3 * taps * runs_for(order.channels, conv.dtype);
  if (folds) {
    pixels[2] = std::exchange(patches[2], AxisWalk::whole(axes[2].out()));
  }
  const Operand x(budget, conv.dtype, order, pixels);
  return {x, budget.view(x.order(), patches), order.channels * (folds ? taps : 1)};
}

FilterProduct filter_product(Budget& budget, const IntConv& conv, const Tile& tile,
                             const MatrixView& patches, const TensorOrder& result,
                             const Walks& places, bool images_inside = false) {
  budget.require(conv.dtype == Dtype::s8 ||
                 patches.columns <= runs_for(longest_s16_sum, conv.dtype));
  return {.dtype = conv.dtype,
          .tile = tile,
          .patches = patches,
          .result = budget.view(result, places, images_inside),
          .stores_fours = result.channels_last && result.channels % 4 == 0,
          .shift = conv.shift,
          .rows_per_position = images_inside ? static_cast<unsigned>(result.images) : 0};
}

Offers plan_forward(const Queue& queue, const IntConv& conv, const Tile& tile, Budget& budget) {
  const ConvShape& shape = conv.shape;
  const Input input = input_of(budget, conv);
  const std::int64_t strips = shape.k * reduction_length(shape, conv.pass) / input.strip;
  const Operand w(budget, conv.dtype, {strips, 1, input.strip}, {});
  const FilterProduct product = filter_product(budget, conv, tile, input.patches,
                                               order_of(conv, shape.k), output_pixels(shape));
  const std::int64_t tiles =
      count_tiles(tile, shape.groups, product.result.rows, product.result.columns);
  const auto launch = [=](const Operands& on) {
    const void* x = input.x.prepare(queue, on.inputs[0], on.workspace);
    multiply(queue, product, x, w.prepare(queue, on.inputs[1], on.workspace), on.output);
  };
  return {{tiles_cost(queue, conv.dtype, tile, tiles, input.patches.columns),
           {name_of(tile), budget.bytes(), launch}}};
}

/// Near an edge, most taps reach no output. With the images inside, a tile lies at few positions,
/// and can leave those taps out.
FilterProduct gradient_product(Budget& budget, const IntConv& conv, const Tile& tile,
                               const Operand& dy, const std::array<AxisCover, 3>& covers) {
  const auto& axes = conv.shape.axes;
  const Walks readers = each_axis([&](int i) {
    const AxisCover& cover = covers[i];
    return AxisWalk{axes[i].out(),     cover.first_output, cover.blocks,
                    cover.output_step, cover.offsets,      -cover.offset_step};
  });
  const Walks blocks = each_axis([&](int i) {
    const AxisCover& cover = covers[i];
    return AxisWalk{axes[i].in, cover.first_input, cover.blocks, cover.input_step, cover.phases};
  });
  double positions = 1;  // For each output position that is read.
  for (const AxisWalk& walk : readers) {
    positions *= static_cast<double>(walk.rows * walk.row_step) / static_cast<double>(walk.size);
  }
  const bool images_inside = conv.shape.n >= 16 && positions > 1.1;
  return filter_product(budget, conv, tile, budget.view(dy.order(), readers, images_inside),
                        order_of(conv, conv.shape.c), blocks, images_inside);
}

Offers plan_backward_data(const Queue& queue, const IntConv& conv, const Tile& tile,
                          Budget& budget) {
  const ConvShape& shape = conv.shape;
  const Operand dy(budget, conv.dtype, order_of(conv, shape.k), output_pixels(shape));
  const auto runs_of = [&](const GradientProduct& product) {
    return product.terms / (shape.k / shape.groups) * dy.order().channels;
  };
  const auto cost_of = [&](const DataGradientPlan& plan) {
    double cost = plan.clears_first ? launch_cost : 0;
    for (const GradientProduct& product : plan.products) {
      const std::int64_t tiles = count_tiles(tile, shape.groups, product.rows, product.columns);
      cost += 2 * launch_cost + tiles_cost(queue, conv.dtype, tile, tiles, runs_of(product));
    }
    return cost;
  };
  const DataGradientPlan plan = cheapest_data_gradient(shape, cost_of);
  std::vector<FilterProduct> products;
  std::int64_t filter_runs = 0;
  for (const GradientProduct& product : plan.products) {
    products.push_back(gradient_product(budget, conv, tile, dy, product.axes));
    filter_runs = std::max(filter_runs, shape.groups * product.columns * runs_of(product));
  }
  const std::int64_t filters = budget.reserve(filter_runs * run_bytes);
  const auto launch = [=](const Operands& on) {
    clear_gaps(queue, conv, plan, on.output);
    const void* source = dy.prepare(queue, on.inputs[0], on.workspace);
    void* const packed = part_of(on.workspace, filters);
    for (std::size_t i = 0; i < products.size(); ++i) {
      pack_phase_filters(queue, conv, plan.products[i], on.inputs[1], packed);
      multiply(queue, products[i], source, packed, on.output);
    }
  };
  return {{cost_of(plan), {name_of(tile) + plan.name_suffix(), budget.bytes(), launch}}};
}

Offers plan_backward_weights(const Queue& queue, const IntConv& conv, const Tile& tile,
                             Budget& budget) {
  const ConvShape& shape = conv.shape;
  const Input input = input_of(budget, conv);
  const Operand dy(budget, conv.dtype, order_of(conv, shape.k), output_pixels(shape));
  if (!budget.fits()) {
    return {};
  }
  const std::int64_t filters = shape.k / shape.groups;
  const std::int64_t columns = std::int64_t{input.patches.columns} * widest<std::int16_t>;
  const std::int64_t split_bytes = shape.k * columns * std::int64_t{sizeof(std::int64_t)};
  const double step_cost = slice_cost(conv.dtype, tile) * tile.resident;
  const SplitCosts costs{
      .sums = count_tiles(tile, shape.groups, filters, columns),
      .steps = divide_up(runs_for(input.patches.rows, conv.dtype), tile.slice_runs),
      .resident = std::int64_t{tile.resident} * queue.multiprocessors,
      .block_overhead = tile_cost(tile) * tile.resident / step_cost,
      .joining_a_piece = static_cast<double>(split_bytes) / memory_bytes_per_clock / step_cost};
  const std::int64_t least = divide_up(input.patches.rows, longest_s16_sum);
  Offers offers;
  for (const std::int64_t splits : costs.choices(least, budget.bytes_left() / split_bytes)) {
    Budget own = budget;
    const std::int64_t partial = own.reserve(splits * split_bytes);
    const WeightProduct product{tile,
                                input.patches,
                                static_cast<unsigned>(filters),
                                static_cast<unsigned>(splits),
                                static_cast<unsigned>(input.strip),
                                conv.shift};
    const auto launch = [=](const Operands& on) {
      const void* x = input.x.prepare(queue, on.inputs[0], on.workspace);
      multiply(queue, product, x, dy.prepare(queue, on.inputs[1], on.workspace),
               part_of(on.workspace, partial), on.output);
    };
    if (own.fits()) {
      offers.push_back({costs.cost(splits) * step_cost,
                        {name_of(tile) + split_suffix(splits), own.bytes(), launch}});
    }
  }
  return offers;
}

}  // namespace
}  // namespace mma

std::vector<Candidate> mma_convolutions(const Queue& queue, const IntConv& conv,
                                        std::int64_t workspace_limit) {
  if (conv.shape.copies() != 1) {
    return {};
  }
  mma::Offers offers;
  const auto plan_each = [&](std::span<const mma::Tile> tiles, const auto& plan) {
    for (const mma::Tile& tile : tiles) {
      mma::Budget budget(workspace_limit);
      mma::Offers own = plan(queue, conv, tile, budget);
      if (budget.fits() && mma::fits(tile.ring_bytes, queue.capability)) {
        std::ranges::move(own, std::back_inserter(offers));
      }
    }
  };
  if (conv.dtype == Dtype::s8) {
    plan_each(mma::S8Tiles::tiles(), mma::plan_forward);
  } else if (conv.pass == ConvPass::forward) {
    plan_each(mma::S16Tiles::tiles(), mma::plan_forward);
  } else if (conv.pass == ConvPass::backward_data) {
    plan_each(mma::S16Tiles::tiles(), mma::plan_backward_data);
  } else {
    plan_each(mma::WeightTiles::tiles(), mma::plan_backward_weights);
  }
  std::ranges::stable_sort(offers, {}, &mma::Priced::cost);
  std::vector<Candidate> candidates(offers.size());
  std::ranges::transform(offers, candidates.begin(), &mma::Priced::candidate);
  return candidates;
}

}  // namespace opscope::cuda
