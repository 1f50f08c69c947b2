// A small graph of ggml's as the state of a plug-in's problem.

#include <ggml-alloc.h>
#include <ggml-backend.h>
#include <ggml-cpu.h>
#include <opscope/kernel.h>
#include <stdlib.h>

typedef struct {
  struct ggml_context* context;
  ggml_backend_buffer_t weights;
  struct ggml_tensor* inputs[3];  // Null where the graph has a copy of its own.
  struct ggml_cgraph* nodes;
  struct ggml_cplan plan;
} Graph;

static Graph* begin_graph(opscope_call* call) {
  ggml_cpu_init();
  Graph* graph = calloc(1, sizeof(Graph));
  const size_t room = 8 * ggml_tensor_overhead() + ggml_graph_overhead();
  graph->context = ggml_init((struct ggml_init_params){.mem_size = room, .no_alloc = true});
  call->state = graph;
  return graph;
}

// ggml counts axes from the last one.
static struct ggml_tensor* input(opscope_call* call, int number) {
  Graph* graph = call->state;
  const opscope_tensor* given = call->inputs + number;
  int64_t sizes[GGML_MAX_DIMS];
  for (int axis = 0; axis < given->ndim; ++axis) {
    sizes[axis] = given->shape[given->ndim - 1 - axis];
  }
  return graph->inputs[number] = ggml_new_tensor(graph->context, GGML_TYPE_F32, given->ndim, sizes);
}

static int end_graph(opscope_call* call, struct ggml_tensor* y) {
  Graph* graph = call->state;
  graph->nodes = ggml_new_graph(graph->context);
  ggml_build_forward_expand(graph->nodes, y);
  graph->plan = ggml_graph_plan(graph->nodes, call->threads, NULL);
  graph->plan.work_data = aligned_alloc(64, GGML_PAD(graph->plan.work_size, 64));
  return OPSCOPE_OK;
}

static int compute(opscope_call* call) {
  Graph* graph = call->state;
  for (int i = 0; i < call->input_count; ++i) {
    if (graph->inputs[i]) {
      graph->inputs[i]->data = call->inputs[i].data;
    }
  }
  // What a node hands to the next one lies in the output too.
  for (int i = 0; i < ggml_graph_n_nodes(graph->nodes); ++i) {
    ggml_graph_node(graph->nodes, i)->data = call->output.data;
  }
  return ggml_graph_compute(graph->nodes, &graph->plan) == GGML_STATUS_SUCCESS
             ? OPSCOPE_OK
             : OPSCOPE_FAIL("ggml could not compute the graph");
}

static int release(opscope_call* call) {
  Graph* graph = call->state;
  free(graph->plan.work_data);
  ggml_backend_buffer_free(graph->weights);
  ggml_free(graph->context);
  free(graph);
  return OPSCOPE_OK;
}

// Followed by the body of the op's prepare step.
#define GRAPH_OF(op)      \
  OPSCOPE_KERNEL(op) {    \
    return compute(call); \
  }                       \
  OPSCOPE_RELEASE(op) {   \
    return release(call); \
  }                       \
  OPSCOPE_PREPARE(op)
