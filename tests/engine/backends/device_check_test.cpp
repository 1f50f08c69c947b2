// The check of tensors that stay on a GPU, with its kernels emulated.

#include <omp.h>

#include <cmath>
#include <cstring>

#include "engine/backends/cuda/gpu/gpu_tensor.h"
#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "engine/measure/budget.h"
#include "engine/ops/tensor_queries.h"
#include "tests/emulation/emulated_gpu.h"
#include "tests/emulation/fibers.h"
#include "tests/support/expect.h"
#include "tests/support/kernel_properties.h"
#include "tests/support/property.h"
#include "tests/support/scripted_device.h"

namespace opscope::test {
namespace {

class CheckOnDevice : public testing::TestWithParam<emulation::Order> {
 protected:
  Tensor to_gpu(const Tensor& tensor) const {
    GpuMemory memory = gpu->allocate(tensor.spec().bytes());
    store_tensor(*gpu, memory.get(), tensor, {});
    return tensor_on_gpu(*gpu, tensor.spec(), std::move(memory));
  }

  Tensors to_gpu(const Tensors& tensors) const {
    Tensors moved;
    for (const Tensor& tensor : tensors) {
      moved.push_back(tensor.spec().role == TensorRole::scalar ? tensor.clone() : to_gpu(tensor));
    }
    return moved;
  }

  /// The projection passes the right output, and finds any one element that is off.
  void assert_projection(const Problem& problem) const {
    RC_LOG() << problem.key();
    const Tensors inputs = make_inputs(problem, default_fill(), pick(0, 99));
    Tensor output = reference_output(problem, inputs);
    const auto project = [&] {
      return problem.op->project(problem, to_gpu(inputs), {}, to_gpu(output));
    };
    RC_ASSERT(project().applies && project().fault.empty());
    const std::int64_t index = pick(0, output.spec().size() - 1);
    output.set(index, output.at(index) + (size_of(output.spec().dtype) == 2 ? 300 : 1));
    RC_ASSERT(!project().fault.empty());
  }

  emulation::ScopedOrder order{GetParam()};
  std::shared_ptr<EmulatedGpu> gpu = std::make_shared<EmulatedGpu>();
  GpuDevice device = emulated_device(gpu);
};

INSTANTIATE_TEST_SUITE_P(, CheckOnDevice,
                         testing::Values(emulation::Order::forward, emulation::Order::reverse),
                         [](const auto& order) {
                           return order.index == 0 ? "Forward" : "Reverse";
                         });

TEST_P(CheckOnDevice, ExpectsWhatTheHostDoes) {
  for (const auto pick_key : {pick_small_convolution, pick_float_convolution, pick_matmul,
                              pick_pooling, pick_float_pooling}) {
    check_property(25, [&] { assert_the_hosts_expectations(device, pick_key()); });
  }
  check_property(5, [&] {
    assert_the_hosts_expectations(
        device,
        fmt::format("quantize_int8:n=1,c=1,h=1,w={},given_range={}", pick(1, 50'000), pick(0, 1)));
    // Long enough for a block to share each sum.
    assert_the_hosts_expectations(device, "conv_bwd_weights:n=2,c=2,h=19,w=20,k=3,r=2,s=2");
  });
}

TEST_P(CheckOnDevice, TheProjectionFindsOneWrongElement) {
  check_property(40, [&] {
    const std::string key = pick(0, 2) == 0 ? pick_matmul() : pick_float_convolution();
    RC_PRE(!key.starts_with("conv_bias_relu"));
    assert_projection(make_case(key).problem);
  });
  check_property(2, [&] {
    assert_projection(make_case("conv_fwd:n=300,c=2,h=3,w=3,k=2,r=2,s=2,dtype=s8").problem);
    assert_projection(make_case("conv_bwd_weights:n=2,c=20,h=17,w=17,k=15,r=2,s=1").problem);
  });
}

TEST_P(CheckOnDevice, GivesTheHostsVerdictsOnPlantedFaults) {
  const Problem problem = make_case("n=2,c=96,h=20,w=20,k=32,r=3,s=3,pad_h=1").problem;
  const Tensors inputs = make_inputs(problem, default_fill(), 1);
  const Tensor right = reference_output(problem, inputs);
  const auto verdict_on = [&](const Tensor& output) {
    const Verdict there = check_output(problem, to_gpu(inputs), {}, to_gpu(output));
    EXPECT_EQ(there.reason, check_output(problem, inputs, {}, output).reason);
    return there;
  };
  EXPECT_EQ(verdict_on(right).status, Status::ok);
  EXPECT_EQ(verdict_on(right).check.kind, "sampled+projected");
  EXPECT_EQ(verdict_on(Tensor(right.spec())).status, Status::wrong);
  Tensor unwritten = right.clone();
  unwritten.set(9001, NAN);
  unwritten.set(20'000, INFINITY);
  EXPECT_THAT(verdict_on(unwritten).reason, HasSubstr("2 of 23040 elements were never written"));
  EXPECT_THAT(verdict_on(unwritten).reason, HasSubstr(right.spec().element_name(9001)));
}

TEST_P(CheckOnDevice, FindsDifferencesAndTheLargestMagnitude) {
  check_property(30, [&] {
    const TensorSpec spec{.dtype = static_cast<Dtype>(pick(0, 7)), .dims = {pick(1, 20'000)}};
    const Tensor one = draw_on_host({Distribution::Kind::integers, 50}, 1, spec);
    Tensor other = one.clone();
    RC_ASSERT(!first_difference(to_gpu(one), to_gpu(other)).has_value());
    const std::int64_t index = pick(0, spec.size() - 1);
    other.set(pick(index, spec.size() - 1), 99);
    other.set(index, 100);
    RC_ASSERT(*first_difference(to_gpu(one), to_gpu(other)) == index);
    RC_ASSERT(largest_magnitude(to_gpu(other)) == 100);
  });
}

TEST_P(CheckOnDevice, LayoutsAreConvertedAsOnTheHost) {
  check_property(30, [&] {
    const TensorSpec spec{.dtype = pick_from<Dtype>({Dtype::s8, Dtype::f16, Dtype::f32}),
                          .dims = {pick(1, 3), pick(1, 70), pick(1, 9), pick(1, 9)}};
    const Tensor original = draw_on_host({}, 1, spec);
    const GpuMemory by_host = gpu->allocate(spec.bytes());
    const GpuMemory by_gpu = gpu->allocate(spec.bytes());
    store_tensor(*gpu, by_host.get(), original, order_for(spec, true));
    store_tensor(*gpu, by_gpu.get(), to_gpu(original), order_for(spec, true));
    RC_ASSERT(std::memcmp(by_host.get(), by_gpu.get(), spec.bytes()) == 0);
    RC_ASSERT(
        !first_difference(fetch_tensor(*gpu, spec, by_gpu.get(), order_for(spec, true)), original)
             .has_value());

    gpu->largest_allocation = 0;
    const Tensor without_room = fetch_tensor(*gpu, spec, by_gpu.get(), order_for(spec, true));
    gpu->largest_allocation = gibibyte;
    const bool is_on_host = without_room.device_data() == nullptr;
    RC_ASSERT(is_on_host && !first_difference(without_room, original).has_value());
  });
}

TEST_P(CheckOnDevice, ARunChecksEachKindOfOp) {
  const auto run =
      measure(device,
              select_cases({.shapes = {"n=2,c=8,h=6,w=6,k=8,r=3,s=3,dtype=s16,layout=nhwc",
                                       "avg_pool:n=2,c=5,h=9,w=9,r=2,s=2,layout=nhwc",
                                       "quantize_int8:n=1,c=2,h=3,w=50,given_range=1",
                                       "rowwise_encode:rows=3,cols=20,bitwidth=2,random=1"}},
                           device.info()),
              {.max_time_s = 0.001});
  ASSERT_EQ(run.results.size(), 4);
  for (const std::optional<Result>& result : run.results) {
    EXPECT_EQ(result->verdict.status, Status::ok) << result->verdict.reason;
  }
  EXPECT_LT(run.results[0]->metrics.at("error_vs_f32"), 0.01);
}

TEST(PlanningTheCheck, ItMovesToTheHostWhenTheDeviceHasNoRoomForIt) {
  const Problem problem = make_case("n=256,c=64,h=56,w=56,k=64,r=1,s=1").problem;
  const Footprint kernel{.device = problem.bytes()};
  const Preparation roomy = plan_preparation(problem, kernel, {4 * gibibyte, 4 * gibibyte});
  EXPECT_EQ(roomy.residence, Residence::device);
  EXPECT_LT(roomy.footprint.host, 100 * mebibyte);
  const Preparation tight = plan_preparation(problem, kernel, {4 * gibibyte, kernel.device});
  EXPECT_EQ(tight.residence, Residence::host);
  EXPECT_EQ(tight.footprint.device, 0);
}

TEST(HostThreads, AGpuDeviceKeepsToThoseThatItWasGiven) {
  const int before = omp_get_max_threads();
  {
    const GpuDevice device = emulated_device(std::make_shared<EmulatedGpu>(), {.threads = 7});
    EXPECT_EQ(omp_get_max_threads(), 7);
  }
  EXPECT_EQ(omp_get_max_threads(), before);
}

}  // namespace
}  // namespace opscope::test
