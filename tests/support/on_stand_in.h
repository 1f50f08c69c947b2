#pragma once

#include <gtest/gtest.h>

#include "engine/backends/cuda/cuda_device.h"
#include "engine/base/units.h"
#include "tests/support/stand_in_gpu.h"

namespace opscope::test {

/// Tests of the CUDA back end, on the stand-in for a GPU.
class OnStandIn : public testing::Test {
 protected:
  void SetUp() override {
    if (!target.properties) {
      GTEST_SKIP() << "planning without a device needs cuDNN 9.8 or later";
    }
  }

  std::unique_ptr<Device> open(const DeviceOptions& options = {}) const {
    return make_cuda_device(make_stand_in_gpu(), info, options);
  }

  cudnn::Target target = make_stand_in_gpu()->target();
  DeviceInfo info{.id = "cuda:0",
                  .name = "stand-in",
                  .implementations = cuda_implementations(),
                  .dtypes = {Dtype::f32, Dtype::tf32, Dtype::f16, Dtype::bf16, Dtype::s8, Dtype::u8,
                             Dtype::s16, Dtype::s32, Dtype::f8},
                  .memory_bytes = gibibyte,
                  .nominal_flops = 1e9};
};

}  // namespace opscope::test
