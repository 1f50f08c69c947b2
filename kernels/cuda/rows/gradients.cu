#include <cmath>

#include "kernels/cuda/common/floats.h"
#include "kernels/cuda/common/threads.h"
#include "kernels/cuda/rows/rows.h"

namespace opscope::cuda {
namespace {

/// The share of x that an activation lets through, and the activation's derivative.
struct GateAndSlope {
  float gate;
  float slope;
};

__device__ GateAndSlope gate_and_slope(RowFunction function, float x) {
  if (function == RowFunction::relu) {
    return {x > 0 ? 1.0F : 0.0F, x > 0 ? 1.0F : 0.0F};
  }
  x = fminf(fmaxf(x, -60.0F), 60.0F);  // Beyond, nothing changes.
  if (function == RowFunction::gelu_erf) {
    const float gate = fmaf(0.5F, erff(x * 0.70710678F), 0.5F);
    return {gate, fmaf(0.39894228F * x, exp2f(-0.5F * log2_of_e * x * x), gate)};
  }
  const float slope = function == RowFunction::silu ? 1 : 1.5957691F;
  const float bend = function == RowFunction::silu ? 0 : 0.071354816F;
  const float gate = __fdividef(1, 1 + exp2f(-log2_of_e * x * fmaf(x * x, bend, slope)));
  return {gate, fmaf(gate * (1 - gate), x * fmaf(x * x, 3 * bend, slope), gate)};
}

/// `up` and `dup` are null unless it is gated.
template <class T>
__global__ void pass_back(RowFunction function, std::int64_t count, const T* dy, const T* x,
                          const T* up, T* dx, T* dup) {
  for (std::int64_t i = Thread::first(); i < count; i += Thread::count()) {
    const float own = to_float(x[i]);
    const auto [gate, slope] = gate_and_slope(function, own);
    float passed = to_float(dy[i]);
    if (up != nullptr) {
      dup[i] = T(passed * own * gate);
      passed *= to_float(up[i]);
    }
    dx[i] = T(passed * slope);
  }
}

/// `mean` is null for an RMS norm.
template <class T>
struct NormInputs {
  std::int64_t rows;
  std::int64_t cols;
  const T* dy;
  const T* x;
  const T* w;
  const float* rstd;
  const float* mean;

  __device__ float normed(std::int64_t row, std::int64_t i) const {
    return (to_float(x[row * cols + i]) - (mean != nullptr ? mean[row] : 0)) * rstd[row];
  }
  __device__ float passed(std::int64_t row, std::int64_t i) const {
    return to_float(dy[row * cols + i]) * to_float(w[i]);
  }
};

/// A warp takes a row.
template <class T>
__global__ void norm_rows_back(NormInputs<T> in, float per_column, T* dx) {
  for (std::int64_t row = Warp::first(); row < in.rows; row += Warp::count()) {
    float shift = 0;
    float stretch = 0;
    for (std::int64_t i = Warp::lane(); i < in.cols; i += warp_size) {
      shift += in.mean != nullptr ? in.passed(row, i) : 0;
      stretch = fmaf(in.passed(row, i), in.normed(row, i), stretch);
    }
    shift = Warp::reduce(shift, Sum()) * per_column;
    stretch = Warp::reduce(stretch, Sum()) * per_column;
    for (std::int64_t i = Warp::lane(); i < in.cols; i += warp_size) {
      dx[row * in.cols + i] =
          T(in.rstd[row] * (in.passed(row, i) - shift - in.normed(row, i) * stretch));
    }
  }
}

/// A thread takes a column.
template <class T>
__global__ void norm_columns_back(NormInputs<T> in, T* dw, T* dbias) {
  for (std::int64_t i = Thread::first(); i < in.cols; i += Thread::count()) {
    float weighted = 0;
    float plain = 0;
    for (std::int64_t row = 0; row < in.rows; ++row) {
      const float own = to_float(in.dy[row * in.cols + i]);
      weighted = fmaf(own, in.normed(row, i), weighted);
      plain += own;
    }
    dw[i] = T(weighted);
    if (dbias != nullptr) {
      dbias[i] = T(plain);
    }
  }
}

}  // namespace

Candidate row_gradient(const Queue& queue, const RowShape& shape, Dtype dtype) {
  return {shape.mixes_columns() ? "plain" : "elements", 0, [=](const Operands& on) {
            visit_float(dtype, [&]<class T>(std::type_identity<T>) {
              if (!shape.mixes_columns()) {
                const std::int64_t count = shape.rows * shape.cols;
                launch(queue, Thread::blocks_for(count), pass_back<T>,
                       activation_of(shape.function), count, on.input<T>(0), on.input<T>(1),
                       on.input<T>(2), on.output_as<T>(), on.further_output<T>(0));
                return;
              }
              const NormInputs<T> in{shape.rows,        shape.cols,     on.input<T>(0),
                                     on.input<T>(1),    on.input<T>(2), on.input<float>(3),
                                     on.input<float>(4)};
              launch(queue, Warp::blocks_for(shape.rows), norm_rows_back<T>, in,
                     1 / static_cast<float>(shape.cols), on.output_as<T>());
              launch(queue, Thread::blocks_for(shape.cols), norm_columns_back<T>, in,
                     on.further_output<T>(0), on.further_output<T>(1));
            });
          }};
}

}  // namespace opscope::cuda
