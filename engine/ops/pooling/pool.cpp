#include "engine/ops/pooling/pool.h"

#include <fmt/format.h>

#include <cmath>
#include <limits>

#include "engine/base/errors.h"
#include "engine/ops/golden_sizes.h"
#include "engine/ops/image_fields.h"
#include "engine/ops/tensor_queries.h"
#include "engine/ops/tolerance.h"
#include "kernels/reference/pool.h"

namespace opscope {
namespace {

struct PoolAxisNames {
  const char* in;
  const char* size;
  const char* stride;
  const char* pad;
  const char* out;
  const char* word;
};
constexpr PoolAxisNames height_names{"h", "r", "stride_h", "pad_h", "out_h", "height"};
constexpr PoolAxisNames width_names{"w", "s", "stride_w", "pad_w", "out_w", "width"};

PoolAxis read_pool_axis(FieldReader& reader, const PoolAxisNames& names, PoolKind kind,
                        bool ceil_mode) {
  PoolAxis axis{.in = reader.size(names.in)};
  if (kind == PoolKind::adaptive_average) {
    axis.out = reader.size(names.out);
    return axis;
  }
  axis.size = reader.size(names.size);
  axis.stride = reader.number(names.stride, 1).value_or(1);
  axis.pad = reader.number(names.pad, 0).value_or(0);
  if (axis.pad > axis.size / 2) {
    throw InputError(
        fmt::format("{} is {}, more than half of the window's {}", names.pad, axis.pad, axis.size));
  }
  const std::int64_t room = axis.in + 2 * axis.pad - axis.size;
  if (room < 0) {
    throw InputError(fmt::format("the window spans {} in {}, but the padded input has only {}",
                                 axis.size, names.word, axis.in + 2 * axis.pad));
  }
  axis.out = (room + (ceil_mode ? axis.stride - 1 : 0)) / axis.stride + 1;
  if (ceil_mode && (axis.out - 1) * axis.stride >= axis.in + axis.pad) {
    --axis.out;  // That window would start in the padding.
  }
  reader.confirm(names.out, axis.out);
  return axis;
}

PoolAxis stored_axis(const Shape& shape, const PoolAxisNames& names) {
  return {shape.at(names.in), shape.at(names.out), shape.find(names.size).value_or(1),
          shape.find(names.stride).value_or(1), shape.find(names.pad).value_or(0)};
}

std::int64_t read_zero_point(FieldReader& reader, Dtype dtype) {
  return visit_dtype(dtype, [&]<class T>(std::type_identity<T>) -> std::int64_t {
    if constexpr (std::is_integral_v<T>) {
      return reader
          .number("zero_point", std::numeric_limits<T>::min(), std::numeric_limits<T>::max())
          .value_or(0);
    } else {
      return 0;
    }
  });
}

/// The part of a pooling's input that some of its outputs read, on the host.
class PooledCells {
 public:
  PooledCells(const PoolShape& pool, const Tensor& x, std::span<const std::int64_t> indices) {
    for (const std::int64_t index : x.device_data() ? indices : indices.first(0)) {
      const reference::PoolStretch stretch(pool, index);
      starts_.push_back(stretch.begin);
      length_ = std::max(length_, stretch.end - stretch.begin);
    }
    if (starts_.empty() || length_ >= x.spec().size() / std::ssize(starts_)) {
      starts_.clear();
      cells_.emplace(x);
      return;
    }
    for (std::int64_t& start : starts_) {
      start = std::min(start, x.spec().size() - length_);
    }
    cells_.emplace(runs_.emplace(runs_at(x, starts_, length_)));
  }

  /// For the output at place `i` among the indices: cells that hold its window...
  template <class T>
  const T* data(std::size_t i) const {
    return (*cells_)->as<T>().data() + (starts_.empty() ? 0 : i * length_);
  }
  /// ...and the number, in the whole input, of the first of them.
  std::int64_t origin(std::size_t i) const { return starts_.empty() ? 0 : starts_[i]; }

 private:
  std::vector<std::int64_t> starts_;  ///< Of the runs. Empty if it has the whole input.
  std::int64_t length_ = 0;
  std::optional<Tensor> runs_;
  std::optional<HostView> cells_;
};

template <class T>
Expected expected_float(const PoolShape& pool, const reference::PoolCells<T>& window, Dtype dtype) {
  const auto& [rows, columns, sum, largest, squares] = window;
  if (pool.kind == PoolKind::max) {
    return {largest};
  }
  const std::int64_t cells = rows.cells() * columns.cells();
  const auto divisor =
      static_cast<double>(pool.count_include_pad ? rows.padded * columns.padded : cells);
  return {sum / divisor,
          sum_tolerance(dtype, {}, {cells, std::sqrt(squares) / divisor, std::abs(sum) / divisor})};
}

class PoolOperator final : public Operator {
 public:
  PoolOperator(const char* op_name, const char* op_title, PoolKind kind)
      : Operator({.name = op_name,
                  .title = op_title,
                  .family = "pooling",
                  .example = "n=8,c=64,h=56,w=56,r=2,s=2",
                  .dtypes = {Dtype::u8, Dtype::s8, Dtype::s32, Dtype::f32, Dtype::f16, Dtype::bf16},
                  .has_layout = true,
                  .batch_field = "n",
                  .is_light = true,
                  .checks_on_device = true}),
        kind_(kind) {
    if (is_adaptive()) {
      family = "adaptive pooling";
      example = "n=8,c=64,h=56,w=56,out_h=7,out_w=7";
      dtypes = {Dtype::u8, Dtype::s8, Dtype::s32};
    }
  }

  PoolShape pool_shape(const Shape& shape) const {
    return {kind_,
            shape.at("n"),
            shape.at("c"),
            stored_axis(shape, height_names),
            stored_axis(shape, width_names),
            shape.find("count_include_pad").value_or(1) != 0,
            shape.at("zero_point")};
  }

  std::vector<PaddableField> paddable_fields(const Shape& /*shape*/) const override {
    return {{"c", "channels"}};
  }

  std::int64_t unread_bytes(const Problem& problem) const override {
    const PoolShape pool = pool_shape(problem.shape);
    const auto read = [](const PoolAxis& axis) { return std::min(axis.in, axis.out * axis.size); };
    const std::int64_t unread =
        pool.height.in * pool.width.in - read(pool.height) * read(pool.width);
    return is_adaptive() ? 0 : pool.n * pool.c * unread * size_of(problem.types.input);
  }

  Shape make_shape(Fields fields, Dtype dtype) const override {
    FieldReader reader(std::move(fields));
    const std::int64_t rank = reader.number("rank", 3, 4).value_or(4);
    const std::int64_t n = rank == 3 ? reader.number("n", 1, 1).value_or(1) : reader.size("n");
    const std::int64_t c = reader.size("c");
    const bool ceil_mode = !is_adaptive() && reader.flag("ceil_mode", false);
    const bool count_pad =
        is_adaptive() || reader.flag("count_include_pad", true) || kind_ == PoolKind::max;
    const PoolAxis h = read_pool_axis(reader, height_names, kind_, ceil_mode);
    const PoolAxis w = read_pool_axis(reader, width_names, kind_, ceil_mode);
    const std::int64_t zero_point = read_zero_point(reader, dtype);
    reader.finish();
    require_countable("input", {n, c, h.in, w.in});
    require_countable("output", {n, c, h.out, w.out});
    if (h.in * w.in > max_dimension) {  // A window's sum must fit in 64 bits.
      throw InputError(fmt::format("an image is limited to {} cells", max_dimension));
    }

    Shape shape{{{"n", n}, {"c", c}, {"h", h.in}, {"w", w.in}}};
    if (!is_adaptive()) {
      shape.fields.append({{"r", h.size},
                           {"s", w.size},
                           {"stride_h", h.stride, h.stride != 1},
                           {"stride_w", w.stride, w.stride != 1},
                           {"pad_h", h.pad, h.pad != 0},
                           {"pad_w", w.pad, w.pad != 0},
                           {"ceil_mode", ceil_mode ? 1 : 0, ceil_mode},
                           {"count_include_pad", count_pad ? 1 : 0, !count_pad}});
    }
    shape.fields.append({{"out_h", h.out, is_adaptive()},
                         {"out_w", w.out, is_adaptive()},
                         {"zero_point", zero_point, zero_point != 0},
                         {"rank", rank, rank != 4}});
    return shape;
  }

  Fields golden_fields(const GoldenSizes& sizes) const override {
    const bool is_one_image = sizes.tensor("x").size() == 3;
    Fields fields = is_one_image ? sizes.dims_as("x", {"c", "h", "w"})
                                 : sizes.dims_as("x", {"n", "c", "h", "w"});
    fields["rank"] = std::to_string(is_one_image ? 3 : 4);
    sizes.copy("kernel", {"r", "s"}, fields);
    sizes.copy("stride", {"stride_h", "stride_w"}, fields);
    sizes.copy("pad", {"pad_h", "pad_w"}, fields);
    sizes.copy("output_size", {"out_h", "out_w"}, fields);
    sizes.accept("scale");  // The output has the input's.
    return fields;
  }

  std::string field_label(const std::string& field) const override {
    return image_field_label(field);
  }
  std::string describe(const Shape& shape) const override {
    const PoolShape pool = pool_shape(shape);
    const std::string input = fmt::format("{} {}x{}x{}x{}", name.substr(0, name.find('_')), pool.n,
                                          pool.c, pool.height.in, pool.width.in);
    if (is_adaptive()) {
      return fmt::format("{} → {}x{}", input, pool.height.out, pool.width.out);
    }
    const bool square = pool.height.stride == pool.width.stride;
    return fmt::format("{} by {}x{}/{}{}", input, pool.height.size, pool.width.size,
                       pool.height.stride, square ? "" : fmt::format("x{}", pool.width.stride));
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    return {tensor(problem, "x", "h", "w")};
  }
  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    return {tensor(problem, "y", "out_h", "out_w")};
  }

  /// One operation for each cell of a typical window.
  double flops(const Problem& problem) const override {
    const PoolShape pool = pool_shape(problem.shape);
    const auto cells = [&](const PoolAxis& axis) {
      return static_cast<double>(is_adaptive() ? pool.window(axis, 0).cells() : axis.size);
    };
    return static_cast<double>(problem.first_output().size()) * cells(pool.height) *
           cells(pool.width);
  }

  std::vector<Expected> expected(const Problem& problem, const Tensors& inputs,
                                 const Numerics& numerics, std::span<const std::int64_t> indices,
                                 std::size_t /*output*/) const override {
    const PoolShape pool = pool_shape(problem.shape);
    const PooledCells cells(pool, inputs[0], indices);
    std::vector<Expected> answers(indices.size());
    visit_dtype(problem.types.input, [&]<class T>(std::type_identity<T>) {
#pragma omp parallel for
      for (std::size_t i = 0; i < indices.size(); ++i) {
        const T* const x = cells.data<T>(i);
        const std::int64_t origin = cells.origin(i);
        if constexpr (!std::is_integral_v<T>) {
          answers[i] = expected_float(pool, reference::pool_cells(pool, x, indices[i], origin),
                                      problem.types.input);
        } else if (numerics.breaks_ties_freely) {
          answers[i] = {reference::exact_mean(pool, x, indices[i], origin), 0.5};
        } else {
          answers[i].value = reference::pool_element(pool, x, indices[i], origin);
        }
      }
    });
    return answers;
  }

 private:
  bool is_adaptive() const { return kind_ == PoolKind::adaptive_average; }

  static TensorSpec tensor(const Problem& problem, const char* name, const char* height,
                           const char* width) {
    const Shape& shape = problem.shape;
    TensorSpec spec{name,
                    TensorRole::activation,
                    problem.types.input,
                    {shape.at("n"), shape.at("c"), shape.at(height), shape.at(width)}};
    spec.dims.erase(spec.dims.begin(), spec.dims.end() - shape.at("rank"));
    return spec;
  }

  PoolKind kind_;
};

}  // namespace

const Operator& max_pool() {
  static const PoolOperator op("max_pool", "Max pooling", PoolKind::max);
  return op;
}

const Operator& avg_pool() {
  static const PoolOperator op("avg_pool", "Average pooling", PoolKind::average);
  return op;
}

const Operator& adaptive_avg_pool() {
  static const PoolOperator op("adaptive_avg_pool", "Adaptive average", PoolKind::adaptive_average);
  return op;
}

PoolShape as_pool(const Problem& problem) {
  return dynamic_cast<const PoolOperator&>(*problem.op).pool_shape(problem.shape);
}

}  // namespace opscope
