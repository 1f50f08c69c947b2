#pragma once

#include <span>

#include "engine/model/shape.h"
#include "kernels/conv_shape.h"

// From other tools' ways to say a layer to our fields.
namespace opscope {

/// For a pooling of `n` images of `c` channels, whose windows are the axes' taps and whose trailing
/// pads give its output size. With its `op`. Throws Unsupported if our poolings cannot say it.
Fields pooling_fields(const ConvShape& windows, bool is_max, bool counts_padding);

/// For a product by NumPy's rules: leading axes broadcast, and a vector is a row on the left and a
/// column on the right. An operand without leading axes is shared, so that the other's fold into
/// its rows or columns. Throws an InputError.
Fields matmul_fields(const std::vector<std::int64_t>& a, const std::vector<std::int64_t>& b);

// These come with their `op`, and throw Unsupported if ours cannot say the layer.

/// For an op such as "layer_norm", whose rows are the last `row_axes` axes.
Fields row_fields(std::string_view op, const std::vector<std::int64_t>& dims, std::size_t row_axes);
/// For an element-wise op, such as "relu" or "gelu:tanh=1".
Fields element_fields(std::string_view op, const std::vector<std::int64_t>& dims);

/// For an op such as "batch_norm", whose channels are the axes from `first` to before `last`.
Fields channel_fields(std::string_view op, const std::vector<std::int64_t>& dims, std::size_t first,
                      std::size_t last);
/// For "add" or "mul" by NumPy's rules. An operand that is broadcast makes it `broadcast_add` or
/// `broadcast_mul`.
Fields binary_fields(std::string_view op, std::vector<std::int64_t> a, std::vector<std::int64_t> b);
Fields clip_fields(const std::vector<std::int64_t>& dims, double low, double high);
/// The pass that adds a bias to the output of a convolution, a matmul or a linear, with its dtype.
Fields bias_fields(const Fields& product);

/// Which keys a query sees.
enum class Mask : std::uint8_t {
  none,
  from_the_start,  ///< Causal, and the first query sees the first key alone, as in PyTorch.
  to_the_end       ///< Causal, and the last query sees all.
};

/// For the list of what is left out, where a mask is a tensor.
inline constexpr std::string_view unread_mask =
    "the mask of an attention, which is timed over all pairs";

/// Each tensor is [batch…, heads, length, head_dim].
Fields attention_fields(const std::vector<std::int64_t>& q, const std::vector<std::int64_t>& k,
                        const std::vector<std::int64_t>& v, Mask mask);

/// "nchw" or "nhwc", for a dense image of these sizes in the order N, C, H, W. Otherwise "strided".
std::string layout_of_strides(const std::vector<std::int64_t>& dims,
                              const std::vector<std::int64_t>& strides);

/// Reads "6x40x23". Throws an InputError that names `what`.
std::vector<std::int64_t> parse_sizes(std::string_view text, char separator, std::string_view what,
                                      std::int64_t least = 1);

/// Throws an InputError that names `what` if the product passes `max_dimension`.
std::int64_t product_of(std::span<const std::int64_t> sizes, std::string_view what);

}  // namespace opscope
