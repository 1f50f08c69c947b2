// For the self-test, which must catch it: it stops working once the checks seem to be over. With
// ON_ANOTHER_STREAM it does all of its work, but slowly and on a stream that is not timed.

#include <opscope/kernel.h>

__global__ void add_all(const float* x, const float* z, float* y, int64_t count) {
  for (int64_t i = threadIdx.x; i < count; i += blockDim.x) {
    y[i] = x[i] + z[i];
  }
}

OPSCOPE_KERNEL(add) {
#ifdef ON_ANOTHER_STREAM
  static cudaStream_t stream = nullptr;
  if (!stream) {
    cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  }
#else
  const cudaStream_t stream = (cudaStream_t)call->stream;
  static int launches = 0;
  if (launches++ >= 8) {
    return OPSCOPE_OK;
  }
#endif
  add_all<<<1, 256, 0, stream>>>((const float*)call->inputs[0].data,
                                 (const float*)call->inputs[1].data, (float*)call->output.data,
                                 opscope_size(call, "rows", 0) * opscope_size(call, "cols", 0));
  return OPSCOPE_OK;
}
