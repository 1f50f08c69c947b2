#pragma once

// Finding implementations, which oneDNN 2 and 3 do in different ways.

#include <functional>
#include <optional>

#include "engine/backends/onednn/onednn_descriptors.h"
#include "kernels/conv_shape.h"
#include "kernels/pool_shape.h"
#include "kernels/transformer_shapes.h"

namespace opscope::onednn {

/// A convolution by its three tensors, whichever of them the pass writes.
struct ConvRequest {
  ConvShape shape;
  ConvPass pass = ConvPass::forward;
  Desc x;
  Desc w;
  Desc y;
  std::optional<Desc> fused_bias;  ///< Also fuses a ReLU.
};

using Accept = std::function<bool(const PrimitiveDesc&)>;

// Each of these gives the first implementation, in oneDNN's order, that `accept` takes. They all
// leave the scratchpad to the caller.

std::optional<PrimitiveDesc> convolution(const Library& library, const ConvRequest& request,
                                         const Accept& accept);
std::optional<PrimitiveDesc> matmul(const Library& library, const Desc& a, const Desc& b,
                                    const Desc& c, const Accept& accept);
std::optional<PrimitiveDesc> pooling(const Library& library, const PoolShape& pool, const Desc& x,
                                     const Desc& y, const Accept& accept);
/// `other` is broadcast over `data`. It may work in place.
std::optional<PrimitiveDesc> binary(const Library& library, int algorithm, const Desc& data,
                                    const Desc& other, const Accept& accept);
/// With given statistics.
std::optional<PrimitiveDesc> batch_norm(const Library& library, const Desc& data, float eps,
                                        const Accept& accept);
/// Any but the RMS norm and SwiGLU. It may work in place.
std::optional<PrimitiveDesc> row_function(const Library& library, const RowShape& shape,
                                          const Desc& data, const Accept& accept);

/// The conversion from one layout to another. Throws an Error if there is none.
PrimitiveDesc reorder(const Library& library, const Desc& from, const Desc& to);

}  // namespace opscope::onednn
