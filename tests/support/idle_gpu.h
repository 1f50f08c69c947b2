#pragma once

#include <cstring>

#include "engine/backends/cuda/cuda_device.h"
#include "engine/base/units.h"
#include "engine/measure/measurement.h"
#include "tests/support/stand_in_gpu.h"

namespace opscope::test {

/// Plans as the stand-in does, but has no memory and carries nothing out: every tensor reads as
/// zeros, for which zeros are the right answer. What is left is the host's own work and the
/// transfers, at any size.
class IdleGpu : public LibraryGpu {
 public:
  static constexpr std::int64_t memory_bytes = 80 * gibibyte;

  explicit IdleGpu(std::int64_t& moved_bytes) : moved_bytes_(moved_bytes) {}

  cuda::Queue queue() const override { return {nullptr, 132}; }
  std::int64_t free_memory() const override { return memory_bytes; }
  std::int64_t cache_bytes() const override { return 50 * mebibyte; }
  GpuMemory allocate(std::int64_t /*bytes*/) override {
    return {nowhere_.data(), [](void*) {}};
  }
  void upload(void* /*target*/, const void* /*source*/, std::int64_t bytes) override {
    moved_bytes_ += bytes;
  }
  void download(void* target, const void* /*source*/, std::int64_t bytes) override {
    std::memset(target, 0, bytes);
    moved_bytes_ += bytes;
  }
  void copy(void* /*target*/, const void* /*source*/, std::int64_t /*bytes*/) override {}
  void set_bytes(void* /*target*/, std::uint8_t /*value*/, std::int64_t /*bytes*/) override {}
  GpuTime time(const std::function<void()>& /*enqueue*/, bool /*held*/) override { return {1000}; }
  void evict_cache() override {}
  std::optional<Clocks> clocks() override { return std::nullopt; }
  std::string fault() override { return ""; }

  cudnn::Target target() const override { return planner_->target(); }
  void execute(const cudnn::Launch& /*launch*/) override {}
  std::vector<cuda::Candidate> plan_gemm(const GemmCall& call,
                                         std::int64_t workspace_limit) override {
    return planner_->plan_gemm(call, workspace_limit);
  }

 private:
  alignas(256) std::array<std::byte, 256> nowhere_{};
  std::int64_t& moved_bytes_;
  std::unique_ptr<LibraryGpu> planner_ = make_stand_in_gpu();
};

/// A device on an IdleGpu.
class IdleDevice {
 public:
  struct Prepared {
    Verdict verdict;
    std::int64_t moved_bytes = 0;  ///< To and from the device.
  };

  Device& device() { return *device_; }

  /// All that a run does for a case before it samples it.
  Prepared prepare(const Case& one) {
    moved_bytes_ = 0;
    Measurement measurement(*device_, one, {}, {4 * gibibyte, IdleGpu::memory_bytes});
    if (measurement.active()) {
      measurement.prepare({});
    }
    return {measurement.result().verdict, moved_bytes_};
  }

 private:
  std::int64_t moved_bytes_ = 0;
  std::unique_ptr<Device> device_ =
      make_cuda_device(std::make_unique<IdleGpu>(moved_bytes_),
                       {.id = "cuda:0",
                        .name = "stand-in",
                        .implementations = cuda_implementations(),
                        .dtypes = {Dtype::f32, Dtype::tf32, Dtype::f16, Dtype::bf16, Dtype::s8,
                                   Dtype::u8, Dtype::s16, Dtype::s32},
                        .memory_bytes = IdleGpu::memory_bytes,
                        .nominal_flops = 1e12},
                       {});
};

}  // namespace opscope::test
