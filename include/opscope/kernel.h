/* The interface between opscope and a kernel in C, C++ or CUDA. It needs no other header and no
 * library. `opscope kernel new OP FILE` writes an example, and docs/kernels.md is the manual.
 *
 *     OPSCOPE_KERNEL(matmul) {
 *       const float* a = (const float*)call->inputs[0].data;
 *       ...
 *       return OPSCOPE_OK;
 *     }
 *
 * A kernel that was built against any version of this file runs in every later opscope. Later
 * versions only add members at the end of opscope_call.
 */
#ifndef OPSCOPE_KERNEL_H
#define OPSCOPE_KERNEL_H

#include <stdint.h>
#include <string.h>

#define OPSCOPE_KERNEL_VERSION 2

/* It is laid out as DLPack's DLTensor, so a pointer to one may be cast to the other. */
typedef struct opscope_tensor {
  void* data;          /* Aligned to 64 bytes. */
  int32_t device_type; /* 1 for the host, 2 for a CUDA device. */
  int32_t device_id;
  int32_t ndim;
  uint8_t dtype_code; /* 0 for signed, 1 for unsigned, 2 for float, 4 for bfloat. */
  uint8_t dtype_bits;
  uint16_t dtype_lanes;   /* Always 1. */
  const int64_t* shape;   /* In the order N, C, H, W, whatever the layout. */
  const int64_t* strides; /* In elements. */
  uint64_t byte_offset;   /* Always 0. */
} opscope_tensor;

/* One of the problem's sizes, such as "stride_h". */
typedef struct opscope_field {
  const char* name;
  int64_t value;
} opscope_field;

/* One problem. Its three steps get the same one, and may change only the members marked "yours".
 *
 * Several problems are prepared at a time and take turns, and each may be released and prepared
 * again. So keep what belongs to one problem in `state`, and not in a static variable. Steps never
 * run at the same time. Read each tensor's `data` anew in each launch, since it may have moved. */
typedef struct opscope_call {
  int32_t version; /* That of the running opscope. */
  int32_t threads; /* The most CPU threads that may work at once. 0 on a GPU. */
  /* Of the first input: "f32", "tf32", "f16", "bf16", "f8", "s8", "u8", "s16" or "s32". */
  const char* dtype;
  const char* layout;           /* "nchw" or "nhwc". Filters are always dense in K, C, R, S. */
  const opscope_tensor* inputs; /* Read-only. Their values change from launch to launch. */
  const opscope_field* fields;
  int32_t input_count;
  int32_t field_count;
  opscope_tensor output; /* Each launch must write all of it. */
  void* stream;          /* On a GPU, the cudaStream_t on which all work must be queued. */

  void* state;      /* Yours: whatever the prepare step leaves for the other two. */
  int32_t winograd; /* Yours: a prepare step sets it to 1 for Winograd's or an FFT's tolerance. */
  int32_t line;     /* Yours, like the next two, through the macros below. */
  const char* file;
  const char* message;

  /* Since version 2. For an op with several outputs: all of them, `output` being the first. */
  const opscope_tensor* outputs;
  int32_t output_count;
} opscope_call;

/* What a step returns. `why` must outlive the step, as a string literal does. */
#define OPSCOPE_OK 0
#define OPSCOPE_UNSUPPORTED(why) opscope_end(call, 1, (why), __FILE__, __LINE__)
#define OPSCOPE_FAIL(why) opscope_end(call, 2, (why), __FILE__, __LINE__)

/* The three steps. Each is followed by a function's body, in which `call` is the problem. */

/* Computes the output. This is what is timed. */
#define OPSCOPE_KERNEL(op)                               \
  OPSCOPE_CONSTANT int32_t opscope_line_##op = __LINE__; \
  OPSCOPE_STEP(opscope_launch_##op)
/* Optional and untimed. It is the place to allocate, and to pack weights, which then stay as they
 * are. The `data` of all other tensors is null here. */
#define OPSCOPE_PREPARE(op) OPSCOPE_STEP(opscope_prepare_##op)
/* Optional. It follows each prepare step that succeeded. */
#define OPSCOPE_RELEASE(op) OPSCOPE_STEP(opscope_release_##op)

/* The field of that name, or `otherwise` if the problem has none. */
static inline int64_t opscope_size(const opscope_call* call, const char* name, int64_t otherwise) {
  int32_t i;
  for (i = 0; i < call->field_count; ++i) {
    if (strcmp(call->fields[i].name, name) == 0) {
      return call->fields[i].value;
    }
  }
  return otherwise;
}

/* A norm's epsilon. The field "eps" has it in units of 1e-18. */
static inline double opscope_eps(const opscope_call* call) {
  return (double)opscope_size(call, "eps", INT64_C(10000000000000)) / 1e18;
}

/* Before including this file, a kernel may define:
 *   OPSCOPE_FOR_CUDA  if it runs on a GPU, and is not compiled by nvcc;
 *   OPSCOPE_LAYOUTS   as the layouts that it takes, its favourite first, such as "nhwc,nchw";
 *   OPSCOPE_DTYPES    as the dtypes that it takes, such as "f32,bf16".
 * Without the last two it gets NCHW, and f32 or, for an op without f32, the op's first dtype. */

/* The rest is how opscope finds all that. */

static inline int opscope_end(opscope_call* call, int status, const char* why, const char* file,
                              int32_t line) {
  call->message = why;
  call->file = file;
  call->line = line;
  return status;
}

#ifdef __cplusplus
#define OPSCOPE_EXPORT extern "C" __attribute__((visibility("default")))
#else
#define OPSCOPE_EXPORT __attribute__((visibility("default")))
#endif
#define OPSCOPE_CONSTANT OPSCOPE_EXPORT __attribute__((weak)) const
#define OPSCOPE_STEP(name) OPSCOPE_EXPORT int name(__attribute__((unused)) opscope_call* call)

#ifndef OPSCOPE_IS_CALLER
OPSCOPE_CONSTANT int32_t opscope_version_built = OPSCOPE_KERNEL_VERSION;
#if defined(__CUDACC__) || defined(OPSCOPE_FOR_CUDA)
OPSCOPE_CONSTANT int32_t opscope_for_cuda = 1;
#endif
#ifdef OPSCOPE_LAYOUTS
OPSCOPE_CONSTANT char opscope_layouts[] = OPSCOPE_LAYOUTS;
#endif
#ifdef OPSCOPE_DTYPES
OPSCOPE_CONSTANT char opscope_dtypes[] = OPSCOPE_DTYPES;
#endif
#endif

#endif
