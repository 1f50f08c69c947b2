#include "engine/backends/onednn/onednn_api.h"

#include <map>

#include "engine/ops/convolution/conv_fields.h"

namespace opscope::onednn {
namespace {

using Found = std::optional<PrimitiveDesc>;

Handle plain_attributes(const Library& library) {
  Handle attributes = library.make(abi::primitive_attr_create, abi::primitive_attr_destroy);
  library.call(abi::primitive_attr_set_scratchpad_mode, attributes.get(),
               abi::scratchpad_mode_user);
  return attributes;
}

/// Stops the environment (ONEDNN_DEFAULT_FPMATH_MODE) from turning f32 into something narrower.
Handle strict(const Library& library) {
  Handle attributes = plain_attributes(library);
  library.call(abi::primitive_attr_set_fpmath_mode, attributes.get(), abi::fpmath_mode_strict);
  return attributes;
}

Handle strict_with_relu(const Library& library) {
  const Handle after = library.make(abi::post_ops_create, abi::post_ops_destroy);
  if (library.is_version_2()) {
    library.call(abi::v2::post_ops_append_eltwise, after.get(), 1.0F, abi::v2::eltwise_relu, 0.0F,
                 0.0F);
  } else {
    library.call(abi::v3::post_ops_append_eltwise, after.get(), abi::v3::eltwise_relu, 0.0F, 0.0F);
  }
  Handle attributes = strict(library);
  library.call(abi::primitive_attr_set_post_ops, attributes.get(), after.get());
  return attributes;
}

/// Gives the first implementation of an operation that `accept` takes.
struct Finder {
  const Library& library;
  Handle attributes;
  Accept accept;
  abi::In hint = nullptr;  ///< A backward pass's forward descriptor.

  /// Takes each version's function for the operation, and the arguments that they share.
  template <class Init, class Create, class... Arguments>
  Found operator()(Init init, Create create, Arguments... operation) const {
    return library.is_version_2() ? in_version_2(init, operation...)
                                  : in_version_3(create, operation...);
  }

  template <class Init, class... Arguments>
  Found in_version_2(Init init, Arguments... operation) const {
    return unless_refused([&]() -> Found {
      std::vector<std::byte> desc(abi::v2::op_desc_room);
      library.call(init, desc.data(), operation...);
      const Handle iterator = library.make(abi::v2::primitive_desc_iterator_create,
                                           abi::v2::primitive_desc_iterator_destroy, desc.data(),
                                           attributes.get(), library.engine(), hint);
      do {
        abi::Object fetched = library[abi::v2::primitive_desc_iterator_fetch](iterator.get());
        require_success(fetched ? abi::success : abi::out_of_memory,
                        abi::v2::primitive_desc_iterator_fetch.name);
        PrimitiveDesc candidate(library, library.own(fetched, abi::primitive_desc_destroy));
        if (accept(candidate)) {
          return candidate;
        }
      } while (advance(abi::v2::primitive_desc_iterator_next, iterator.get()));
      return std::nullopt;
    });
  }

  template <class Signature, class... Arguments>
  Found in_version_3(abi::Function<Signature> create, Arguments... operation) const {
    const auto make = [&](auto... last) {
      return library.make(create, abi::primitive_desc_destroy, library.engine(), operation...,
                          last...);
    };
    return unless_refused([&]() -> Found {
      Handle first;
      if constexpr (std::is_invocable_v<Signature, abi::Object*, abi::Object, Arguments...,
                                        abi::In>) {
        first = make(attributes.get());
      } else {
        first = make(hint, attributes.get());
      }
      PrimitiveDesc candidate(library, first);
      while (!accept(candidate)) {
        if (!advance(abi::v3::primitive_desc_next_impl, candidate.get())) {
          return std::nullopt;
        }
      }
      return candidate;
    });
  }

  bool advance(abi::Function<abi::Status(abi::Object)> next, abi::Object position) const {
    const abi::Status status = library[next](position);
    if (status == abi::iterator_ends) {
      return false;
    }
    require_success(status, next.name);
    return true;
  }

  static Found unless_refused(const std::function<Found()>& search) {
    try {
      return search();
    } catch (const Error& error) {
      // A combination of types that oneDNN has never heard of is "invalid" to it.
      if (error.status() == abi::unimplemented || error.status() == abi::invalid_arguments) {
        return std::nullopt;
      }
      throw;
    }
  }
};

constexpr abi::In no_bias = nullptr;

}  // namespace

std::optional<PrimitiveDesc> convolution(const Library& library, const ConvRequest& request,
                                         const Accept& accept) {
  const ConvShape& shape = request.shape;
  const abi::In x = request.x.get();
  const abi::In w = request.w.get();
  const abi::In y = request.y.get();
  const auto describe = [&](const Finder& find, auto... leading) {
    const auto gaps = [](const ConvAxis& axis) { return axis.dilation - 1; };
    return find(leading..., per_axis(shape, &ConvAxis::stride).data(), per_axis(shape, gaps).data(),
                per_axis(shape, &ConvAxis::pad_begin).data(),
                per_axis(shape, &ConvAxis::pad_end).data());
  };
  const auto forward = [&](const Finder& find, int purpose, abi::In bias) {
    return describe(find, abi::v2::dilated_convolution_forward_desc_init,
                    abi::v3::convolution_forward_primitive_desc_create, purpose,
                    abi::convolution_direct, x, w, bias, y);
  };
  if (request.pass == ConvPass::forward) {
    const std::optional<Desc>& bias = request.fused_bias;
    return forward({library, bias ? strict_with_relu(library) : strict(library), accept},
                   abi::forward_inference, bias ? bias->get() : no_bias);
  }
  const auto any = [](const PrimitiveDesc&) { return true; };
  const Found hint = forward({library, strict(library), any}, abi::forward_training, no_bias);
  if (!hint) {
    return std::nullopt;
  }
  const Finder find{library, strict(library), accept, hint->get()};
  if (request.pass == ConvPass::backward_data) {
    return describe(find, abi::v2::dilated_convolution_backward_data_desc_init,
                    abi::v3::convolution_backward_data_primitive_desc_create,
                    abi::convolution_direct, x, w, y);
  }
  return describe(find, abi::v2::dilated_convolution_backward_weights_desc_init,
                  abi::v3::convolution_backward_weights_primitive_desc_create,
                  abi::convolution_direct, x, w, no_bias, y);
}

std::optional<PrimitiveDesc> matmul(const Library& library, const Desc& a, const Desc& b,
                                    const Desc& c, const Accept& accept) {
  const Finder find{library, strict(library), accept};
  return find(abi::v2::matmul_desc_init, abi::v3::matmul_primitive_desc_create, a.get(), b.get(),
              no_bias, c.get());
}

std::optional<PrimitiveDesc> pooling(const Library& library, const PoolShape& pool, const Desc& x,
                                     const Desc& y, const Accept& accept) {
  const auto both = [&](const auto& get) {
    return Dims{std::invoke(get, pool.height), std::invoke(get, pool.width)};
  };
  const auto trailing = [](const PoolAxis& axis) {
    return std::max(axis.pad, (axis.out - 1) * axis.stride + axis.size - axis.in - axis.pad);
  };
  const int average =
      pool.count_include_pad ? abi::pooling_avg_include_padding : abi::pooling_avg_exclude_padding;
  const Dims no_gaps{0, 0};
  const Finder find{library, plain_attributes(library), accept};
  return find(abi::v2::pooling_v2_forward_desc_init, abi::v3::pooling_forward_primitive_desc_create,
              abi::forward_inference, pool.kind == PoolKind::max ? abi::pooling_max : average,
              x.get(), y.get(), both(&PoolAxis::stride).data(), both(&PoolAxis::size).data(),
              no_gaps.data(), both(&PoolAxis::pad).data(), both(trailing).data());
}

std::optional<PrimitiveDesc> binary(const Library& library, int algorithm, const Desc& data,
                                    const Desc& other, const Accept& accept) {
  const Finder find{library, plain_attributes(library), accept};
  return find(abi::v2::binary_desc_init, abi::v3::binary_primitive_desc_create, algorithm,
              data.get(), other.get(), data.get());
}

std::optional<PrimitiveDesc> batch_norm(const Library& library, const Desc& data, float eps,
                                        const Accept& accept) {
  const Finder find{library, plain_attributes(library), accept};
  return library.is_version_2()
             ? find.in_version_2(abi::v2::batch_normalization_forward_desc_init,
                                 abi::forward_inference, data.get(), eps,
                                 abi::use_global_stats | abi::v2::use_scale_and_shift)
             : find.in_version_3(abi::v3::batch_normalization_forward_primitive_desc_create,
                                 abi::forward_inference, data.get(), data.get(), eps,
                                 abi::use_global_stats | abi::v3::use_scale_and_shift);
}

std::optional<PrimitiveDesc> row_function(const Library& library, const RowShape& shape,
                                          const Desc& data, const Accept& accept) {
  const RowFunction function = shape.function;
  if (has_two_operands(function)) {
    return binary(library, function == RowFunction::add ? abi::binary_add : abi::binary_mul, data,
                  data, accept);
  }
  const Finder find{library, plain_attributes(library), accept};
  const bool is_old = library.is_version_2();
  const abi::In x = data.get();
  constexpr int inference = abi::forward_inference;
  if (function == RowFunction::softmax) {
    return is_old ? find.in_version_2(abi::v2::softmax_forward_desc_init, inference, x, 1)
                  : find.in_version_3(abi::v3::softmax_forward_primitive_desc_create, inference,
                                      abi::v3::softmax_accurate, x, x, 1);
  }
  if (function == RowFunction::layer_norm) {
    constexpr abi::In no_statistics = nullptr;
    return is_old ? find.in_version_2(abi::v2::layer_normalization_forward_desc_init, inference, x,
                                      no_statistics, shape.eps, abi::v2::use_scale_and_shift)
                  : find.in_version_3(abi::v3::layer_normalization_forward_primitive_desc_create,
                                      inference, x, x, no_statistics, shape.eps,
                                      abi::v3::use_scale_and_shift);
  }
  const std::map<RowFunction, std::pair<int, int>> algorithms{
      {RowFunction::relu, {abi::v2::eltwise_relu, abi::v3::eltwise_relu}},
      {RowFunction::sigmoid, {abi::v2::eltwise_logistic, abi::v3::eltwise_logistic}},
      {RowFunction::clip, {abi::v2::eltwise_clip, abi::v3::eltwise_clip}},
      {RowFunction::silu, {abi::v2::eltwise_swish, abi::v3::eltwise_swish}},
      {RowFunction::gelu_erf, {abi::v2::eltwise_gelu_erf, abi::v3::eltwise_gelu_erf}},
      {RowFunction::gelu_tanh, {abi::v2::eltwise_gelu_tanh, abi::v3::eltwise_gelu_tanh}}};
  const float alpha = function == RowFunction::silu ? 1 : shape.low;
  return is_old ? find.in_version_2(abi::v2::eltwise_forward_desc_init, inference,
                                    algorithms.at(function).first, x, alpha, shape.high)
                : find.in_version_3(abi::v3::eltwise_forward_primitive_desc_create, inference,
                                    algorithms.at(function).second, x, x, alpha, shape.high);
}

PrimitiveDesc reorder(const Library& library, const Desc& from, const Desc& to) {
  return {library, library.make(abi::reorder_primitive_desc_create, abi::primitive_desc_destroy,
                                from.get(), library.engine(), to.get(), library.engine(), nullptr)};
}

}  // namespace opscope::onednn
