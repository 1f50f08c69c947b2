#pragma once

#include <cublasLt.h>

#include <memory>
#include <vector>

#include "engine/backends/cuda/gemm_call.h"
#include "engine/backends/cuda/gpu/gpu_kernel.h"

namespace opscope {

/// cuBLASLt's descriptors for a call. Making them needs no GPU.
struct GemmDescriptors {
  explicit GemmDescriptors(const GemmCall& call);

  std::shared_ptr<cublasLtMatmulDescOpaque_t> operation;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> a;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> b;
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> c;
};

/// Every setting that tells one algorithm from another, as "algo21_tile=15_stages=12_splitk=1_…".
std::string gemm_algorithm_name(const cublasLtMatmulAlgo_t& algorithm);

/// cuBLASLt on one stream of the current device. Its plans must not outlive it.
class Cublas {
 public:
  explicit Cublas(cudaStream_t stream);

  /// What its heuristics offer, best first; at most 64.
  std::vector<cuda::Candidate> plan(const GemmCall& call, std::int64_t workspace_limit) const;

 private:
  cudaStream_t stream_;
  std::shared_ptr<cublasLtContext> handle_;
};

}  // namespace opscope
