#pragma once

// The calls in which oneDNN 2.6 and 3.x differ.

#include <dnnl.hpp>
#include <functional>
#include <optional>
#include <string>

#include "kernels/conv_shape.h"
#include "kernels/pool_shape.h"

namespace opscope::onednn {

using Desc = dnnl::memory::desc;

/// A convolution by its three tensors, whichever of them the pass writes.
struct ConvRequest {
  ConvShape shape;
  ConvPass pass = ConvPass::forward;
  Desc x;
  Desc w;
  Desc y;
  std::optional<Desc> fused_bias;  ///< Also fuses a ReLU.
};

using Accept = std::function<bool(const dnnl::primitive_desc&)>;

// Each of these gives the first implementation, in oneDNN's order, that `accept` takes. They all
// leave the scratchpad to the caller.

std::optional<dnnl::primitive_desc> convolution(const dnnl::engine& engine,
                                                const ConvRequest& request, const Accept& accept);
std::optional<dnnl::primitive_desc> matmul(const dnnl::engine& engine, const Desc& a, const Desc& b,
                                           const Desc& c, const Accept& accept);
std::optional<dnnl::primitive_desc> pooling(const dnnl::engine& engine, const PoolShape& pool,
                                            const Desc& x, const Desc& y, const Accept& accept);
std::optional<dnnl::primitive_desc> add_in_place(const dnnl::engine& engine, const Desc& data,
                                                 const Desc& addend, const Accept& accept);
std::optional<dnnl::primitive_desc> relu_in_place(const dnnl::engine& engine, const Desc& data,
                                                  const Accept& accept);

/// To SSE4 (0), AVX2 (1) or the base of AVX-512 (2). It works only before any other call.
void limit_isa(std::size_t level);

std::string version();
/// The best instruction set that oneDNN uses here.
std::string isa_name();

}  // namespace opscope::onednn
