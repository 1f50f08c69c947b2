#include "engine/backends/cpu/onednn_api.h"

#include <dnnl_debug.h>
#include <fmt/format.h>

#include "engine/problem/conv_fields.h"

namespace opscope::onednn {
namespace {

using dnnl::algorithm;
using dnnl::prop_kind;

constexpr bool is_version_2 = DNNL_VERSION_MAJOR == 2;

/// `hint` is a backward pass's forward descriptor, or nothing.
template <class Primitive, class... Hint>
auto describer(const dnnl::engine& engine, dnnl::primitive_attr attributes, const Hint&... hint) {
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  return [=](const auto&... operation) -> Primitive::primitive_desc {
    constexpr bool allow_empty = true;
    if constexpr (is_version_2) {
      return {typename Primitive::desc(operation...), attributes, engine, hint..., allow_empty};
    } else {
      return {engine, operation..., hint..., attributes, allow_empty};
    }
  };
}

std::optional<dnnl::primitive_desc> first_accepted(dnnl::primitive_desc candidate,
                                                   const Accept& accept) {
  if (!candidate) {
    return std::nullopt;
  }
  while (!accept(candidate)) {
    if (!candidate.next_impl()) {
      return std::nullopt;
    }
  }
  return candidate;
}

dnnl::primitive_attr fused_relu() {
  dnnl::post_ops after;
#if DNNL_VERSION_MAJOR == 2
  after.append_eltwise(1, algorithm::eltwise_relu, 0, 0);
#else
  after.append_eltwise(algorithm::eltwise_relu, 0, 0);
#endif
  dnnl::primitive_attr attributes;
  attributes.set_post_ops(after);
  return attributes;
}

/// Stops the environment (ONEDNN_DEFAULT_FPMATH_MODE) from turning f32 into something narrower.
dnnl::primitive_attr strict(dnnl::primitive_attr attributes = {}) {
  attributes.set_fpmath_mode(dnnl::fpmath_mode::strict);
  return attributes;
}

}  // namespace

std::optional<dnnl::primitive_desc> convolution(const dnnl::engine& engine,
                                                const ConvRequest& request, const Accept& accept) {
  const auto& [shape, pass, x, w, y, fused_bias] = request;
  const auto describe = [&shape = shape](const auto& make, const auto&... leading) {
    const auto gaps = [](const ConvAxis& axis) { return axis.dilation - 1; };
    return make(leading..., per_axis(shape, &ConvAxis::stride), per_axis(shape, gaps),
                per_axis(shape, &ConvAxis::pad_begin), per_axis(shape, &ConvAxis::pad_end));
  };
  constexpr algorithm direct = algorithm::convolution_direct;
  const auto forward = describe(
      describer<dnnl::convolution_forward>(engine, fused_bias ? strict(fused_relu()) : strict()),
      pass == ConvPass::forward ? prop_kind::forward_inference : prop_kind::forward_training,
      direct, x, w, fused_bias.value_or(Desc()), y);
  if (pass == ConvPass::forward || !forward) {
    return first_accepted(forward, accept);
  }
  if (pass == ConvPass::backward_data) {
    const auto make = describer<dnnl::convolution_backward_data>(engine, strict(), forward);
    return first_accepted(describe(make, direct, x, w, y), accept);
  }
  const auto make = describer<dnnl::convolution_backward_weights>(engine, strict(), forward);
  return first_accepted(describe(make, direct, x, w, y), accept);
}

std::optional<dnnl::primitive_desc> add_in_place(const dnnl::engine& engine, const Desc& data,
                                                 const Desc& addend, const Accept& accept) {
  const auto make = describer<dnnl::binary>(engine, {});
  return first_accepted(make(algorithm::binary_add, data, addend, data), accept);
}

std::optional<dnnl::primitive_desc> relu_in_place(const dnnl::engine& engine, const Desc& data,
                                                  const Accept& accept) {
  const auto make = describer<dnnl::eltwise_forward>(engine, {});
#if DNNL_VERSION_MAJOR == 2
  const auto relu = make(prop_kind::forward_inference, algorithm::eltwise_relu, data, 0.0F, 0.0F);
#else
  const auto relu =
      make(prop_kind::forward_inference, algorithm::eltwise_relu, data, data, 0.0F, 0.0F);
#endif
  return first_accepted(relu, accept);
}

std::string version() {
  const dnnl::version_t* const version = dnnl::version();
  return fmt::format("{}.{}.{}", version->major, version->minor, version->patch);
}

std::string isa_name() {
  constexpr std::string_view prefix = "cpu_isa_";
  std::string_view name = dnnl_cpu_isa2str(dnnl_get_effective_cpu_isa());
  name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  return std::string(name);
}

}  // namespace opscope::onednn
