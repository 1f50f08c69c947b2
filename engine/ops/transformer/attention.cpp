#include "engine/ops/transformer/attention.h"

#include <fmt/format.h>

#include <cmath>

#include "engine/ops/golden_sizes.h"
#include "engine/ops/tolerance.h"
#include "engine/ops/transformer/row_checked.h"

namespace opscope {
namespace {

/// Beyond it, a kernel's tanh could not keep the small logits.
constexpr std::int64_t highest_softcap = 1000;

double pairs_of_a_head(const AttentionShape& shape) {
  const auto queries = static_cast<double>(shape.q_len);
  const auto keys = static_cast<double>(shape.kv_len);
  if (!shape.causal) {
    return queries * keys;
  }
  const double most = shape.window > 0 ? std::min(static_cast<double>(shape.window), keys) : keys;
  // Each query sees one key more than the one before it, until they see the most.
  const double first = keys - queries + 1;
  const double growing = std::clamp(most - first, 0.0, queries);
  return growing * (2 * first + growing - 1) / 2 + (queries - growing) * most;
}

void require_possible(const AttentionShape& shape) {
  if (shape.heads % shape.kv_heads != 0) {
    throw InputError(
        fmt::format("heads ({}) is no multiple of kv_heads ({})", shape.heads, shape.kv_heads));
  }
  if (shape.causal && shape.q_len > shape.kv_len) {
    throw InputError(
        fmt::format("with causal, q_len ({}) cannot pass kv_len ({})", shape.q_len, shape.kv_len));
  }
  if (shape.window > 0 && !shape.causal) {
    throw InputError("a window needs causal=1");
  }
  const std::int64_t longer = std::max(shape.head_dim, shape.v_head_dim);
  if (longer > longest_head) {
    throw InputError(fmt::format("{} is past the limit of {}",
                                 longer == shape.head_dim ? "head_dim" : "v_head_dim",
                                 longest_head));
  }
  require_countable("query", {shape.batch, shape.heads, shape.q_len, longer});
  require_countable("key", {shape.batch, shape.kv_heads, shape.kv_len, longer});
}

/// A row's weights on the keys that it sees, and how far rounding may move their logits.
struct KeyWeights {
  std::vector<double> shares;
  std::vector<double> logits;
  double logit_error = 0;    ///< Of sums in f32.
  double largest_terms = 0;  ///< The root of the sum of a logit's squared terms.
};

KeyWeights weigh_keys(const AttentionShape& shape, const Tensors& inputs, std::int64_t row,
                      std::int64_t first_key, std::int64_t count) {
  const std::int64_t length = shape.head_dim;
  const double scale = 1 / std::sqrt(static_cast<double>(length));
  std::vector<double> query(length);
  std::vector<double> key(length);
  read_values(inputs[0], row * length, query);
  KeyWeights weights{std::vector<double>(count)};
  double largest_size = 0;
  for (std::int64_t j = 0; j < count; ++j) {
    read_values(inputs[1], (first_key + j) * length, key);
    double sum = 0;
    double squares = 0;
#pragma omp simd reduction(+ : sum, squares)
    for (std::int64_t i = 0; i < length; ++i) {
      const double term = query[i] * key[i];
      sum += term;
      squares += term * term;
    }
    weights.shares[j] =
        shape.softcap > 0 ? shape.softcap * std::tanh(sum * scale / shape.softcap) : sum * scale;
    weights.largest_terms = std::max(weights.largest_terms, std::sqrt(squares) * scale);
    largest_size = std::max(largest_size, std::abs(sum) * scale);
  }
  const double sink = shape.has_sinks ? inputs[3].at(shape.head_of(row)) : 0;
  weights.logit_error =
      f32_rounding_error * ((2 / scale + 8) * (weights.largest_terms + largest_size) +
                            8 * (shape.softcap + std::abs(sink)));
  weights.logits = weights.shares;
  const double top = std::ranges::max(weights.shares);
  const double largest = shape.has_sinks ? std::max(top, sink) : top;
  double total = shape.has_sinks ? std::exp(sink - largest) : 0;
  for (double& share : weights.shares) {
    total += share = std::exp(share - largest);
  }
  for (double& share : weights.shares) {
    share /= total;
  }
  return weights;
}

void expect_attention_row(const AttentionShape& shape, const Tensors& inputs,
                          const Numerics& numerics, std::int64_t row, std::span<Expected> answers) {
  const auto [begin, end] = shape.keys_of(row);
  const std::int64_t first_key = row / shape.rows_of_a_group() * shape.kv_len + begin;
  const KeyWeights weights = weigh_keys(shape, inputs, row, first_key, end - begin);
  const std::int64_t length = shape.v_head_dim;
  std::vector<double> value(length);
  std::vector<double> sums(length);
  std::vector<double> sizes(length);
  std::vector<double> squares(length);
  for (std::int64_t j = 0; j < end - begin; ++j) {
    read_values(inputs[2], (first_key + j) * length, value);
    for (std::int64_t i = 0; i < length; ++i) {
      const double term = weights.shares[j] * value[i];
      sums[i] += term;
      sizes[i] += std::abs(term);
      squares[i] += term * term;
    }
  }
  const Dtype dtype = inputs[0].spec().dtype;
  const double relative =
      std::expm1(2 * weights.logit_error) + sum_tolerance(Dtype::f32, {}, {end - begin + 8, 0, 1});
  // A kernel may scale q or k in their own type first, which moves each logit at random.
  const double scaling_error = 2 * narrowing_error(dtype) * weights.largest_terms;
  for (std::int64_t i = 0; i < length; ++i) {
    answers[i] = {sums[i], relative * sizes[i] + scaling_error * std::sqrt(squares[i]) +
                               narrowing_tolerance(dtype, sizes[i])};
  }
  // A score that is rounded, and again when it is scaled, moves its key's weight against the top
  // one's.
  const double top = std::abs(std::ranges::max(weights.logits));
  for (std::int64_t j = 0; numerics.rounds_scores && j < end - begin; ++j) {
    const double shift = 2 * narrowing_error(dtype) * (std::abs(weights.logits[j]) + top);
    const double moved = std::min(weights.shares[j] * std::expm1(shift), 1.0);
    read_values(inputs[2], (first_key + j) * length, value);
    for (std::int64_t i = 0; i < length; ++i) {
      answers[i].tolerance += moved * std::abs(value[i] - sums[i]);
    }
  }
}

class AttentionOperator final : public RowCheckedOperator {
 public:
  AttentionOperator()
      : RowCheckedOperator(
            {.name = "attention",
             .title = "Attention",
             .example = "heads=6,kv_heads=1,q_len=256,kv_len=256,head_dim=64,causal=1",
             .batch_field = "batch"}) {}

  std::vector<const Operator*> gradients() const override { return {&attention_bwd()}; }

  bool is_special(const Problem& problem) const override {
    const AttentionShape shape = as_attention(problem.shape);
    return shape.v_head_dim != shape.head_dim || shape.softcap > 0 || shape.has_sinks;
  }

  Shape make_shape(Fields fields, Dtype /*dtype*/) const override {
    FieldReader reader(std::move(fields));
    const std::int64_t batch = reader.number("batch", 1).value_or(1);
    const std::int64_t heads = reader.size("heads");
    const std::int64_t q_len = reader.size("q_len");
    const std::int64_t window = reader.number("window", 0).value_or(0);
    const std::int64_t head_dim = reader.size("head_dim");
    const std::int64_t v_head_dim = reader.number("v_head_dim", 1).value_or(head_dim);
    const std::int64_t softcap = reader.number("softcap", 0, highest_softcap).value_or(0);
    const bool has_sinks = reader.flag("sinks", false);
    Shape shape{{{"batch", batch, batch != 1},
                 {"heads", heads},
                 {"kv_heads", reader.number("kv_heads", 1).value_or(heads)},
                 {"q_len", q_len},
                 {"kv_len", reader.number("kv_len", 1).value_or(q_len)},
                 {"head_dim", head_dim},
                 {"v_head_dim", v_head_dim, v_head_dim != head_dim},
                 {"causal", reader.flag("causal", window > 0) ? 1 : 0},
                 {"window", window, window > 0},
                 {"softcap", softcap, softcap > 0},
                 {"sinks", has_sinks ? 1 : 0, has_sinks}}};
    reader.finish();
    require_possible(as_attention(shape));
    return shape;
  }

  Fields golden_fields(const GoldenSizes& sizes) const override {
    Fields fields = sizes.dims_as("q", {"batch", "heads", "q_len", "head_dim"});
    fields.merge(sizes.dims_as("k", {"batch", "kv_heads", "kv_len", "head_dim"}));
    fields.merge(sizes.dims_as("v", {"batch", "kv_heads", "kv_len", "v_head_dim"}));
    return fields;
  }

  std::string describe(const Shape& fields) const override {
    const AttentionShape shape = as_attention(fields);
    return fmt::format(
        "{}x{} keys, {}{} heads of {}{}{}{}{}{}{}", shape.q_len, shape.kv_len, shape.heads,
        shape.kv_heads < shape.heads ? fmt::format("/{}", shape.kv_heads) : "", shape.head_dim,
        shape.v_head_dim != shape.head_dim ? fmt::format("/{}", shape.v_head_dim) : "",
        shape.causal ? " causal" : "",
        shape.window > 0 ? fmt::format(" window {}", shape.window) : "",
        shape.softcap > 0 ? fmt::format(" cap {}", shape.softcap) : "",
        shape.has_sinks ? " sinks" : "", shape.batch > 1 ? fmt::format(" b{}", shape.batch) : "");
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    const AttentionShape shape = as_attention(problem.shape);
    const auto tensor = [&](const char* tensor_name, std::int64_t heads, std::int64_t length,
                            std::int64_t width) {
      return TensorSpec{tensor_name,
                        TensorRole::activation,
                        problem.types.input,
                        {shape.batch, heads, length, width}};
    };
    std::vector specs{tensor("q", shape.heads, shape.q_len, shape.head_dim),
                      tensor("k", shape.kv_heads, shape.kv_len, shape.head_dim),
                      tensor("v", shape.kv_heads, shape.kv_len, shape.v_head_dim)};
    if (shape.has_sinks) {
      specs.push_back({"sinks", TensorRole::activation, Dtype::f32, {shape.heads}});
    }
    return specs;
  }

  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    std::vector<TensorSpec> specs = RowCheckedOperator::outputs(problem);
    specs[0].dims.back() = problem.shape.at("v_head_dim");
    return specs;
  }

  double flops(const Problem& problem) const override {
    const AttentionShape shape = as_attention(problem.shape);
    return 2 * static_cast<double>(shape.head_dim + shape.v_head_dim) * unmasked_pairs(shape);
  }

  /// On flat logits the answer is nearly v's mean. So they are peaked, and in a few rows so large
  /// that their exponentials overflow. A sink weighs about as much as the flatter rows' keys.
  Tensors make_inputs(const Problem& problem, const DataSource& source) const override {
    Tensors tensors = Operator::make_inputs(problem, source);
    const double unit = shrinking_factor(tensors[0]) * shrinking_factor(tensors[1]);
    change_rows(tensors[0], [unit](std::int64_t row) {
      return RowChange{unit * (row % 61 == 1 ? 512 : 16 >> row % 3)};
    });
    if (tensors.size() > 3) {
      const double gain = 4 * shrinking_factor(tensors[3]);
      change_rows(tensors[3], [gain](std::int64_t /*row*/) { return RowChange{gain, 7}; });
    }
    return tensors;
  }

 private:
  std::int64_t row_length(const Problem& problem, std::size_t /*output*/) const override {
    return problem.shape.at("v_head_dim");
  }

  std::int64_t rows_to_a_checked_one(const Problem& problem) const override {
    return rows_to_a_checked_attention_row(problem);
  }

  RowReference reference(const Problem& problem, const Tensors& inputs, const Numerics& numerics,
                         std::size_t /*output*/) const override {
    return [&inputs, numerics, shape = as_attention(problem.shape)](std::int64_t row,
                                                                    std::span<Expected> answers) {
      expect_attention_row(shape, inputs, numerics, row, answers);
    };
  }
};

}  // namespace

const Operator& attention() {
  static const AttentionOperator op;
  return op;
}

AttentionShape as_attention(const Shape& shape) {
  return {shape.at("batch"),       shape.at("heads"),
          shape.at("kv_heads"),    shape.at("q_len"),
          shape.at("kv_len"),      shape.at("head_dim"),
          shape.at("causal") != 0, shape.at("window"),
          shape.at("v_head_dim"),  static_cast<float>(shape.at("softcap")),
          shape.at("sinks") != 0};
}

double unmasked_pairs(const AttentionShape& shape) {
  return static_cast<double>(shape.batch * shape.heads) * pairs_of_a_head(shape);
}

std::int64_t rows_to_a_checked_attention_row(const Problem& problem) {
  constexpr double usual_flops = 2e8;
  constexpr double most_flops = 2e9;
  // Each head has a row, and so has each tile of 16 queries while that can be afforded.
  const auto queries = static_cast<double>(problem.shape.at("q_len"));
  const double flops = problem.flops();
  const double step = std::max(std::min(flops / usual_flops, 16.0), flops / most_flops);
  return static_cast<std::int64_t>(std::clamp(step, 1.0, queries));
}

}  // namespace opscope
