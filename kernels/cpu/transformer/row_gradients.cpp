#include "kernels/cpu/transformer/transformer.h"

#include "kernels/cpu/parallel.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/transformer/row_gradients.cpp"
#include <hwy/foreach_target.h>  // Must precede highway.h.

#include "kernels/cpu/transformer/activations-inl.h"

HWY_BEFORE_NAMESPACE();
namespace opscope::cpu::HWY_NAMESPACE {
namespace {

/// The share of x that an activation lets through, and the activation's derivative.
struct GateAndSlope {
  Floats gate;
  Floats slope;
};

HWY_INLINE GateAndSlope gate_and_slope(RowFunction function, Floats x) {
  const Floats one = splat(1);
  if (function == RowFunction::relu) {
    const Floats gate = hn::IfThenElseZero(hn::Gt(x, splat(0)), one);
    return {gate, gate};
  }
  const Floats near = hn::Min(hn::Max(x, splat(-60)), splat(60));  // Beyond, nothing changes.
  const Floats square = hn::Mul(near, near);
  if (function == RowFunction::gelu_erf) {
    constexpr float peak = 0.39894228F;  // 1/√(2π)
    const Floats tail = normal_tail<float>(hn::Abs(x));
    const Floats gate = hn::IfThenElse(hn::Lt(x, splat(0)), tail, hn::Sub(one, tail));
    const Floats bell = power_of_two_or_zero<float>(hn::Mul(square, splat(-log2_e / 2)));
    return {gate, hn::MulAdd(hn::Mul(near, splat(peak)), bell, gate)};
  }
  const float slope = function == RowFunction::silu ? 1 : tanh_gelu_slope;
  const float bend = function == RowFunction::silu ? 0 : tanh_gelu_slope * tanh_gelu_bend;
  const Floats logit = hn::Mul(near, hn::MulAdd(square, splat(bend), splat(slope)));
  const Floats gate = gated<float>(one, hn::Mul(logit, splat(-log2_e)));
  const Floats inner = hn::Mul(near, hn::MulAdd(square, splat(3 * bend), splat(slope)));
  return {gate, hn::MulAdd(hn::Mul(gate, hn::Sub(one, gate)), inner, gate)};
}

template <class T>
void activation_gradient(RowFunction function, const GradientTensors& tensors, std::int64_t begin,
                         std::int64_t end) {
  const auto* const dy = static_cast<const T*>(tensors.inputs[0]);
  const auto* const x = static_cast<const T*>(tensors.inputs[1]);
  const auto* const up = static_cast<const T*>(tensors.inputs[2]);
  auto* const dx = static_cast<T*>(tensors.outputs[0]);
  auto* const dup = static_cast<T*>(tensors.outputs[1]);
  for (std::int64_t i = begin; i < end; i += lanes) {
    const Floats own = load_floats(x + i, end - i);
    const auto [gate, slope] = gate_and_slope(activation_of(function), own);
    Floats passed = load_floats(dy + i, end - i);
    if (is_gated(function)) {
      store_floats(hn::Mul(passed, hn::Mul(own, gate)), dup + i, end - i);
      passed = hn::Mul(passed, load_floats(up + i, end - i));
    }
    store_floats(hn::Mul(passed, slope), dx + i, end - i);
  }
}

/// Writes a row of dx, and adds the row to the sums for dw and then for dbias.
template <class T>
void norm_gradient(const RowShape& shape, const GradientTensors& tensors, std::int64_t row,
                   float* sums) {
  const std::int64_t cols = shape.cols;
  const bool is_centred = shape.function == RowFunction::layer_norm;
  const T* const dy = static_cast<const T*>(tensors.inputs[0]) + row * cols;
  const T* const x = static_cast<const T*>(tensors.inputs[1]) + row * cols;
  const auto* const w = static_cast<const T*>(tensors.inputs[2]);
  const Floats rstd = splat(static_cast<const float*>(tensors.inputs[3])[row]);
  const Floats mean = splat(is_centred ? static_cast<const float*>(tensors.inputs[4])[row] : 0);
  const auto normed = [=](std::int64_t i) HWY_ATTR {
    return hn::Mul(hn::Sub(load_floats(x + i, cols - i), mean), rstd);
  };
  float* const bias_sums = sums + round_up(cols, 16);
  Floats shifts = splat(0);
  Floats stretches = splat(0);
  for (std::int64_t i = 0; i < cols; i += lanes) {
    const Floats own = load_floats(dy + i, cols - i);
    const Floats passed = hn::Mul(own, load_floats(w + i, cols - i));
    shifts = hn::Add(shifts, passed);
    stretches = hn::MulAdd(passed, normed(i), stretches);
    store_floats(hn::MulAdd(own, normed(i), load_floats(sums + i)), sums + i);
    if (is_centred) {
      store_floats(hn::Add(own, load_floats(bias_sums + i)), bias_sums + i);
    }
  }
  const Floats shift = splat(is_centred ? sum_of_lanes(shifts) / static_cast<float>(cols) : 0);
  const Floats stretch = splat(sum_of_lanes(stretches) / static_cast<float>(cols));
  T* const dx = static_cast<T*>(tensors.outputs[0]) + row * cols;
  for (std::int64_t i = 0; i < cols; i += lanes) {
    const Floats passed =
        hn::MulSub(load_floats(dy + i, cols - i), load_floats(w + i, cols - i), shift);
    store_floats(hn::Mul(hn::NegMulAdd(normed(i), stretch, passed), rstd), dx + i, cols - i);
  }
}

}  // namespace

// NOLINTBEGIN(readability-non-const-parameter): a norm writes through it.
/// `begin` and `end` count rows for a norm, and else elements.
void row_gradient_part(const RowShape& shape, const GradientTensors& tensors, std::int64_t begin,
                       std::int64_t end, float* sums) {
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    if (!shape.mixes_columns()) {
      activation_gradient<T>(shape.function, tensors, begin, end);
      return;
    }
    std::fill_n(sums, 2 * round_up(shape.cols, 16), 0.0F);
    for (std::int64_t row = begin; row < end; ++row) {
      norm_gradient<T>(shape, tensors, row, sums);
    }
  });
}
// NOLINTEND(readability-non-const-parameter)

/// Adds up what each thread has summed, into dw and dbias.
void join_column_sums(const RowShape& shape, const GradientTensors& tensors, const float* sums,
                      int threads) {
  const std::int64_t padded = round_up(shape.cols, 16);
  visit_float(tensors.dtype, [&]<class T>(std::type_identity<T>) HWY_ATTR {
    for (std::int64_t which = 0; which < (shape.function == RowFunction::layer_norm ? 2 : 1);
         ++which) {
      for (std::int64_t i = 0; i < shape.cols; i += lanes) {
        Floats total = splat(0);
        for (std::int64_t thread = 0; thread < threads; ++thread) {
          total = hn::Add(total, load_floats(sums + (2 * thread + which) * padded + i));
        }
        store_floats(total, static_cast<T*>(tensors.outputs[1 + which]) + i, shape.cols - i);
      }
    }
  });
}

}  // namespace opscope::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace opscope::cpu {

HWY_EXPORT(row_gradient_part);
HWY_EXPORT(join_column_sums);

/// In a norm, each thread must have a row.
RowGradient::RowGradient(const RowShape& shape, Dtype dtype)
    : shape_(shape),
      threads_(static_cast<int>(
          std::min<std::int64_t>(threads_for(shape.rows * shape.cols * size_of(dtype)),
                                 shape.mixes_columns() ? shape.rows : shape.rows * shape.cols))) {}

std::int64_t RowGradient::workspace_bytes() const {
  return shape_.mixes_columns() ? 2 * round_up(shape_.cols, 16) * threads_ * size_of(Dtype::f32)
                                : 0;
}

void RowGradient::run(const GradientTensors& tensors, void* workspace) const {
  const bool is_norm = shape_.mixes_columns();
  auto* const sums = static_cast<float*>(workspace);
  const std::int64_t floats_of_a_thread = workspace_bytes() / size_of(Dtype::f32) / threads_;
  share_out(is_norm ? shape_.rows : shape_.rows * shape_.cols, is_norm ? 1 : 64, threads_,
            [&](int thread, std::int64_t begin, std::int64_t end) {
              HWY_DYNAMIC_DISPATCH(row_gradient_part)(shape_, tensors, begin, end,
                                                      sums + thread * floats_of_a_thread);
            });
  if (is_norm) {
    HWY_DYNAMIC_DISPATCH(join_column_sums)(shape_, tensors, sums, threads_);
  }
}

}  // namespace opscope::cpu
#endif
