#include "kernels/cuda/convolution/conv_layout.h"
#include "kernels/cuda/convolution/data_gradient.h"
#include "kernels/cuda/convolution/plain_gemm.h"

// The operands and the result of the products that data_gradient_plan.h describes.
namespace opscope::cuda {
namespace {

Box box_of(const GradientProduct& product, std::int64_t AxisCover::* side) {
  return {product.axes, [side](const AxisCover& cover) { return cover.*side; }};
}

/// dy, as blocks by offsets × filters.
struct BlockReaders {
  static constexpr bool along_lines = false;

  BlockReaders(const IntConv& conv, const GradientProduct& product)
      : covers(product.axes),
        out{conv.shape.axes[0].out(), conv.shape.axes[1].out(), conv.shape.axes[2].out()},
        dy(output_layout(conv)),
        blocks(box_of(product, &AxisCover::blocks)),
        offsets(box_of(product, &AxisCover::offsets)),
        filters(dy.channels),
        in_runs(dy.channels % widest<std::int16_t> == 0),
        run_step(dy.channel_step) {}

  __device__ std::int64_t offset(std::int64_t group, std::int64_t line, std::int64_t term) const {
    const Position block = blocks[line];
    const auto [flat_offset, filter] = filters.split(term);
    const auto back = offsets.within(flat_offset);
    std::int64_t pixel = 0;
    bool inside = true;
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const std::int64_t output = covers[i].first_output + block.along[i] * covers[i].output_step -
                                  back[i] * covers[i].offset_step;
      inside = inside && output >= 0 && output < out[i];
      pixel = pixel * out[i] + output;
    }
    return inside ? dy.at(block.outer, pixel, group, filter) : -1;
  }

  std::array<AxisCover, 3> covers;
  std::array<std::int64_t, 3> out;
  Activations dy;
  Box blocks;
  Box offsets;
  Divisor filters;
  bool in_runs;
  std::int64_t run_step;
};

/// w, as phases × channels by offsets × filters. `Packed` says that a group's channels come in
/// whole runs. Otherwise a run is of filters, which share one tap.
template <bool Packed>
struct PhaseFilters {
  static constexpr bool along_lines = Packed;

  /// How far a phase lies from the start of an offset's window is first + phase + offset · step.
  struct Reach {
    Reach(const ConvAxis& axis, const AxisCover& cover)
        : first(cover.first_input + axis.pad_begin - cover.first_output * axis.stride),
          step(cover.offset_step * axis.stride),
          taps(axis.taps),
          dilation(axis.dilation) {}

    std::int64_t first;
    std::int64_t step;
    std::int64_t taps;
    Divisor dilation;
  };

  PhaseFilters(const IntConv& conv, const GradientProduct& product)
      : reaches{Reach(conv.shape.axes[0], product.axes[0]),
                Reach(conv.shape.axes[1], product.axes[1]),
                Reach(conv.shape.axes[2], product.axes[2])},
        w(conv),
        tap_step(conv.shape.c / conv.shape.groups),
        phases(box_of(product, &AxisCover::phases)),
        offsets(box_of(product, &AxisCover::offsets)),
        channels(tap_step),
        filters(w.filters),
        in_runs(Packed || w.filters % widest<std::int16_t> == 0),
        run_step(w.length) {}

  __device__ std::int64_t offset(std::int64_t group, std::int64_t line, std::int64_t term) const {
    const auto [flat_phase, channel] = channels.split(line);
    const auto [flat_offset, filter] = filters.split(term);
    const auto phase = phases.within(flat_phase);
    const auto back = offsets.within(flat_offset);
    std::int64_t flat_tap = 0;
    bool inside = true;
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const std::int64_t reach = reaches[i].first + phase[i] + back[i] * reaches[i].step;
      const auto [tap, between] = reaches[i].dilation.split(std::max<std::int64_t>(reach, 0));
      inside = inside && reach >= 0 && between == 0 && tap < reaches[i].taps;
      flat_tap = flat_tap * reaches[i].taps + tap;
    }
    return inside ? w.offset(group, filter, flat_tap * tap_step + channel) : -1;
  }

  std::array<Reach, 3> reaches;
  Filters w;
  std::int64_t tap_step;
  Box phases;
  Box offsets;
  Divisor channels;
  Divisor filters;
  bool in_runs;
  std::int64_t run_step;  ///< Between filters.
};

/// dx, as blocks by phases × channels. If `Packed`, a thread's columns are all of one phase.
template <bool Packed>
struct BlockResult {
  BlockResult(const IntConv& conv, const GradientProduct& product, std::int16_t* result)
      : covers(product.axes),
        in{conv.shape.axes[0].in, conv.shape.axes[1].in, conv.shape.axes[2].in},
        dx(input_layout(conv)),
        blocks(box_of(product, &AxisCover::blocks)),
        phases(box_of(product, &AxisCover::phases)),
        channels(dx.channels),
        shift(conv.shift),
        data(result) {}

  /// Where the element goes, or -1 if the block overhangs the input there.
  __device__ std::int64_t offset(std::int64_t group, const Position& block,
                                 std::int64_t column) const {
    const auto [flat_phase, channel] = channels.split(column);
    const auto phase = phases.within(flat_phase);
    std::int64_t pixel = 0;
    bool inside = true;
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const std::int64_t input =
          covers[i].first_input + block.along[i] * covers[i].input_step + phase[i];
      inside = inside && input >= 0 && input < in[i];
      pixel = pixel * in[i] + input;
    }
    return inside ? dx.at(block.outer, pixel, group, channel) : -1;
  }

  __device__ __forceinline__ void write(
      const gemm::Sizes& sizes, std::int64_t /*split*/, std::int64_t group, std::int64_t row,
      std::int64_t column, const std::array<std::int64_t, gemm::columns_per_thread>& sums) const {
    const Position block = blocks[row];
    Pack<std::int16_t, gemm::columns_per_thread> elements;
    for (int j = 0; j < gemm::columns_per_thread; ++j) {
      elements[j] = to_mantissa(sums[j], shift);
    }
    if constexpr (Packed) {
      const std::int64_t at = offset(group, block, column);
      if (at >= 0 && dx.channel_step == 1) {
        elements.store(data + at);
      } else if (at >= 0) {
        for (int j = 0; j < gemm::columns_per_thread; ++j) {
          data[at + j * dx.channel_step] = elements[j];
        }
      }
    } else {
      // A loop keeps the code short, and takes the elements from one register pair.
      auto left = std::bit_cast<std::uint64_t>(elements);
      const std::int64_t end = std::min(column + gemm::columns_per_thread, sizes.columns);
#pragma unroll 1
      for (; column < end; ++column, left >>= 16U) {
        if (const std::int64_t at = offset(group, block, column); at >= 0) {
          data[at] = static_cast<std::int16_t>(left);
        }
      }
    }
  }

  std::array<AxisCover, 3> covers;
  std::array<std::int64_t, 3> in;
  Activations dx;
  Box blocks;
  Box phases;
  Divisor channels;
  int shift;
  std::int16_t* data;
};

template <bool Packed>
void start_product(const Queue& queue, const IntConv& conv, const GradientProduct& product,
                   const std::int16_t* dy, const std::int16_t* w, void* dx) {
  const gemm::Sizes sizes{conv.shape.groups, product.rows, product.columns, product.terms};
  launch(queue, sizes.tiles(),
         gemm::multiply<std::int16_t, BlockReaders, PhaseFilters<Packed>, BlockResult<Packed>>,
         sizes, BlockReaders(conv, product), dy, PhaseFilters<Packed>(conv, product), w,
         BlockResult<Packed>(conv, product, static_cast<std::int16_t*>(dx)));
}

/// A thread writes a run, and its neighbours read the neighbouring channels.
__global__ void pack_filter_runs(PhaseFilters<false> filters, Box runs, std::int64_t columns,
                                 std::int64_t offsets, std::int64_t count, const std::int16_t* w,
                                 std::int16_t* packed) {
  constexpr int length = widest<std::int16_t>;
  const std::int64_t real = filters.w.filters;
  for (std::int64_t i = Thread::first(); i < count; i += Thread::count()) {
    const auto [group, along] = runs[i];
    const auto [offset, filter, column] = std::array{along[0], along[1] * length, along[2]};
    const std::int64_t at = filters.offset(group, column, offset * real + filter);
    Pack<std::int16_t, length> run;
#pragma unroll
    for (int k = 0; k < length; ++k) {
      run[k] = at >= 0 && filter + k < real ? w[at + k * filters.run_step] : std::int16_t{};
    }
    run.store(packed + ((group * columns + column) * offsets + offset) * round_up(real, length) +
              filter);
  }
}

}  // namespace

void pack_phase_filters(const Queue& queue, const IntConv& conv, const GradientProduct& product,
                        const void* w, void* packed) {
  const std::int64_t filters = conv.shape.k / conv.shape.groups;
  const std::array sides{product.terms / filters, divide_up(filters, widest<std::int16_t>),
                         product.columns};
  const std::int64_t count = conv.shape.groups * sides[0] * sides[1] * sides[2];
  launch(queue, Thread::blocks_for(count), pack_filter_runs, PhaseFilters<false>(conv, product),
         Box(sides, [](std::int64_t side) { return side; }), product.columns, sides[0], count,
         static_cast<const std::int16_t*>(w), static_cast<std::int16_t*>(packed));
}

void clear_gaps(const Queue& queue, const IntConv& conv, const DataGradientPlan& plan, void* dx) {
  const ConvShape& shape = conv.shape;
  if (plan.clears_first) {
    cudaMemsetAsync(dx, 0, shape.n * shape.c * shape.in_size() * size_of(conv.dtype), queue.stream);
  }
}

void data_gradient_by_phases(const Queue& queue, const IntConv& conv, const DataGradientPlan& plan,
                             const Operands& on) {
  clear_gaps(queue, conv, plan, on.output);
  const bool packed = conv.shape.c / conv.shape.groups % widest<std::int16_t> == 0;
  for (const GradientProduct& product : plan.products) {
    (packed ? start_product<true> : start_product<false>)(queue, conv, product,
                                                          on.input<std::int16_t>(0),
                                                          on.input<std::int16_t>(1), on.output);
  }
}

}  // namespace opscope::cuda
