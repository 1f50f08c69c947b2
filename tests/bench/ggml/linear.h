// ggml's matrix product as a plug-in, for weights in blocks. The file that includes this defines
// REPACKS as 1 to have ggml repack them, as llama.cpp does where it can, or as 0.

#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <opscope/kernel.h>
#include <stdlib.h>

typedef struct {
  struct ggml_context* context;
  ggml_backend_buffer_t weights;
  struct ggml_tensor* x;
  struct ggml_tensor* y;
  struct ggml_cgraph* graph;
  struct ggml_cplan plan;
} Product;

static ggml_backend_buffer_type_t home_of_repacked_weights(void) {
  ggml_backend_reg_t cpu = ggml_backend_cpu_reg();
  ggml_backend_dev_get_extra_bufts_t list =
      ggml_backend_reg_get_proc_address(cpu, "ggml_backend_dev_get_extra_bufts");
  return list(ggml_backend_reg_dev_get(cpu, 0))[0];
}

static void release(Product* product) {
  free(product->plan.work_data);
  ggml_backend_buffer_free(product->weights);
  ggml_free(product->context);
  free(product);
}

OPSCOPE_PREPARE(linear) {
  const int64_t format = opscope_size(call, "weights", 0);
  if (format == 0) {
    return OPSCOPE_UNSUPPORTED("it takes only weights in blocks");
  }
  ggml_cpu_init();
  Product* product = calloc(1, sizeof(Product));
  const size_t room = 8 * ggml_tensor_overhead() + ggml_graph_overhead();
  product->context = ggml_init((struct ggml_init_params){.mem_size = room, .no_alloc = true});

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

  product->x = ggml_new_tensor_2d(product->context, GGML_TYPE_F32, k, opscope_size(call, "m", 0));
  product->y = ggml_mul_mat(product->context, w, product->x);
  product->graph = ggml_new_graph(product->context);
  ggml_build_forward_expand(product->graph, product->y);
  product->plan = ggml_graph_plan(product->graph, call->threads, NULL);
  product->plan.work_data = aligned_alloc(64, GGML_PAD(product->plan.work_size, 64));
  call->state = product;
  return OPSCOPE_OK;
}

OPSCOPE_KERNEL(linear) {
  Product* product = call->state;
  product->x->data = call->inputs[0].data;
  product->y->data = call->output.data;
  return ggml_graph_compute(product->graph, &product->plan) == GGML_STATUS_SUCCESS
             ? OPSCOPE_OK
             : OPSCOPE_FAIL("ggml could not compute the graph");
}

OPSCOPE_RELEASE(linear) {
  release(call->state);
  return OPSCOPE_OK;
}
