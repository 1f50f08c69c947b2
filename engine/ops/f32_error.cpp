#include "engine/ops/f32_error.h"

#include <cmath>

#include "engine/ops/tensor_queries.h"
#include "engine/ops/tolerance.h"
#include "kernels/random.h"

namespace opscope {

MetricInfo f32_error_info() {
  return {"error_vs_f32", "Layer error vs f32", "%"};
}

Metrics error_against_f32(const Problem& real, const DataSource& source, const Tensors& inputs,
                          const Tensor& output, int shift) {
  const std::int64_t outputs = real.first_output().size();
  std::vector<std::int64_t> indices(1024);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    indices[i] = static_cast<std::int64_t>(random_bits(0, i) % outputs);
  }
  const std::vector<Expected> want =
      real.op->expected(real, real.op->make_inputs(real, source), {}, indices, 0);
  const double step = std::ldexp(double{inputs[0].step()} * inputs[1].step(), shift);
  const Tensor got = runs_at(output, indices);
  RelativeError error;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    error.add(got.at(i) * step, want[i].value);
  }
  return {{"error_vs_f32", error.value()}};
}

}  // namespace opscope
