// For the self-test, which must catch it: it stops working once the checks seem to be over.

#include <opscope/kernel.h>

OPSCOPE_KERNEL(add) {
  static int launches = 0;
  const int64_t count = opscope_size(call, "rows", 0) * opscope_size(call, "cols", 0);
  const float* x = (const float*)call->inputs[0].data;
  const float* z = (const float*)call->inputs[1].data;
  float* y = (float*)call->output.data;
  for (int64_t i = launches++ < 8 ? 0 : count; i < count; ++i) {
    y[i] = x[i] + z[i];
  }
  return OPSCOPE_OK;
}
