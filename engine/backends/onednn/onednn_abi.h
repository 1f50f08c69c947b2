#pragma once

#include <cstddef>
#include <cstdint>

// The part of oneDNN's C interface that we call, so that one build can load version 2 or 3. The
// names are oneDNN's without `dnnl_`. What differs between the two is in `v2` and `v3`.
namespace opscope::onednn::abi {

template <class Signature>
struct Function {
  const char* name;
};

using Status = int;
using Object = void*;    ///< Any of oneDNN's handles.
using In = const void*;  ///< A handle or descriptor that is only read.
using Sizes = const std::int64_t*;

struct Version {
  int major;
  int minor;
  int patch;
  const char* hash;
  unsigned cpu_runtime;
  unsigned gpu_runtime;
};

struct ExecArg {
  int arg;
  Object memory;
};

constexpr Status success = 0;
constexpr Status out_of_memory = 1;
constexpr Status invalid_arguments = 2;
constexpr Status unimplemented = 3;
constexpr Status iterator_ends = 4;  ///< Version 3 calls it `last_impl_reached`.

constexpr int f16 = 1;
constexpr int bf16 = 2;
constexpr int f32 = 3;
constexpr int s32 = 4;
constexpr int s8 = 5;

constexpr int cpu = 1;
constexpr unsigned stream_default_flags = 1;
constexpr unsigned runtime_omp = 2;
constexpr std::intptr_t memory_allocate = -1;
constexpr int scratchpad_mode_user = 1;
constexpr int fpmath_mode_strict = 0;

constexpr int forward_training = 64;
constexpr int forward_inference = 96;
constexpr int convolution_direct = 1;
constexpr int pooling_max = 0x1ff;
constexpr int pooling_avg_include_padding = 0x2ff;
constexpr int pooling_avg_exclude_padding = 0x3ff;
constexpr int binary_add = 0x1fff0;
constexpr int binary_mul = 0x1fff1;
constexpr unsigned use_global_stats = 0x1;

constexpr int query_impl_info_str = 8;
constexpr int query_scratchpad_md = 136;
constexpr int query_exec_arg_md = 255;

// Each has the bits of those that it includes.
constexpr int cpu_isa_sse41 = 0x1;
constexpr int cpu_isa_avx2 = 0x7;
constexpr int cpu_isa_avx512_core = 0x27;

constexpr int arg_src = 1;
constexpr int arg_src_1 = 2;
constexpr int arg_dst = 17;
constexpr int arg_weights = 33;
constexpr int arg_bias = 41;
constexpr int arg_mean = 49;
constexpr int arg_variance = 50;
constexpr int arg_scale = 51;
constexpr int arg_shift = 52;
constexpr int arg_scratchpad = 80;
constexpr int arg_diff_src = 129;
constexpr int arg_diff_dst = 145;
constexpr int arg_diff_weights = 161;

#define OPSCOPE_DNNL(name, ...)          \
  constexpr Function<__VA_ARGS__> name { \
    "dnnl_" #name                        \
  }

OPSCOPE_DNNL(version, const Version*());
OPSCOPE_DNNL(runtime2str, const char*(unsigned runtime));
OPSCOPE_DNNL(fmt_tag2str, const char*(int tag));
OPSCOPE_DNNL(cpu_isa2str, const char*(int isa));
OPSCOPE_DNNL(set_max_cpu_isa, Status(int isa));
OPSCOPE_DNNL(get_effective_cpu_isa, int());
OPSCOPE_DNNL(set_primitive_cache_capacity, Status(int capacity));
OPSCOPE_DNNL(engine_create, Status(Object*, int kind, std::size_t index));
OPSCOPE_DNNL(engine_destroy, Status(Object));
OPSCOPE_DNNL(stream_create, Status(Object*, Object engine, unsigned flags));
OPSCOPE_DNNL(stream_wait, Status(Object));
OPSCOPE_DNNL(stream_destroy, Status(Object));
OPSCOPE_DNNL(memory_desc_equal, int(In, In));
OPSCOPE_DNNL(memory_desc_get_size, std::size_t(In));
OPSCOPE_DNNL(memory_create, Status(Object*, In desc, Object engine, void* data));
OPSCOPE_DNNL(memory_get_data_handle, Status(In, void** data));
OPSCOPE_DNNL(memory_destroy, Status(Object));
OPSCOPE_DNNL(post_ops_create, Status(Object*));
OPSCOPE_DNNL(post_ops_destroy, Status(Object));
OPSCOPE_DNNL(primitive_attr_create, Status(Object*));
OPSCOPE_DNNL(primitive_attr_set_scratchpad_mode, Status(Object, int mode));
OPSCOPE_DNNL(primitive_attr_set_fpmath_mode, Status(Object, int mode));
OPSCOPE_DNNL(primitive_attr_set_post_ops, Status(Object, In post_ops));
OPSCOPE_DNNL(primitive_attr_destroy, Status(Object));
OPSCOPE_DNNL(reorder_primitive_desc_create,
             Status(Object*, In from, Object from_engine, In to, Object to_engine, In attributes));
OPSCOPE_DNNL(primitive_desc_query, Status(In, int what, int index, void* result));
OPSCOPE_DNNL(primitive_desc_query_md, In(In, int what, int index));
OPSCOPE_DNNL(primitive_desc_destroy, Status(Object));
OPSCOPE_DNNL(primitive_create, Status(Object*, In primitive_desc));
using Execute = Status(In primitive, Object stream, int count, const ExecArg* arguments);
OPSCOPE_DNNL(primitive_execute, Execute);
OPSCOPE_DNNL(primitive_destroy, Status(Object));

namespace v2 {

constexpr int eltwise_relu = 0x1f;
constexpr int eltwise_gelu_tanh = 0xcf;
constexpr int eltwise_swish = 0xdf;
constexpr int eltwise_gelu_erf = 0x30;
constexpr int eltwise_logistic = 0xaf;
constexpr int eltwise_clip = 0xff;
constexpr unsigned use_scale_and_shift = 0x18;

// The caller has the memory of descriptors. In 2.6 these need 696 bytes and at most 5976.
constexpr std::size_t memory_desc_room = 2048;
constexpr std::size_t op_desc_room = 16384;

OPSCOPE_DNNL(memory_desc_init_by_tag, Status(void*, int rank, Sizes dims, int type, int tag));
OPSCOPE_DNNL(post_ops_append_eltwise,
             Status(Object, float scale, int algorithm, float alpha, float beta));
OPSCOPE_DNNL(dilated_convolution_forward_desc_init,
             Status(void*, int prop, int algorithm, In x, In w, In bias, In y, Sizes strides,
                    Sizes gaps, Sizes pad_begin, Sizes pad_end));
OPSCOPE_DNNL(dilated_convolution_backward_data_desc_init,
             Status(void*, int algorithm, In x, In w, In y, Sizes strides, Sizes gaps,
                    Sizes pad_begin, Sizes pad_end));
OPSCOPE_DNNL(dilated_convolution_backward_weights_desc_init,
             Status(void*, int algorithm, In x, In w, In bias, In y, Sizes strides, Sizes gaps,
                    Sizes pad_begin, Sizes pad_end));
OPSCOPE_DNNL(matmul_desc_init, Status(void*, In a, In b, In bias, In c));
OPSCOPE_DNNL(pooling_v2_forward_desc_init,
             Status(void*, int prop, int algorithm, In x, In y, Sizes strides, Sizes window,
                    Sizes gaps, Sizes pad_begin, Sizes pad_end));
OPSCOPE_DNNL(binary_desc_init, Status(void*, int algorithm, In a, In b, In result));
OPSCOPE_DNNL(eltwise_forward_desc_init,
             Status(void*, int prop, int algorithm, In data, float alpha, float beta));
OPSCOPE_DNNL(softmax_forward_desc_init, Status(void*, int prop, In data, int axis));
OPSCOPE_DNNL(layer_normalization_forward_desc_init,
             Status(void*, int prop, In data, In statistics, float epsilon, unsigned flags));
OPSCOPE_DNNL(batch_normalization_forward_desc_init,
             Status(void*, int prop, In data, float epsilon, unsigned flags));
OPSCOPE_DNNL(primitive_desc_iterator_create,
             Status(Object*, In operation, In attributes, Object engine, In hint));
OPSCOPE_DNNL(primitive_desc_iterator_next, Status(Object));
OPSCOPE_DNNL(primitive_desc_iterator_fetch, Object(In));
OPSCOPE_DNNL(primitive_desc_iterator_destroy, Status(Object));

}  // namespace v2

namespace v3 {

constexpr int eltwise_relu = 0x20;
constexpr int eltwise_gelu_tanh = 0x2b;
constexpr int eltwise_swish = 0x2c;
constexpr int eltwise_gelu_erf = 0x31;
constexpr int eltwise_logistic = 0x29;
constexpr int eltwise_clip = 0x2e;
constexpr int softmax_accurate = 0x30000;
constexpr unsigned use_scale_and_shift = 0x6;

OPSCOPE_DNNL(memory_desc_create_with_tag, Status(Object*, int rank, Sizes dims, int type, int tag));
OPSCOPE_DNNL(memory_desc_destroy, Status(Object));
OPSCOPE_DNNL(post_ops_append_eltwise, Status(Object, int algorithm, float alpha, float beta));
OPSCOPE_DNNL(convolution_forward_primitive_desc_create,
             Status(Object*, Object engine, int prop, int algorithm, In x, In w, In bias, In y,
                    Sizes strides, Sizes gaps, Sizes pad_begin, Sizes pad_end, In attributes));
OPSCOPE_DNNL(convolution_backward_data_primitive_desc_create,
             Status(Object*, Object engine, int algorithm, In x, In w, In y, Sizes strides,
                    Sizes gaps, Sizes pad_begin, Sizes pad_end, In hint, In attributes));
OPSCOPE_DNNL(convolution_backward_weights_primitive_desc_create,
             Status(Object*, Object engine, int algorithm, In x, In w, In bias, In y, Sizes strides,
                    Sizes gaps, Sizes pad_begin, Sizes pad_end, In hint, In attributes));
OPSCOPE_DNNL(matmul_primitive_desc_create,
             Status(Object*, Object engine, In a, In b, In bias, In c, In attributes));
OPSCOPE_DNNL(pooling_forward_primitive_desc_create,
             Status(Object*, Object engine, int prop, int algorithm, In x, In y, Sizes strides,
                    Sizes window, Sizes gaps, Sizes pad_begin, Sizes pad_end, In attributes));
OPSCOPE_DNNL(binary_primitive_desc_create,
             Status(Object*, Object engine, int algorithm, In a, In b, In result, In attributes));
OPSCOPE_DNNL(eltwise_forward_primitive_desc_create,
             Status(Object*, Object engine, int prop, int algorithm, In x, In y, float alpha,
                    float beta, In attributes));
OPSCOPE_DNNL(softmax_forward_primitive_desc_create,
             Status(Object*, Object engine, int prop, int algorithm, In x, In y, int axis,
                    In attributes));
OPSCOPE_DNNL(layer_normalization_forward_primitive_desc_create,
             Status(Object*, Object engine, int prop, In x, In y, In statistics, float epsilon,
                    unsigned flags, In attributes));
OPSCOPE_DNNL(batch_normalization_forward_primitive_desc_create,
             Status(Object*, Object engine, int prop, In x, In y, float epsilon, unsigned flags,
                    In attributes));
OPSCOPE_DNNL(primitive_desc_next_impl, Status(Object));

}  // namespace v3

#undef OPSCOPE_DNNL

}  // namespace opscope::onednn::abi
