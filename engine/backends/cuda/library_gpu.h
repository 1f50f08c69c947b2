#pragma once

#include "engine/backends/cuda/cudnn/cudnn_frontend_plans.h"
#include "engine/backends/cuda/cudnn/cudnn_planner.h"
#include "engine/backends/cuda/gemm_call.h"
#include "engine/backends/cuda/gpu/gpu.h"

namespace opscope {

/// A GPU with NVIDIA's libraries open on its stream.
class LibraryGpu : public virtual Gpu {
 public:
  virtual cudnn::Target target() const = 0;
  virtual void execute(const cudnn::Launch& launch) = 0;
  /// What cuBLASLt offers, best first.
  virtual std::vector<cuda::Candidate> plan_gemm(const GemmCall& call,
                                                 std::int64_t workspace_limit) = 0;
  /// For attention, a norm or their gradients. Throws Unsupported if there is none.
  virtual std::vector<cuda::Candidate> plan_with_frontend(const Problem& problem,
                                                          const DeviceOptions& options) {
    return cudnn::frontend_plans(problem, target(), options);
  }
};

}  // namespace opscope
