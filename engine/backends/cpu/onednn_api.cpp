#include "engine/backends/cpu/onednn_api.h"

#include <dnnl_debug.h>
#include <fmt/format.h>

#include <array>

#include "engine/problem/conv_fields.h"

namespace opscope::onednn {
namespace {

using dnnl::algorithm;
using dnnl::prop_kind;

constexpr bool is_version_2 = DNNL_VERSION_MAJOR == 2;

/// A function that takes an operation's arguments and gives the first implementation that `accept`
/// takes. `hint` is a backward pass's forward descriptor, or nothing.
template <class Primitive, class... Hint>
auto finder(const dnnl::engine& engine, dnnl::primitive_attr attributes, const Accept& accept,
            const Hint&... hint) {
  using Found = std::optional<typename Primitive::primitive_desc>;
  attributes.set_scratchpad_mode(dnnl::scratchpad_mode::user);
  const auto first_accepted = [accept](Primitive::primitive_desc candidate) -> Found {
    while (!accept(candidate)) {
      if (!candidate.next_impl()) {
        return std::nullopt;
      }
    }
    return candidate;
  };
  return [=](const auto&... operation) -> Found {
    try {
      if constexpr (is_version_2) {
        const typename Primitive::desc desc(operation...);  // `next_impl` reads it.
        return first_accepted({desc, attributes, engine, hint...});
      } else {
        return first_accepted({engine, operation..., hint..., attributes});
      }
    } catch (const dnnl::error& error) {
      // A combination of types that oneDNN has never heard of is "invalid" to it.
      if (error.status == dnnl_unimplemented || error.status == dnnl_invalid_arguments) {
        return std::nullopt;
      }
      throw;
    }
  };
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
  if (pass == ConvPass::forward) {
    const auto find = finder<dnnl::convolution_forward>(
        engine, fused_bias ? strict(fused_relu()) : strict(), accept);
    return describe(find, prop_kind::forward_inference, direct, x, w, fused_bias.value_or(Desc()),
                    y);
  }
  const auto any = [](const dnnl::primitive_desc&) { return true; };
  const auto forward = describe(finder<dnnl::convolution_forward>(engine, strict(), any),
                                prop_kind::forward_training, direct, x, w, y);
  if (!forward) {
    return std::nullopt;
  }
  if (pass == ConvPass::backward_data) {
    return describe(finder<dnnl::convolution_backward_data>(engine, strict(), accept, *forward),
                    direct, x, w, y);
  }
  return describe(finder<dnnl::convolution_backward_weights>(engine, strict(), accept, *forward),
                  direct, x, w, y);
}

std::optional<dnnl::primitive_desc> matmul(const dnnl::engine& engine, const Desc& a, const Desc& b,
                                           const Desc& c, const Accept& accept) {
  return finder<dnnl::matmul>(engine, strict(), accept)(a, b, c);
}

std::optional<dnnl::primitive_desc> pooling(const dnnl::engine& engine, const PoolShape& pool,
                                            const Desc& x, const Desc& y, const Accept& accept) {
  const auto both = [&](const auto& get) {
    return dnnl::memory::dims{std::invoke(get, pool.height), std::invoke(get, pool.width)};
  };
  const auto trailing = [](const PoolAxis& axis) {
    return std::max(axis.pad, (axis.out - 1) * axis.stride + axis.size - axis.in - axis.pad);
  };
  const algorithm average = pool.count_include_pad ? algorithm::pooling_avg_include_padding
                                                   : algorithm::pooling_avg_exclude_padding;
#if DNNL_VERSION_MAJOR == 2
  using Pooling = dnnl::pooling_v2_forward;
#else
  using Pooling = dnnl::pooling_forward;
#endif
  return finder<Pooling>(engine, {}, accept)(
      prop_kind::forward_inference, pool.kind == PoolKind::max ? algorithm::pooling_max : average,
      x, y, both(&PoolAxis::stride), both(&PoolAxis::size), dnnl::memory::dims{0, 0},
      both(&PoolAxis::pad), both(trailing));
}

std::optional<dnnl::primitive_desc> add_in_place(const dnnl::engine& engine, const Desc& data,
                                                 const Desc& addend, const Accept& accept) {
  return finder<dnnl::binary>(engine, {}, accept)(algorithm::binary_add, data, addend, data);
}

std::optional<dnnl::primitive_desc> relu_in_place(const dnnl::engine& engine, const Desc& data,
                                                  const Accept& accept) {
  const auto find = finder<dnnl::eltwise_forward>(engine, {}, accept);
#if DNNL_VERSION_MAJOR == 2
  return find(prop_kind::forward_inference, algorithm::eltwise_relu, data, 0.0F, 0.0F);
#else
  return find(prop_kind::forward_inference, algorithm::eltwise_relu, data, data, 0.0F, 0.0F);
#endif
}

void limit_isa(std::size_t level) {
  constexpr std::array levels{dnnl::cpu_isa::sse41, dnnl::cpu_isa::avx2,
                              dnnl::cpu_isa::avx512_core};
  dnnl::set_max_cpu_isa(levels.at(level));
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
