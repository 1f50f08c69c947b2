#pragma once

struct CUstream_st;

// Our CUDA kernels. Their headers are plain C++; pointers are to device memory, aligned to 16
// bytes; calls return once the work is queued, and leave any error for cudaGetLastError.
namespace opscope::cuda {

struct Queue {
  CUstream_st* stream = nullptr;
  int multiprocessors = 1;
  int capability = 90;  ///< The compute capability, times ten.
};

/// The shared memory that a block may have on every GPU of at least this capability.
constexpr int most_shared_bytes(int capability) {
  return (capability >= 80 ? 99 : 64) * 1024;
}

}  // namespace opscope::cuda
