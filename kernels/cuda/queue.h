#pragma once

struct CUstream_st;

// Our CUDA kernels. Their headers are plain C++; pointers are to device memory, aligned to 16
// bytes; calls return once the work is queued, and leave any error for cudaGetLastError.
namespace opscope::cuda {

struct Queue {
  CUstream_st* stream = nullptr;
  int multiprocessors = 1;
};

}  // namespace opscope::cuda
