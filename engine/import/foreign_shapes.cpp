#include "engine/import/foreign_shapes.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/import/layer.h"
#include "engine/model/operator.h"
#include "engine/ops/pooling/pool.h"
#include "engine/ops/table.h"
#include "engine/ops/transformer/row_functions.h"

namespace opscope {
namespace {

Fields as_fields(std::initializer_list<std::pair<const char*, std::int64_t>> numbers) {
  Fields fields;
  for (const auto& [name, number] : numbers) {
    fields[name] = std::to_string(number);
  }
  return fields;
}

bool covers_all(const ConvAxis& axis) {
  return axis.taps == axis.in && axis.pad_begin == 0 && axis.out() == 1;
}

/// One odd layer of these must not stop a model's import.
template <class Make>
Fields if_possible(const Make& make) {
  try {
    const Fields fields = make();
    make_problem(find_operator(fields.at("op")), shape_fields(fields), Dtype::f32);
    return fields;
  } catch (const InputError& reason) {
    throw Unsupported(reason.what());
  }
}

}  // namespace

std::int64_t product_of(std::span<const std::int64_t> sizes, std::string_view what) {
  std::int64_t product = 1;
  for (const std::int64_t size : sizes) {
    if (size < 0 || size > max_dimension || product * size > max_dimension) {
      throw InputError(fmt::format("{} ({}) is past the limit of {}", what, fmt::join(sizes, "x"),
                                   max_dimension));
    }
    product *= size;
  }
  return product;
}

std::string layout_of_strides(const std::vector<std::int64_t>& dims,
                              const std::vector<std::int64_t>& strides) {
  std::vector<std::size_t> order(dims.size());
  std::iota(order.rbegin(), order.rend(), 0);  // The innermost first.
  for (const char* layout : {"nchw", "nhwc"}) {
    double dense = 1;
    bool fits = strides.size() == dims.size() && dims.size() > 2;
    for (const std::size_t axis : order) {
      fits = fits && (dims[axis] == 1 || static_cast<double>(strides[axis]) == dense);
      dense *= static_cast<double>(dims[axis]);
    }
    if (fits) {
      return layout;
    }
    if (std::erase(order, 1) > 0) {
      order.insert(order.begin(), 1);  // The channels come innermost next.
    }
  }
  return "strided";
}

std::vector<std::int64_t> parse_sizes(std::string_view text, char separator, std::string_view what,
                                      std::int64_t least) {
  std::vector<std::int64_t> sizes;
  for (const std::string& size : split(text, separator)) {
    sizes.push_back(parse_integer(size, what, least, max_dimension));
  }
  return sizes;
}

Fields pooling_fields(const ConvShape& windows, bool is_max, bool counts_padding) {
  auto [depth, height, width] = windows.axes;
  std::int64_t images = windows.n;
  if (std::ranges::any_of(windows.axes, [](const ConvAxis& axis) {
        return axis.dilation != 1 && axis.taps != 1;
      })) {
    throw Unsupported("dilated pooling");
  }
  if (std::ranges::any_of(windows.axes, [](const ConvAxis& axis) {
        return axis.taps > axis.in + 2 * axis.pad_begin;
      })) {
    throw Unsupported("pooling with a window that is larger than its input");
  }
  if (depth.taps == 1 && depth.out() == depth.in) {
    images = product_of(std::array{images, depth.in}, "n");
  } else if (covers_all(depth) && covers_all(height)) {
    height.in = height.taps = product_of(std::array{depth.in, height.in}, "h");
  } else {
    throw Unsupported("pooling along three axes");
  }
  if (height.pad_begin > height.taps / 2 || width.pad_begin > width.taps / 2) {
    throw Unsupported("pooling with a pad of more than half its window");
  }
  Fields fields = as_fields({{"n", images},
                             {"c", windows.c},
                             {"h", height.in},
                             {"w", width.in},
                             {"r", height.taps},
                             {"s", width.taps},
                             {"stride_h", height.stride},
                             {"stride_w", width.stride},
                             {"pad_h", height.pad_begin},
                             {"pad_w", width.pad_begin},
                             {"count_include_pad", counts_padding || is_max ? 1 : 0}});
  const bool is_padded = height.pad_begin + width.pad_begin + height.pad_end + width.pad_end > 0;
  if (!is_padded) {
    fields.erase("count_include_pad");
  }
  // A longer trailing pad reads the same cells as the ceil mode, if that gives as many outputs.
  for (const char* ceil_mode : {"0", "1"}) {
    fields["ceil_mode"] = ceil_mode;
    const Shape shape = max_pool().make_shape(fields, Dtype::u8);
    if (shape.at("out_h") == height.out() && shape.at("out_w") == width.out()) {
      fields["op"] = is_max ? "max_pool" : "avg_pool";
      return fields;
    }
  }
  throw Unsupported("pooling with unequal pads");
}

Fields matmul_fields(const std::vector<std::int64_t>& a, const std::vector<std::int64_t>& b) {
  const std::string both = fmt::format("{} by {}", fmt::join(a, "x"), fmt::join(b, "x"));
  if (a.empty() || b.empty() || a.back() != b[b.size() - std::min<std::size_t>(b.size(), 2)]) {
    throw InputError("the inner sizes of " + both + " differ");
  }
  const std::int64_t k = a.back();
  const auto leading = [](const std::vector<std::int64_t>& dims) {
    return std::span(dims).first(dims.size() - std::min<std::size_t>(dims.size(), 2));
  };
  if (b.size() <= 2) {
    return as_fields({{"m", product_of(std::span(a).first(a.size() - 1), "m")},
                      {"n", b.size() == 1 ? 1 : b.back()},
                      {"k", k}});
  }
  const std::int64_t m = a.size() == 1 ? 1 : a[a.size() - 2];
  if (a.size() <= 2) {
    return as_fields({{"m", m},
                      {"n", product_of(std::array{product_of(leading(b), "n"), b.back()}, "n")},
                      {"k", k}});
  }
  std::vector<std::int64_t> pairs(std::max(a.size(), b.size()) - 2, 1);
  for (const std::span<const std::int64_t> sizes : {leading(a), leading(b)}) {
    const std::span aligned = std::span(pairs).last(sizes.size());
    for (std::size_t i = 0; i < sizes.size(); ++i) {
      if (aligned[i] != sizes[i] && aligned[i] != 1 && sizes[i] != 1) {
        throw InputError("the leading sizes of " + both + " differ");
      }
      aligned[i] = std::max(aligned[i], sizes[i]);
    }
  }
  return as_fields({{"batch", product_of(pairs, "batch")}, {"m", m}, {"n", b.back()}, {"k", k}});
}

Fields row_fields(std::string_view op, const std::vector<std::int64_t>& dims,
                  std::size_t row_axes) {
  return if_possible([&] {
    const std::size_t leading = dims.size() - std::min(row_axes, dims.size());
    return parse_key_fields(fmt::format("{}{}rows={},cols={}", op,
                                        op.find(':') == std::string_view::npos ? ':' : ',',
                                        product_of(std::span(dims).first(leading), "rows"),
                                        product_of(std::span(dims).subspan(leading), "cols")));
  });
}

Fields element_fields(std::string_view op, const std::vector<std::int64_t>& dims) {
  return row_fields(op, dims, dims.size() > 3 ? dims.size() - 1 : 1);  // An image is one row.
}

Fields channel_fields(std::string_view op, const std::vector<std::int64_t>& dims, std::size_t first,
                      std::size_t last) {
  return if_possible([&] {
    const std::span all(dims);
    return parse_key_fields(fmt::format(
        "{}:n={},c={},size={}", op, product_of(all.first(first), "n"),
        product_of(all.subspan(first, last - first), "c"), product_of(all.subspan(last), "size")));
  });
}

Fields binary_fields(std::string_view op, std::vector<std::int64_t> a,
                     std::vector<std::int64_t> b) {
  const std::size_t rank = std::max({a.size(), b.size(), std::size_t{1}});
  a.insert(a.begin(), rank - a.size(), 1);
  b.insert(b.begin(), rank - b.size(), 1);
  if (a == b) {
    return element_fields(op, a);
  }
  if (a < b) {
    a.swap(b);
  }
  const auto varies = [](std::int64_t size) { return size != 1; };
  const auto first = std::ranges::find_if(b, varies) - b.begin();
  const auto last = b.rend() - std::ranges::find_if(b.rbegin(), b.rend(), varies);
  const std::string broadcasting = fmt::format("broadcast_{}", op);
  if (last == 0) {
    return channel_fields(broadcasting, a, 1, 1);
  }
  if (!std::equal(b.begin() + first, b.begin() + last, a.begin() + first)) {
    throw Unsupported("broadcast over axes that lie apart");
  }
  return channel_fields(broadcasting, a, first, last);
}

Fields clip_fields(const std::vector<std::int64_t>& dims, double low, double high) {
  const auto is_plain = [](double bound) {
    return std::abs(bound) <= widest_clip && bound == std::trunc(bound);
  };
  if (low == 0 && high > widest_clip) {
    return element_fields("relu", dims);
  }
  if (!is_plain(low) || !is_plain(high) || low >= high) {
    throw Unsupported("its bounds are not two small whole numbers");
  }
  return element_fields(fmt::format("clip:low={},high={}", std::llround(low), std::llround(high)),
                        dims);
}

Fields bias_fields(const Fields& product) {
  const Operator& op = find_operator(product.at("op"));
  std::vector<std::int64_t> dims =
      make_problem(op, shape_fields(product), Dtype::f32).first_output().dims;
  const bool is_channels_last = product.contains("layout") && product.at("layout") == "nhwc";
  if (is_channels_last) {
    std::rotate(dims.begin() + 1, dims.begin() + 2, dims.end());
  }
  const std::size_t channels = op.has_layout && !is_channels_last ? 1 : dims.size() - 1;
  Fields fields = channel_fields("broadcast_add", dims, channels, channels + 1);
  fields["dtype"] = product.at("dtype");
  return fields;
}

Fields attention_fields(const std::vector<std::int64_t>& q, const std::vector<std::int64_t>& k,
                        const std::vector<std::int64_t>& v, Mask mask) {
  if (q.size() < 3 || k.size() != q.size() || v.size() != q.size() || k.back() != q.back() ||
      !std::equal(k.begin(), k.end() - 1, v.begin()) ||
      !std::equal(q.begin(), q.end() - 3, k.begin())) {
    throw Unsupported("q, k and v differ in their batch or in the size of a head");
  }
  const std::size_t heads = q.size() - 3;
  const std::int64_t q_len = q[heads + 1];
  return if_possible([&] {
    Fields fields = as_fields(
        {{"batch", product_of(std::span(q).first(heads), "batch")},
         {"heads", q[heads]},
         {"kv_heads", k[heads]},
         {"q_len", q_len},
         {"kv_len", mask == Mask::from_the_start ? std::min(k[heads + 1], q_len) : k[heads + 1]},
         {"head_dim", q.back()},
         {"causal", mask == Mask::none ? 0 : 1}});
    if (v.back() != q.back()) {
      fields.merge(as_fields({{"v_head_dim", v.back()}}));
    }
    fields["op"] = "attention";
    return fields;
  });
}

}  // namespace opscope
