#include "kernels/cuda/common/splits.h"
#include "kernels/cuda/convolution/conv_layout.h"
#include "kernels/cuda/convolution/data_gradient.h"
#include "kernels/cuda/convolution/int_conv.h"
#include "kernels/cuda/convolution/plain_gemm.h"

// The convolution without tensor cores. Each pass is a matrix product, for each group:
//             rows           columns          terms
//   forward   output pixels  filters          taps × channels
//   data      input pixels   channels         copies × taps × filters
//   weights   filters        taps × channels  output pixels
// Only an upscaled data gradient is this product. For the others, see data_gradient_plan.h.
namespace opscope::cuda {
namespace {

/// x, as output pixels by taps × channels, or transposed.
template <bool Transposed>
struct Patches {
  static constexpr bool along_lines = Transposed;

  explicit Patches(const IntConv& conv)
      : axes(conv.shape.axes),
        x(input_layout(conv)),
        outputs(axes, [](const ConvAxis& axis) { return axis.out(); }),
        taps(axes, [](const ConvAxis& axis) { return axis.taps; }),
        channels(x.channels),
        in_runs(x.in_runs) {}

  __device__ std::int64_t offset(std::int64_t group, std::int64_t line, std::int64_t term) const {
    const Position output = outputs[Transposed ? term : line];
    const auto [flat_tap, channel] = channels.split(Transposed ? line : term);
    const Position tap = taps[flat_tap];
    std::int64_t pixel = 0;
    bool inside = true;
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const std::int64_t source = axes[i].source(output.along[i], tap.along[i]);
      inside = inside && source >= 0;
      pixel = pixel * axes[i].in + source;
    }
    return inside ? x.at(output.outer, pixel, group, channel) : -1;
  }

  std::array<ConvAxis, 3> axes;
  Activations x;
  Box outputs;
  Box taps;
  Divisor channels;
  bool in_runs;
};

/// dy, as input pixels by copies × taps × filters. Where a stride skips a pixel, there is a zero.
struct Readers {
  static constexpr bool along_lines = false;

  explicit Readers(const IntConv& conv)
      : axes(conv.shape.axes),
        out{axes[0].out(), axes[1].out(), axes[2].out()},
        strides{Divisor(axes[0].stride), Divisor(axes[1].stride), Divisor(axes[2].stride)},
        dy(output_layout(conv)),
        inputs(axes, [](const ConvAxis& axis) { return axis.in; }),
        taps(axes, [](const ConvAxis& axis) { return axis.taps; }),
        copies(axes, [](const ConvAxis& axis) { return axis.upscale; }),
        filters(dy.channels),
        in_runs(dy.in_runs) {}

  __device__ std::int64_t offset(std::int64_t group, std::int64_t line, std::int64_t term) const {
    const Position input = inputs[line];
    const auto [flat_tap, filter] = filters.split(term);
    const Position tap = taps[flat_tap];
    const Position copy = copies[tap.outer];
    std::int64_t pixel = 0;
    bool inside = true;
#pragma unroll
    for (int i = 0; i < 3; ++i) {
      const std::int64_t reach = input.along[i] * axes[i].upscale + copy.along[i] +
                                 axes[i].pad_begin - tap.along[i] * axes[i].dilation;
      const auto [output, between] = strides[i].split(std::max<std::int64_t>(reach, 0));
      inside = inside && reach >= 0 && between == 0 && output < out[i];
      pixel = pixel * out[i] + output;
    }
    return inside ? dy.at(input.outer, pixel, group, filter) : -1;
  }

  std::array<ConvAxis, 3> axes;
  std::array<std::int64_t, 3> out;
  std::array<Divisor, 3> strides;
  Activations dy;
  Box inputs;
  Box taps;
  Box copies;
  Divisor filters;
  bool in_runs;
};

/// dy, as filters by output pixels.
struct Gradients {
  static constexpr bool along_lines = true;

  explicit Gradients(const IntConv& conv) : dy(output_layout(conv)), in_runs(dy.in_runs) {}

  __device__ std::int64_t offset(std::int64_t group, std::int64_t line, std::int64_t term) const {
    return dy.offset(group, term) + line * dy.channel_step;
  }

  Activations dy;
  bool in_runs;
};

/// w, as channels by copies × taps × filters.
struct FiltersByChannel {
  static constexpr bool along_lines = true;

  explicit FiltersByChannel(const IntConv& conv)
      : w(conv),
        channels(conv.shape.c / conv.shape.groups),
        filters(w.filters),
        taps(conv.shape.taps()),
        in_runs(channels * size_of(conv.dtype) % 16 == 0) {}

  __device__ std::int64_t offset(std::int64_t group, std::int64_t line, std::int64_t term) const {
    const auto [flat_tap, filter] = filters.split(term);
    return w.offset(group, filter, taps.split(flat_tap).remainder * channels + line);
  }

  Filters w;
  std::int64_t channels;
  Divisor filters;
  Divisor taps;
  bool in_runs;
};

__global__ void add_splits(const std::int64_t* partial, std::int64_t splits, std::int64_t count,
                           int shift, std::int16_t* result) {
  for (std::int64_t i = Thread::first(); i < count; i += Thread::count()) {
    std::int64_t sum = 0;
    for (std::int64_t split = 0; split < splits; ++split) {
      sum += partial[split * count + i];
    }
    result[i] = to_mantissa(sum, shift);
  }
}

gemm::Sizes product_sizes(const IntConv& conv) {
  const ConvShape& s = conv.shape;
  const std::int64_t terms = reduction_length(s, conv.pass);
  if (conv.pass == ConvPass::forward) {
    return {s.groups, s.n * s.out_size(), s.k / s.groups, terms};
  }
  if (conv.pass == ConvPass::backward_data) {
    return {s.groups, s.n * s.in_size(), s.c / s.groups, terms};
  }
  return {s.groups, s.k / s.groups, reduction_length(s, ConvPass::forward), terms};
}

std::int64_t result_size(const IntConv& conv) {
  const gemm::Sizes sizes = product_sizes(conv);
  return sizes.groups * sizes.rows * sizes.columns;
}

/// For the weight gradient, enough to fill the device as far as the workspace limit allows.
std::int64_t useful_splits(const Queue& queue, const IntConv& conv, std::int64_t workspace_limit) {
  constexpr std::int64_t least_terms = 256;
  constexpr std::int64_t blocks_per_multiprocessor = 4;
  if (conv.pass != ConvPass::backward_weights) {
    return 1;
  }
  const gemm::Sizes sizes = product_sizes(conv);
  const std::int64_t affordable = workspace_limit / result_size(conv) / sizeof(std::int64_t);
  return std::max<std::int64_t>(
      1, std::min({blocks_per_multiprocessor * queue.multiprocessors / sizes.tiles(),
                   sizes.terms / least_terms, affordable}));
}

void convolve(const Queue& queue, const IntConv& conv, std::int64_t splits, const Operands& on) {
  gemm::Sizes sizes = product_sizes(conv);
  sizes.splits = splits;
  const void* const first = on.inputs[0];
  const void* const second = on.inputs[1];
  void* const result = on.output;
  auto* const partial = static_cast<std::int64_t*>(on.workspace);
  const auto multiply = [&]<class T, class A, class B, class Rows>(
                            T, const A& a, const void* a_data, const B& b, const void* b_data,
                            const Rows& rows, std::int64_t column_step) {
    using Result = gemm::Result<T, Rows>;
    launch(queue, sizes.tiles() * sizes.splits, gemm::multiply<T, A, B, Result>, sizes, a,
           static_cast<const T*>(a_data), b, static_cast<const T*>(b_data),
           Result{rows, column_step, conv.shift, static_cast<Result::Element*>(result), partial});
  };
  const Activations x = input_layout(conv);
  const Activations y = output_layout(conv);
  if (conv.dtype == Dtype::s8) {
    multiply(std::int8_t{}, Patches<false>(conv), first, Filters(conv), second, y, y.channel_step);
  } else if (conv.pass == ConvPass::forward) {
    multiply(std::int16_t{}, Patches<false>(conv), first, Filters(conv), second, y, y.channel_step);
  } else if (conv.pass == ConvPass::backward_data) {
    multiply(std::int16_t{}, Readers(conv), first, FiltersByChannel(conv), second, x,
             x.channel_step);
  } else {
    multiply(std::int16_t{}, Gradients(conv), second, Patches<true>(conv), first, Filters(conv), 1);
  }
  if (sizes.splits > 1) {
    launch(queue, Thread::blocks_for(result_size(conv)), add_splits, partial, sizes.splits,
           result_size(conv), conv.shift, static_cast<std::int16_t*>(result));
  }
}

}  // namespace

Candidate plain_convolution(const Queue& queue, const IntConv& conv, std::int64_t workspace_limit) {
  const std::string name = conv.dtype == Dtype::s8 ? "plain:dp4a" : "plain:dp2a";
  if (conv.pass == ConvPass::backward_data && conv.shape.copies() == 1) {
    const DataGradientPlan plan = plan_data_gradient(conv.shape, queue.multiprocessors);
    return {name + plan.name_suffix(), 0,
            [=](const Operands& on) { data_gradient_by_phases(queue, conv, plan, on); }};
  }
  const std::int64_t splits = useful_splits(queue, conv, workspace_limit);
  return {name + split_suffix(splits),
          splits > 1 ? splits * result_size(conv) * std::int64_t{sizeof(std::int64_t)} : 0,
          [=](const Operands& on) { convolve(queue, conv, splits, on); }};
}

}  // namespace opscope::cuda
