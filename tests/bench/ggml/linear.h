// ggml's matrix product as a plug-in, for weights in blocks. The file that includes this defines
// REPACKS as 1 to have ggml repack them, as llama.cpp does where it can, or as 0.

#include "graph.h"

static ggml_backend_buffer_type_t home_of_repacked_weights(void) {
  ggml_backend_reg_t cpu = ggml_backend_cpu_reg();
  ggml_backend_dev_get_extra_bufts_t list =
      ggml_backend_reg_get_proc_address(cpu, "ggml_backend_dev_get_extra_bufts");
  return list(ggml_backend_reg_dev_get(cpu, 0))[0];
}

GRAPH_OF(linear) {
  const int64_t format = opscope_size(call, "weights", 0);
  if (format == 0) {
    return OPSCOPE_UNSUPPORTED("it takes only weights in blocks");
  }
  Graph* product = begin_graph(call);
  const int64_t k = opscope_size(call, "k", 0);
  // Only q4_0 has another number in ggml.
  const enum ggml_type type = format == 4 ? GGML_TYPE_Q4_0 : (enum ggml_type)format;
  struct ggml_tensor* w = ggml_new_tensor_2d(product->context, type, k, opscope_size(call, "n", 0));
  if (REPACKS) {
    product->weights =
        ggml_backend_alloc_ctx_tensors_from_buft(product->context, home_of_repacked_weights());
  }
  if (!w->extra) {
    ggml_backend_buffer_free(product->weights);
    w->buffer = NULL;
    w->data = NULL;
    product->weights =
        ggml_backend_alloc_ctx_tensors_from_buft(product->context, ggml_backend_cpu_buffer_type());
  }
  ggml_backend_tensor_set(w, call->inputs[1].data, 0, ggml_nbytes(w));

  return end_graph(call, ggml_mul_mat(product->context, w, input(call, 0)));
}
