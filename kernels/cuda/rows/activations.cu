#include <cmath>

#include "kernels/cuda/common/float_packs.h"
#include "kernels/cuda/rows/rows.h"

namespace opscope::cuda {
namespace {

struct Bounds {
  float low;
  float high;
};

template <RowFunction Function>
__device__ float activate(float x, [[maybe_unused]] float other, [[maybe_unused]] Bounds bounds) {
  if constexpr (Function == RowFunction::geglu_erf || Function == RowFunction::geglu_tanh) {
    return activate<activation_of(Function)>(x, other, bounds) * other;
  } else if constexpr (Function == RowFunction::add) {
    return x + other;
  } else if constexpr (Function == RowFunction::mul) {
    return x * other;
  } else if constexpr (Function == RowFunction::clip) {
    return fminf(fmaxf(x, bounds.low), bounds.high);
  } else if constexpr (Function == RowFunction::sigmoid) {
    return __fdividef(1, 1 + exp2f(-log2_of_e * x));
  } else if constexpr (Function == RowFunction::relu) {
    return fmaxf(x, 0.0F);
  } else if constexpr (Function == RowFunction::gelu_erf) {
    return fmaf(0.5F * x, erff(x * 0.70710678F), 0.5F * x);
  } else {
    const float logit =
        Function == RowFunction::gelu_tanh ? x * fmaf(x * x, 0.071354816F, 1.5957691F) : x;
    return __fdividef(Function == RowFunction::swiglu ? x * other : x,
                      1 + exp2f(-log2_of_e * logit));
  }
}

constexpr int packs_per_thread = 2;

/// A thread takes `packs_per_thread` packs. The first block also takes the elements after the last
/// whole one.
template <RowFunction Function, class T>
__global__ void activate_packs(std::int64_t count, const T* first, const T* second, T* result,
                               Bounds bounds) {
  using Elements = FloatPack<T, widest<T>>;
  constexpr bool has_two = has_two_operands(Function);
  const std::int64_t packed = count & -std::int64_t{widest<T>};
  const auto place = [](int pack) {
    return ((block_number() * packs_per_thread + pack) * block_size + Block::lane()) * widest<T>;
  };
  std::array<Elements, packs_per_thread> x{};
  std::array<Elements, packs_per_thread> other{};
#pragma unroll
  for (int pack = 0; pack < packs_per_thread; ++pack) {
    if (place(pack) < packed) {
      x[pack] = Elements::load(first + place(pack));
      other[pack] = has_two ? Elements::load(second + place(pack)) : x[pack];
    }
  }
#pragma unroll
  for (int pack = 0; pack < packs_per_thread; ++pack) {
    if (place(pack) < packed) {
      Elements::of([&](int j) {
        return activate<Function>(x[pack][j], other[pack][j], bounds);
      }).store(result + place(pack));
    }
  }
  if (const std::int64_t i = packed + Thread::first(); i < count) {
    result[i] =
        T(activate<Function>(to_float(first[i]), has_two ? to_float(second[i]) : 0, bounds));
  }
}

template <class T>
auto activation_kernel(RowFunction function) {
  switch (function) {
    case RowFunction::swiglu:
      return activate_packs<RowFunction::swiglu, T>;
    case RowFunction::geglu_erf:
      return activate_packs<RowFunction::geglu_erf, T>;
    case RowFunction::geglu_tanh:
      return activate_packs<RowFunction::geglu_tanh, T>;
    case RowFunction::gelu_erf:
      return activate_packs<RowFunction::gelu_erf, T>;
    case RowFunction::gelu_tanh:
      return activate_packs<RowFunction::gelu_tanh, T>;
    case RowFunction::silu:
      return activate_packs<RowFunction::silu, T>;
    case RowFunction::add:
      return activate_packs<RowFunction::add, T>;
    case RowFunction::sigmoid:
      return activate_packs<RowFunction::sigmoid, T>;
    case RowFunction::clip:
      return activate_packs<RowFunction::clip, T>;
    case RowFunction::mul:
      return activate_packs<RowFunction::mul, T>;
    default:
      return activate_packs<RowFunction::relu, T>;
  }
}

}  // namespace

Candidate activation(const Queue& queue, const RowShape& shape, Dtype dtype) {
  const std::int64_t count = shape.rows * shape.cols;
  return {"packs", 0, [=](const Operands& on) {
            visit_float(dtype, [&]<class T>(std::type_identity<T>) {
              launch_grid(queue,
                          {Thread::blocks_for(divide_up(count, packs_per_thread * widest<T>))},
                          activation_kernel<T>(shape.function), count, on.input<T>(0),
                          on.input<T>(1), on.output_as<T>(), Bounds{shape.low, shape.high});
            });
          }};
}

}  // namespace opscope::cuda
