#pragma once

#include "engine/backends/cuda/gpu/gpu.h"
#include "engine/backends/kernel.h"
#include "engine/model/problem.h"
#include "kernels/cuda/common/candidate.h"
#include "kernels/transposition.h"

namespace opscope {

/// How a problem is computed on a GPU, by cuBLASLt, by cudnn-frontend or by our own kernels.
struct GpuRecipe {
  cuda::Candidates candidates;  ///< At least one, tuned or plain.
  /// The orders in which the first inputs are loaded, and the output is written.
  std::vector<Transposition> input_orders;
  Transposition output_order;
  std::vector<Warning> warnings;
  /// A launch updates this input in place, as the output. It is put back before each sample.
  std::optional<std::size_t> updated_input;
  /// Takes the kernel's arguments from inputs that are only read by the host. It may be empty.
  std::function<void(const Tensors& inputs, cuda::Operands& operands)> read_scalars;
};

/// `gpu` must outlive it.
std::unique_ptr<Kernel> make_gpu_kernel(Gpu& gpu, const Problem& problem, GpuRecipe recipe);

}  // namespace opscope
