#include "engine/import/models/transformer.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "engine/base/names.h"
#include "engine/import/sweep.h"
#include "engine/ops/transformer/linear.h"
#include "engine/ops/weight_types.h"
#include "kernels/arithmetic.h"

namespace opscope {
namespace {

/// A larger head is measured as several pieces, which bounds the memory that a run needs.
constexpr std::int64_t most_head_weights = 1 << 26;

/// Throws an InputError past the limit of a size or a count.
std::int64_t bounded_product(std::int64_t one, std::int64_t other) {
  if (static_cast<double>(one) * static_cast<double>(other) > max_dimension) {
    throw InputError(
        fmt::format("{} × {} is past the limit of {} for a size", one, other, max_dimension));
  }
  return one * other;
}

/// For a name: those parts of " 512 q8_0 n4" that are asked for.
std::string choices_text(const ModelPhase& phase, bool length, bool weights, bool batch) {
  return (length ? fmt::format(" {}", phase.length) : "") + (weights ? ' ' + phase.weights : "") +
         (batch ? fmt::format(" n{}", phase.batch) : "");
}

/// Lists the layers of one phase.
class PhaseLister {
 public:
  PhaseLister(const Transformer& model, ModelPhase phase, std::string suffix)
      : model_(model),
        phase_(std::move(phase)),
        suffix_(std::move(suffix)),
        is_step_(phase_.name == "decode"),
        tokens_(is_step_ ? 1 : phase_.length),
        rows_(bounded_product(phase_.batch, tokens_)) {}

  std::vector<Layer> list() && {
    if (model_.patch_size > 0) {
      add("patches", 1,
          fmt::format(
              "conv_fwd:n={0},c={1},h={2},w={2},k={3},r={4},s={4},stride_h={4},stride_w={4}",
              phase_.batch, model_.channels, model_.image_size, model_.hidden, model_.patch_size));
    }
    add_rows("norm", model_.norms_per_layer * model_.layers + 1, model_.norm, rows_, model_.hidden);
    add_attention_block();
    add_rows("residual", 2 * model_.layers, "add", rows_, model_.hidden);
    add_feed_forward("", model_.dense_layers, rows_, model_.intermediate);
    if (model_.expert_layers > 0) {
      add_experts();
    }
    if (model_.decodes) {
      add_head();
    }
    const std::string name =
        phase_.model + ' ' + phase_.name +
        choices_text(phase_, true, phase_.weights != "float", phase_.batch > 1);
    const auto network = std::make_shared<const Network>(Network{name, left_out(), phase_});
    for (Layer& layer : layers_) {
      layer.origin = {network, {std::string(BatchRule::unknown), phase_.batch}};
    }
    return std::move(layers_);
  }

 private:
  bool asks_to_quantize() const {
    return phase_.weights == "f8" || (phase_.weights != "float" && !names_a_dtype(phase_.weights));
  }

  std::vector<std::string> left_out() const {
    std::vector<std::string> all = model_.left_out;
    if (asks_to_quantize() && phase_.plain_weights > 0) {
      const double share = phase_.plain_weights / (phase_.plain_weights + phase_.quantized_weights);
      const std::string rule = phase_.weights == "f8" ? "sizes that are multiples of 16"
                                                      : "a width that is a multiple of 32";
      if (share == 1) {
        throw InputError(
            fmt::format("{} needs {}, and none of its linears has that", phase_.weights, rule));
      }
      all.push_back(fmt::format("{} for {:.2g}% of the weights, since it needs {}", phase_.weights,
                                100 * share, rule));
    }
    return all;
  }

  void add(const std::string& name, std::int64_t count, const std::string& key) {
    if (count == 0) {
      return;
    }
    Fields fields = parse_key_fields(key);
    if (names_a_dtype(phase_.weights) && phase_.weights != "f8") {
      fields["dtype"] = phase_.weights;
    }
    layers_.push_back({(model_.decodes ? phase_.name + ' ' : "") + name + suffix_,
                       bounded_product(count, 1), std::move(fields)});
  }

  void add_rows(const std::string& name, std::int64_t count, const std::string& op,
                std::int64_t rows, std::int64_t cols) {
    const char separator = op.find(':') == std::string::npos ? ':' : ',';
    add(name, count, fmt::format("{}{}rows={},cols={}", op, separator, rows, cols));
  }

  /// Where the sizes do not allow the format, the weights stay in the dtype.
  bool is_quantized(std::int64_t n, std::int64_t k) const {
    return asks_to_quantize() && allows_weights({.n = n, .k = k}, phase_.weights);
  }

  void store(std::int64_t count, std::int64_t n, std::int64_t k) {
    (is_quantized(n, k) ? phase_.quantized_weights : phase_.plain_weights) +=
        static_cast<double>(count) * static_cast<double>(n) * static_cast<double>(k);
  }

  /// The other layers push its weights out of the caches between two uses, so it is measured cold.
  void time_linear(const std::string& name, std::int64_t count, std::int64_t m, std::int64_t n,
                   std::int64_t k) {
    add(name, count,
        fmt::format("linear:m={},n={},k={},cache=cold{}", m, n, k,
                    is_quantized(n, k) ? ",weights=" + phase_.weights : ""));
  }

  void add_linear(const std::string& name, std::int64_t count, std::int64_t n, std::int64_t k) {
    store(count, n, k);
    time_linear(name, count, rows_, n, k);
  }

  void time_attention(const std::string& name, const AttentionLayers& kind, std::int64_t pieces,
                      std::int64_t keys, std::int64_t window) {
    add(name, pieces * keys > 0 ? kind.count : 0,
        fmt::format("attention:batch={},heads={},kv_heads={},q_len={},kv_len={},head_dim={},"
                    "causal={:d},window={}{}",
                    bounded_product(phase_.batch, pieces), model_.heads, kind.kv_heads,
                    is_step_ ? 1 : keys, keys, kind.head_dim, model_.is_causal || window > 0,
                    window, is_step_ ? ",cache=cold" : ""));
  }

  void add_attention(const std::string& name, const AttentionLayers& kind) {
    const std::int64_t length = phase_.length;
    const std::int64_t kept = kind.window > 0 ? std::min(kind.window, length) : length;
    phase_.cached_values += model_.decodes
                                ? 2 * static_cast<double>(kind.count * phase_.batch) *
                                      static_cast<double>(kind.kv_heads * kind.head_dim) *
                                      static_cast<double>(kept)
                                : 0;
    if (is_step_) {
      time_attention(name, kind, 1, kind.is_chunked ? (length - 1) % kept + 1 : kept, 0);
    } else if (kind.is_chunked) {
      time_attention(name, kind, length / kept, kept, 0);
      time_attention("last chunk's attention", kind, 1, length % kept, 0);
    } else {
      time_attention(name, kind, 1, length, kept < length ? kept : 0);
    }
  }

  /// All that comes before the attention itself.
  void add_projections(const std::string& prefix, const AttentionLayers& kind) {
    const std::int64_t layers = kind.count;
    const std::int64_t q_width = bounded_product(model_.heads, kind.head_dim);
    const std::int64_t kv_width = kind.kv_heads * kind.head_dim;
    if (model_.fuses_qkv) {
      add_linear(prefix + "query, key, value", layers, q_width + 2 * kv_width, model_.hidden);
    } else {
      add_linear(prefix + "query", layers, q_width, model_.hidden);
      add_linear(prefix + "key, value", (kind.has_value_matrix ? 2 : 1) * layers, kv_width,
                 model_.hidden);
    }
    for (const auto& [name, heads] : {std::pair{"query", model_.heads}, {"key", kind.kv_heads}}) {
      if (model_.norms_each_head) {
        add_rows(prefix + name + " norm", kind.rope_count, model_.norm,
                 bounded_product(rows_, heads), kind.head_dim);
      } else if (model_.norms_all_heads) {
        add_rows(prefix + name + " norm", layers, model_.norm, rows_, heads * kind.head_dim);
      }
      add(prefix + name + " rope", kind.rope_dim > 0 ? kind.rope_count : 0,
          fmt::format("rope:batch={},heads={},len={},head_dim={}", phase_.batch, heads, tokens_,
                      kind.rope_dim));
    }
    if (model_.norms_values) {
      add_rows(prefix + "value norm", layers, model_.norm, bounded_product(rows_, kind.kv_heads),
               kind.head_dim);
    }
  }

  void add_attention_block() {
    const auto heads_of = [](const AttentionLayers& kind) {
      return std::tuple(kind.kv_heads, kind.head_dim, kind.rope_dim, kind.has_value_matrix);
    };
    AttentionLayers usual = model_.full;
    AttentionLayers other = model_.local;
    if (heads_of(usual) == heads_of(other)) {
      usual.count += std::exchange(other.count, 0);
      usual.rope_count += std::exchange(other.rope_count, 0);
    }
    add_projections("", usual);
    add_projections("windowed ", other);
    add_attention("attention", model_.full);
    add_attention(other.is_chunked ? "chunked attention" : "windowed attention", model_.local);
    add_linear("output", usual.count, model_.hidden, model_.heads * usual.head_dim);
    add_linear("windowed output", other.count, model_.hidden, model_.heads * other.head_dim);
  }

  std::int64_t widening_matrices() const { return model_.is_gated ? 2 : 1; }

  void store_feed_forward(std::int64_t count, std::int64_t width) {
    store(widening_matrices() * count, width, model_.hidden);
    store(count, model_.hidden, width);
  }

  void time_feed_forward(const std::string& prefix, std::int64_t count, std::int64_t rows,
                         std::int64_t width) {
    time_linear(prefix + (widening_matrices() == 2 ? "gate, up" : "up"),
                widening_matrices() * count, rows, width, model_.hidden);
    const bool is_fused = model_.is_gated && model_.activation == "silu";
    add_rows(prefix + "activation", count, is_fused ? "swiglu" : model_.activation, rows, width);
    add_rows(prefix + "gating", model_.is_gated && !is_fused ? count : 0, "mul", rows, width);
    time_linear(prefix + "down", count, rows, model_.hidden, width);
  }

  void add_feed_forward(const std::string& prefix, std::int64_t count, std::int64_t rows,
                        std::int64_t width) {
    store_feed_forward(count, width);
    time_feed_forward(prefix, count, rows, width);
  }

  /// Tokens choose their experts at random, and those that are chosen get even shares.
  void add_experts() {
    const std::int64_t layers = model_.expert_layers;
    add_linear("router", layers, model_.experts, model_.hidden);
    add_rows("router softmax", layers, "softmax", rows_, model_.experts);
    const auto experts = static_cast<double>(model_.experts);
    const double idle_share = std::pow(1 - static_cast<double>(model_.experts_per_token) / experts,
                                       static_cast<double>(rows_));
    const std::int64_t visited = std::llround(experts * (1 - idle_share));
    const std::int64_t visits = bounded_product(rows_, model_.experts_per_token);
    const std::int64_t busier = visits % visited;
    store_feed_forward(bounded_product(layers, model_.experts), model_.expert_width);
    time_feed_forward("expert ", layers * (visited - busier), visits / visited,
                      model_.expert_width);
    time_feed_forward("busier expert ", layers * busier, visits / visited + 1, model_.expert_width);
    add_rows("expert sum", layers, "add", visits, model_.hidden);
    if (model_.shared_expert_width > 0) {
      add_feed_forward("shared ", layers, rows_, bounded_product(model_.shared_expert_width, 1));
      add_linear("shared weight", model_.weighs_shared_expert ? layers : 0, 1, model_.hidden);
    }
  }

  /// For each sequence's last token.
  void add_head() {
    const std::int64_t words = model_.vocabulary;
    const std::int64_t pieces = divide_up(words * model_.hidden, most_head_weights);
    constexpr std::int64_t alignment = 16;
    const std::int64_t piece = std::min(divide_up(words, pieces * alignment) * alignment, words);
    store(model_.ties_head ? 1 : 2, words, model_.hidden);
    time_linear(piece < words ? "head piece" : "head", words / piece, phase_.batch, piece,
                model_.hidden);
    time_linear("last head piece", words % piece > 0 ? 1 : 0, phase_.batch, words % piece,
                model_.hidden);
  }

  const Transformer& model_;
  ModelPhase phase_;
  std::string suffix_;
  bool is_step_;
  std::int64_t tokens_;  ///< Of one sequence.
  std::int64_t rows_;
  std::vector<Layer> layers_;
};

template <class T>
std::vector<T> distinct_or(const std::vector<T>& chosen, const std::vector<T>& usual) {
  constexpr std::size_t most_values = 100;
  if (chosen.size() > most_values) {
    throw InputError(fmt::format("a model takes up to {} lengths or batches", most_values));
  }
  std::vector<T> values;
  for (const T& value : chosen.empty() ? usual : chosen) {
    add_once(values, value);
  }
  return values;
}

std::vector<std::int64_t> lengths_for(const Transformer& model, const std::string& phase,
                                      const ModelChoices& choices) {
  if (phase == "decode") {
    return model.decodes ? distinct_or(choices.contexts, {default_context})
                         : std::vector<std::int64_t>();
  }
  if (model.patch_size > 0) {
    const std::int64_t side = model.image_size / model.patch_size;
    return {bounded_product(side, side) + 1};  // With the class token.
  }
  return distinct_or(choices.prompts, {default_prompt});
}

}  // namespace

std::vector<Layer> transformer_layers(const Transformer& model, const std::string& name,
                                      const ModelChoices& choices,
                                      const std::vector<std::int64_t>& batches) {
  const auto formats = distinct_or(names_of(choices.weights, to_lower), {"float"});
  const auto sizes = distinct_or(batches, {1});
  std::vector<Layer> layers;
  std::vector<std::string> phases = names_of(choices.phases, to_lower);
  if (!model.decodes) {
    std::ranges::replace(phases, std::string("encode"), std::string("prefill"));
  }
  for (const std::string& phase : distinct_or(phases, names_of(phase_names))) {
    const std::vector<std::int64_t> lengths =
        lengths_for(model, std::string(find_named(phase_names, phase, "phase")), choices);
    for (std::size_t i = 0; i < formats.size() * lengths.size() * sizes.size(); ++i) {
      const ModelPhase own{name, model.decodes ? phase : "encode",
                           formats[i / sizes.size() / lengths.size()],
                           lengths[i / sizes.size() % lengths.size()], sizes[i % sizes.size()]};
      // The layers' names say the choices that have several values.
      const std::string suffix =
          choices_text(own, lengths.size() > 1, formats.size() > 1, sizes.size() > 1);
      std::ranges::move(PhaseLister(model, own, suffix).list(), std::back_inserter(layers));
      if (layers.size() > max_cases) {
        throw InputError(fmt::format("the selection is past the limit of {} cases", max_cases));
      }
    }
  }
  if (layers.empty()) {
    throw InputError("it is an encoder, and has no decode phase");
  }
  return layers;
}

}  // namespace opscope
