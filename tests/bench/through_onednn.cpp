// oneDNN called through the plug-in interface, for tests/bench/plug_ins.py: f32 matmuls without a
// batch, and 2-D channels-last convolutions without groups.

#define OPSCOPE_LAYOUTS "nhwc"
#include <opscope/kernel.h>

#include <dnnl.hpp>
#include <memory>

namespace {

using Memory = dnnl::memory;

struct PreparedPrimitive {
  dnnl::engine engine{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream{engine};
  dnnl::primitive primitive;
  std::unordered_map<int, Memory> arguments;
};

Memory::desc as_given(const opscope_tensor& tensor) {
  return {Memory::dims(tensor.shape, tensor.shape + tensor.ndim), Memory::data_type::f32,
          Memory::dims(tensor.strides, tensor.strides + tensor.ndim)};
}

template <class Primitive, class... Options>
int prepare_primitive(opscope_call* call, const auto& leading, const Options&... options) {
  auto own = std::make_unique<PreparedPrimitive>();
  const opscope_tensor& weights = call->inputs[1];
  const Memory::desc any(Memory::dims(weights.shape, weights.shape + weights.ndim),
                         Memory::data_type::f32, Memory::format_tag::any);
  const auto describe = [&](const auto&... first) -> typename Primitive::primitive_desc {
#if DNNL_VERSION_MAJOR == 2
    return {typename Primitive::desc(first..., as_given(call->inputs[0]), any,
                                     as_given(call->output), options...),
            own->engine};
#else
    return {own->engine, first..., as_given(call->inputs[0]), any, as_given(call->output),
            options...};
#endif
  };
  const auto chosen = std::apply(describe, leading);
  own->primitive = Primitive(chosen);
  own->arguments = {{DNNL_ARG_SRC, {chosen.src_desc(), own->engine, nullptr}},
                    {DNNL_ARG_WEIGHTS, {chosen.weights_desc(), own->engine}},
                    {DNNL_ARG_DST, {chosen.dst_desc(), own->engine, nullptr}}};
  Memory given(as_given(weights), own->engine, weights.data);
  Memory& packed = own->arguments[DNNL_ARG_WEIGHTS];
  dnnl::reorder(given, packed).execute(own->stream, given, packed);
  call->state = own.release();
  return OPSCOPE_OK;
}

int launch_primitive(opscope_call* call) {
  auto& own = *static_cast<PreparedPrimitive*>(call->state);
  own.arguments[DNNL_ARG_SRC].set_data_handle(call->inputs[0].data);
  own.arguments[DNNL_ARG_DST].set_data_handle(call->output.data);
  own.primitive.execute(own.stream, own.arguments);
  own.stream.wait();
  return OPSCOPE_OK;
}

int release_primitive(opscope_call* call) {
  const std::unique_ptr<PreparedPrimitive> own(static_cast<PreparedPrimitive*>(call->state));
  return OPSCOPE_OK;
}

}  // namespace

OPSCOPE_PREPARE(matmul) {
  return prepare_primitive<dnnl::matmul>(call, std::tuple());
}
OPSCOPE_KERNEL(matmul) {
  return launch_primitive(call);
}
OPSCOPE_RELEASE(matmul) {
  return release_primitive(call);
}

OPSCOPE_PREPARE(conv_fwd) {
  const auto both = [&](const std::string& field) {
    return Memory::dims{opscope_size(call, (field + "_h").c_str(), 0),
                        opscope_size(call, (field + "_w").c_str(), 0)};
  };
  return prepare_primitive<dnnl::convolution_forward>(
      call, std::tuple(dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct),
      both("stride"), both("pad"), both("pad_end"));
}
OPSCOPE_KERNEL(conv_fwd) {
  return launch_primitive(call);
}
OPSCOPE_RELEASE(conv_fwd) {
  return release_primitive(call);
}
