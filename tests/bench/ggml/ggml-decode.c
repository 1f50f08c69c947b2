// ggml for the layers of a decode step, as llama.cpp uses it. Its rope takes no table of angles.

#include <math.h>

#define REPACKS 1
#include "linear.h"

GRAPH_OF(attention) {
  if (opscope_size(call, "q_len", 0) != 1) {
    return OPSCOPE_UNSUPPORTED("it takes only one query");
  }
  const float scale = 1 / sqrtf((float)opscope_size(call, "head_dim", 0));
  struct ggml_context* context = begin_graph(call)->context;
  return end_graph(call, ggml_flash_attn_ext(context, input(call, 0), input(call, 1),
                                             input(call, 2), NULL, scale, 0, 0));
}

GRAPH_OF(rms_norm) {
  struct ggml_context* context = begin_graph(call)->context;
  struct ggml_tensor* normal = ggml_rms_norm(context, input(call, 0), (float)opscope_eps(call));
  return end_graph(call, ggml_mul(context, normal, input(call, 1)));
}

GRAPH_OF(swiglu) {
  struct ggml_context* context = begin_graph(call)->context;
  return end_graph(call, ggml_swiglu_split(context, input(call, 0), input(call, 1)));
}

GRAPH_OF(add) {
  struct ggml_context* context = begin_graph(call)->context;
  return end_graph(call, ggml_add(context, input(call, 0), input(call, 1)));
}
