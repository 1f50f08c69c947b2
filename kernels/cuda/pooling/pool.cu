#include "kernels/cuda/pooling/pool.h"
#include "kernels/cuda/pooling/windows.h"

namespace opscope::cuda {
namespace {

std::int64_t longest_window(const PoolShape& shape, const PoolAxis& axis) {
  if (shape.kind != PoolKind::adaptive_average) {
    return std::min(axis.size, axis.in);
  }
  const bool is_even = axis.in % axis.out == 0 || axis.out % axis.in == 0;
  return std::min(divide_up(axis.in, axis.out) + (is_even ? 0 : 1), axis.in);
}

bool indices_are_small(const PoolShape& shape) {
  const auto reach = [&](const PoolAxis& axis) {
    const WindowRule rule(shape, axis);
    return std::max(axis.out * rule.step + rule.reach, axis.in + rule.pad);
  };
  return std::max({reach(shape.height), reach(shape.width), shape.n * shape.height.in,
                   shape.n * shape.height.out, shape.height.in * shape.width.in * shape.c,
                   shape.height.out * shape.width.out * shape.c}) <= max_small_index;
}

}  // namespace

PoolPlan::PoolPlan(const PoolShape& pooling, Dtype type, bool channels_last)
    : shape(pooling),
      dtype(type),
      window_height(longest_window(shape, shape.height)),
      window_width(longest_window(shape, shape.width)) {
  if (!channels_last) {
    shape.n *= shape.c;
    shape.c = 1;
  }
  has_small_indices = indices_are_small(shape);
}

std::vector<Candidate> poolings(const Queue& queue, const PoolPlan& plan) {
  std::vector<Candidate> found;
  const auto offer = [&](const char* name, auto* method) {
    found.push_back(
        {name, 0, [=](const Operands& on) { method(queue, plan, on.inputs[0], on.output); }});
  };
  const auto offer_if = [&](auto* takes, const char* name, auto* method) {
    if (plan.has_small_indices && takes(plan)) {
      offer(name, method);
    }
  };
  offer_if(can_repeat, "repeated", pool_repeated);
  offer_if(can_halve, "halved", pool_halved);
  offer_if(is_global, "global", pool_global);
  offer_if(can_separate, "separable", pool_separable);
  offer("direct", pool_direct);
  return found;
}

}  // namespace opscope::cuda
