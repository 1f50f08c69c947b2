#include <cmath>

#include "engine/ops/tolerance.h"
#include "engine/ops/transformer/attention.h"
#include "engine/ops/transformer/gradient_of.h"
#include "engine/ops/transformer/row_checked.h"

namespace opscope {
namespace {

/// A sum of products, and the root of the sum of their squares.
struct Product {
  double sum = 0;
  double terms = 0;
};

Product product_of_rows(std::span<const double> one, std::span<const double> other) {
  double sum = 0;
  double squares = 0;
#pragma omp simd reduction(+ : sum, squares)
  for (std::size_t i = 0; i < one.size(); ++i) {
    sum += one[i] * other[i];
    squares += one[i] * other[i] * one[i] * other[i];
  }
  return {sum, std::sqrt(squares)};
}

/// One query and one key at a time, and what the two add to each gradient.
class AttentionPair {
 public:
  enum class Gradient : std::uint8_t { of_q, of_k, of_v };

  AttentionPair(const AttentionShape& shape, const Tensors& inputs)
      : shape_(shape),
        inputs_(&inputs),
        scale_(1 / std::sqrt(static_cast<double>(shape.head_dim))),
        q_(shape.head_dim),
        k_(shape.head_dim),
        v_(shape.v_head_dim),
        y_(shape.v_head_dim),
        dy_(shape.v_head_dim) {}

  void take_query(std::int64_t row) {
    read(0, row, q_);
    read(3, row, y_);
    read(4, row, dy_);
    lse_ = (*inputs_)[5].at(row);
    usual_ = product_of_rows(dy_, y_);
  }
  void take_key(std::int64_t row) {
    read(1, row, k_);
    read(2, row, v_);
  }

  double logit() const {
    const double plain = product_of_rows(q_, k_).sum * scale_;
    return shape_.softcap > 0 ? shape_.softcap * std::tanh(plain / shape_.softcap) : plain;
  }

  /// `squares` gets those of the sizes that a term's rounding errors follow.
  void add_to(Gradient which, std::span<double> sums, std::span<double> squares) const {
    const double own = logit();
    double factor = std::exp(own - lse_);
    double size = factor;
    if (which != Gradient::of_v) {
      const Product gain = product_of_rows(dy_, v_);
      const double capped = shape_.softcap > 0 ? own / shape_.softcap : 0;
      size *= scale_ * (std::abs(gain.sum) + gain.terms + std::abs(usual_.sum) + usual_.terms);
      size *= shape_.softcap > 0 ? 1.03 - capped * capped : 1;
      factor *= scale_ * (gain.sum - usual_.sum) * (1 - capped * capped);
    }
    const std::vector<double>& partner = which == Gradient::of_k ? q_ : k_;
    const std::vector<double>& row = which == Gradient::of_v ? dy_ : partner;
#pragma omp simd
    for (std::size_t i = 0; i < row.size(); ++i) {
      sums[i] += factor * row[i];
      squares[i] += size * row[i] * size * row[i];
    }
  }

 private:
  void read(std::size_t input, std::int64_t row, std::vector<double>& values) const {
    read_values((*inputs_)[input], row * std::ssize(values), values);
  }

  AttentionShape shape_;
  const Tensors* inputs_;
  double scale_;
  std::vector<double> q_;
  std::vector<double> k_;
  std::vector<double> v_;
  std::vector<double> y_;
  std::vector<double> dy_;
  double lse_ = 0;
  Product usual_;  ///< dy·y, which is the mean of dy·v under the softmax.
};

void expect_gradient_row(const AttentionShape& shape, const Tensors& inputs,
                         const Numerics& numerics, AttentionPair::Gradient which, std::int64_t row,
                         std::span<Expected> answers) {
  AttentionPair pair(shape, inputs);
  std::vector<double> sums(answers.size());
  std::vector<double> squares(answers.size());
  std::int64_t count = 0;
  const std::int64_t group_rows = shape.rows_of_a_group();
  if (which == AttentionPair::Gradient::of_q) {
    pair.take_query(row);
    const auto [begin, end] = shape.keys_of(row);
    for (; count < end - begin; ++count) {
      pair.take_key(row / group_rows * shape.kv_len + begin + count);
      pair.add_to(which, sums, squares);
    }
  } else {
    pair.take_key(row);
    const std::int64_t key = row % shape.kv_len;
    for (std::int64_t i = 0; i < group_rows; ++i) {
      if (const auto [begin, end] = shape.keys_of(i); key >= begin && key < end) {
        pair.take_query(row / shape.kv_len * group_rows + i);
        pair.add_to(which, sums, squares);
        ++count;
      }
    }
  }
  // The error of a logit is one of its share, and may be alike in all of a row's terms.
  const double share_error = f32_rounding_error *
                             (128 + static_cast<double>(shape.head_dim) + 8 * shape.softcap) *
                             std::sqrt(static_cast<double>(count));
  const Dtype dtype = inputs[0].spec().dtype;
  for (std::size_t i = 0; i < answers.size(); ++i) {
    const double terms = std::sqrt(squares[i]);
    answers[i] = {sums[i], sum_tolerance(dtype, numerics, {count, terms, std::abs(sums[i])}) +
                               share_error * terms + 0x1p-80};
  }
}

/// The root mean square of its first elements.
double usual_size(const Tensor& tensor) {
  std::vector<double> some(std::min<std::int64_t>(tensor.spec().size(), 1024));
  read_values(tensor, 0, some);
  return std::sqrt(product_of_rows(some, some).sum / static_cast<double>(some.size()));
}

class AttentionGradient final : public GradientOf<RowCheckedOperator> {
 public:
  AttentionGradient() : GradientOf(attention(), "_bwd", "gradients", 1) {}

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    std::vector<TensorSpec> specs = attention().inputs(problem);
    specs.resize(3);  // A sink has had its effect on y and on the log-sum-exp.
    const TensorSpec y = attention().outputs({&attention(), problem.shape, problem.types}).front();
    specs.push_back(y);
    specs.push_back({"dy", y.role, y.dtype, y.dims});
    specs.push_back(
        {"lse", TensorRole::structured, Dtype::f32, {y.dims.begin(), y.dims.end() - 1}});
    return specs;
  }

  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    std::vector<TensorSpec> specs = inputs(problem);
    specs.resize(3);
    for (TensorSpec& spec : specs) {
      spec.name.insert(0, "d");
    }
    return specs;
  }

  /// Five products, of which one works the logits out again.
  double flops(const Problem& problem) const override {
    const AttentionShape shape = as_attention(problem.shape);
    return 2 * static_cast<double>(3 * shape.head_dim + 2 * shape.v_head_dim) *
           unmasked_pairs(shape);
  }

  /// The gradients are defined for any y and lse, and a forward pass would take long. So y is
  /// drawn, and lse is estimated from a few keys, which keeps a row's shares near a sum of 1. Under
  /// a cap, the logits reach it, and lse is above it.
  Tensors make_inputs(const Problem& problem, const DataSource& source) const override {
    Tensors tensors = Operator::make_inputs(problem, source);
    const AttentionShape shape = as_attention(problem.shape);
    for (Tensor& tensor : std::span(tensors).first(5)) {
      const double peak = tensor.spec().name == "q" && shape.softcap > 0 ? 4 * shape.softcap : 1;
      if (const double gain = peak / std::max(usual_size(tensor), 1.0); gain != 1) {
        change_rows(tensor, [gain](std::int64_t /*row*/) { return RowChange{gain}; });
      }
    }
    const std::span<float> lse = tensors[5].as<float>();
#pragma omp parallel
    {
      AttentionPair pair(shape, tensors);
#pragma omp for
      for (std::int64_t row = 0; row < std::ssize(lse); ++row) {
        const auto [begin, end] = shape.keys_of(row);
        pair.take_query(row);
        double largest = 0;
        for (const std::int64_t key : {begin, (begin + end) / 2, end - 1}) {
          pair.take_key(row / shape.rows_of_a_group() * shape.kv_len + key);
          largest = std::max(largest, pair.logit());
        }
        lse[row] = static_cast<float>(shape.softcap > 0 ? shape.softcap + std::log(end - begin) / 2
                                                        : largest + std::log(end - begin));
      }
    }
    return tensors;
  }

 private:
  std::int64_t row_length(const Problem& problem, std::size_t output) const override {
    return problem.shape.at(output == 2 ? "v_head_dim" : "head_dim");
  }

  std::int64_t rows_to_a_checked_one(const Problem& problem) const override {
    return std::min(rows_to_a_checked_attention_row(problem), problem.shape.at("kv_len"));
  }

  RowReference reference(const Problem& problem, const Tensors& inputs, const Numerics& numerics,
                         std::size_t output) const override {
    return [&inputs, numerics, which = static_cast<AttentionPair::Gradient>(output),
            shape = as_attention(problem.shape)](std::int64_t row, std::span<Expected> answers) {
      expect_gradient_row(shape, inputs, numerics, which, row, answers);
    };
  }
};

}  // namespace

const Operator& attention_bwd() {
  static const AttentionGradient op;
  return op;
}

}  // namespace opscope
