#include "engine/check/inputs.h"

#include <algorithm>
#include <cmath>

#include "kernels/random.h"

namespace opscope {
namespace {

using Kind = Distribution::Kind;

double mean_of(const Distribution& values) {
  if (values.kind == Kind::constant) {
    return values.scale;
  }
  return values.kind == Kind::positive ? values.scale / 2 : 0;
}

/// A sum of `length` products is all but sure to stay below this. No kind's root mean square is
/// above its scale.
double sum_bound(const Distribution& first, const Distribution& second, double length) {
  constexpr double deviations = 8;
  return length * mean_of(first) * mean_of(second) +
         deviations * std::sqrt(length) * first.scale * second.scale;
}

}  // namespace

Fill fitted_to(const Problem& problem, Fill fill) {
  constexpr double largest_f16 = 65504;
  if (problem.types.input != Dtype::f16) {
    return fill;  // The other floats reach 10³⁸, and integers have their own rules.
  }
  const auto length = static_cast<double>(problem.op->sum_sizes(problem).length);
  Distribution& x = fill.activations;
  Distribution& w = fill.parameters;
  while (std::max(sum_bound(x, w, length), sum_bound(x, x, length)) > largest_f16 &&
         (x.kind != Kind::integers || x.scale >= 2)) {
    x.scale /= 2;
    w.scale /= 2;
  }
  return fill;
}

DataSource data_source(const Fill& fill, std::uint64_t seed, Device* device, Residence residence) {
  const auto draw = [=](const TensorSpec& spec, std::size_t stream) {
    const Distribution& distribution =
        spec.role == TensorRole::activation ? fill.activations : fill.parameters;
    const std::uint64_t stream_seed = random_bits(seed, stream);
    Tensor tensor = device ? device->draw(distribution, stream_seed, spec)
                           : draw_on_host(distribution, stream_seed, spec);
    const bool stays = residence == Residence::device && spec.role != TensorRole::scalar;
    return stays ? std::move(tensor) : std::move(tensor).to_host();
  };
  return {draw, seed};
}

Tensors make_inputs(const Problem& problem, const Fill& fill, std::uint64_t seed) {
  return problem.op->make_inputs(problem, data_source(fitted_to(problem, fill), seed));
}

}  // namespace opscope
