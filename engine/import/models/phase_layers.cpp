#include "engine/import/models/phase_layers.h"

#include <fmt/format.h>

#include <cmath>
#include <utility>

#include "engine/import/models/weight_ledger.h"
#include "engine/ops/weight_types.h"
#include "kernels/arithmetic.h"
#include "kernels/transformer_shapes.h"

namespace opscope::model_import {
namespace {

// What is larger is measured in several pieces, which bounds the memory that a run needs.
constexpr std::int64_t most_head_weights = 1 << 26;
constexpr std::int64_t most_grouped_weights = 1 << 29;

class PhaseLister {
 public:
  PhaseLister(const Transformer& model, ModelPhase phase, bool keeps_stored_types,
              std::string suffix)
      : model_(model),
        phase_(std::move(phase)),
        suffix_(std::move(suffix)),
        ledger_(model.stored, keeps_stored_types ? "" : phase_.weights),
        dtype_(!keeps_stored_types && phase_.weights != "f8" && names_a_dtype(phase_.weights)
                   ? phase_.weights
                   : ""),
        is_step_(phase_.name == "decode"),
        trains_(phase_.trains()),
        tokens_(is_step_ ? 1 : phase_.length),
        rows_(bounded_product(phase_.batch, tokens_)) {}

  std::vector<Layer> list(const std::string& name) && {
    if (model_.patch_size > 0) {
      add("patches", 1,
          fmt::format(
              "conv_fwd:n={0},c={1},h={2},w={2},k={3},r={4},s={4},stride_h={4},stride_w={4}",
              phase_.batch, model_.channels, model_.image_size, model_.hidden, model_.patch_size));
    }
    add_rows("norm", model_.norms_per_layer * model_.layers + 1, model_.norm, rows_, model_.hidden);
    model_.latent.rank > 0 ? add_latent_block() : add_attention_block();
    add_rows("residual", 2 * model_.layers, "add", rows_, model_.hidden);
    add_feed_forward("", "", model_.dense_layers, model_.intermediate, rows_, {});
    if (model_.expert_layers > 0) {
      add_experts();
    }
    if (model_.decodes) {
      add_head();
    }
    ledger_.fill_in(phase_);
    std::vector<std::string> left_out = model_.left_out;
    if (trains_) {
      std::ranges::replace(left_out, around_a_decoder, "looking up embeddings");
    }
    std::ranges::move(ledger_.left_out(), std::back_inserter(left_out));
    const auto network = std::make_shared<const Network>(Network{name, left_out, phase_});
    for (Layer& layer : layers_) {
      layer.origin = {network, {std::string(BatchRule::unknown), phase_.batch}};
    }
    return std::move(layers_);
  }

 private:
  /// The experts that tokens visit, among those that are stored.
  struct Visits {
    std::int64_t visited = 1;
    std::int64_t stored = 1;
  };

  void add(const std::string& name, std::int64_t count, const std::string& key) {
    if (count == 0) {
      return;
    }
    Fields fields = parse_key_fields(key);
    if (!dtype_.empty()) {
      fields["dtype"] = dtype_;
    }
    layers_.push_back({(model_.decodes ? phase_.name + ' ' : "") + name + suffix_,
                       bounded_product(count, 1), std::move(fields)});
  }

  void add_rows(const std::string& name, std::int64_t count, const std::string& op,
                std::int64_t rows, std::int64_t cols) {
    const char separator = op.find(':') == std::string::npos ? ':' : ',';
    add(name, count, fmt::format("{}{}rows={},cols={}", op, separator, rows, cols));
  }

  /// The other layers push its weights out of the caches between two uses, so it is measured cold.
  void time_linear(const std::string& name, std::int64_t count, const LinearShape& shape,
                   const std::string& weights) {
    add(name, count,
        fmt::format("{}m={},n={},k={},cache=cold{}",
                    shape.experts > 1 ? fmt::format("grouped_linear:experts={},", shape.experts)
                                      : "linear:",
                    shape.m, shape.n, shape.k, weights == "float" ? "" : ",weights=" + weights));
  }

  /// The experts of a training step run one by one, since only `linear` has gradients.
  void time_experts(const std::string& name, const FusedProduct& product,
                    const LinearShape& whole) {
    const std::int64_t most =
        trains_ ? 1 : std::max<std::int64_t>(most_grouped_weights / whole.n / whole.k, 1);
    const std::int64_t pieces = divide_up(whole.experts, most);
    std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t> counts;
    for (std::int64_t i = 0; i < pieces; ++i) {
      const std::int64_t first = whole.experts * i / pieces;
      const std::int64_t end = whole.experts * (i + 1) / pieces;
      counts[{end - first, whole.first_row_of(end) - whole.first_row_of(first)}] += product.layers;
    }
    for (const auto& [sizes, count] : counts) {
      time_linear(name, count,
                  {.m = sizes.second, .n = whole.n, .k = whole.k, .experts = sizes.first},
                  product.weights);
    }
  }

  void add_linear(const std::string& name, const Matrices& matrices, std::int64_t rows,
                  std::int64_t visited = 1) {
    const std::vector<FusedProduct> products = ledger_.add(matrices);
    for (const FusedProduct& product : products) {
      time_experts(products.size() > 1 ? name + ' ' + product.weights : name, product,
                   {.m = rows, .n = product.n, .k = matrices.k, .experts = visited});
    }
  }

  void add_rope(const std::string& name, const AttentionLayers& kind, std::int64_t heads) {
    add(name, kind.rope_dim > 0 ? kind.rope_count : 0,
        fmt::format("rope:batch={},heads={},len={},head_dim={}", phase_.batch, heads, tokens_,
                    kind.rope_dim));
  }

  void time_attention(const std::string& name, const AttentionLayers& kind, std::int64_t v_head_dim,
                      std::int64_t pieces, std::int64_t keys, std::int64_t window) {
    add(name, pieces * keys > 0 ? kind.count : 0,
        fmt::format("attention:batch={},heads={},kv_heads={},q_len={},kv_len={},head_dim={},"
                    "v_head_dim={},causal={:d},window={},softcap={},sinks={:d}{}",
                    bounded_product(phase_.batch, pieces), model_.heads, kind.kv_heads,
                    is_step_ ? 1 : keys, keys, kind.head_dim, v_head_dim,
                    model_.is_causal || window > 0, window, model_.softcap, model_.has_sinks,
                    is_step_ ? ",cache=cold" : ""));
  }

  void add_to_cache(std::int64_t layers, std::int64_t tokens, std::int64_t values_of_each) {
    if (model_.decodes && !trains_) {
      phase_.cached_values += static_cast<double>(layers * phase_.batch) *
                              static_cast<double>(tokens) * static_cast<double>(values_of_each);
    }
  }

  void add_attention(const std::string& name, const AttentionLayers& kind) {
    const std::int64_t length = phase_.length;
    const std::int64_t kept = kind.window > 0 ? std::min(kind.window, length) : length;
    add_to_cache(kind.count, kept, 2 * kind.kv_heads * kind.head_dim);
    if (is_step_) {
      time_attention(name, kind, kind.head_dim, 1, kind.is_chunked ? (length - 1) % kept + 1 : kept,
                     0);
    } else if (kind.is_chunked) {
      time_attention(name, kind, kind.head_dim, length / kept, kept, 0);
      time_attention("last chunk's attention", kind, kind.head_dim, 1, length % kept, 0);
    } else {
      time_attention(name, kind, kind.head_dim, 1, length, kept < length ? kept : 0);
    }
  }

  /// All that comes before the attention itself.
  void add_projections(const std::string& prefix, const AttentionLayers& kind) {
    const std::int64_t layers = kind.count;
    const std::int64_t kv_width = kind.kv_heads * kind.head_dim;
    std::vector<MatrixPart> parts{{"attn_q", bounded_product(model_.heads, kind.head_dim)},
                                  {"attn_k", kv_width},
                                  {"attn_v", kv_width}};
    parts.resize(kind.has_value_matrix ? 3 : 2);
    add_linear(prefix + (kind.has_value_matrix ? "query, key, value" : "query, key"),
               {layers, parts, model_.hidden}, rows_);
    for (const auto& [name, heads] : {std::pair{"query", model_.heads}, {"key", kind.kv_heads}}) {
      if (model_.norms_each_head) {
        add_rows(prefix + name + " norm", kind.rope_count, model_.norm,
                 bounded_product(rows_, heads), kind.head_dim);
      } else if (model_.norms_all_heads) {
        add_rows(prefix + name + " norm", layers, model_.norm, rows_, heads * kind.head_dim);
      }
      add_rope(prefix + name + " rope", kind, heads);
    }
    if (model_.norms_values) {
      add_rows(prefix + "value norm", layers, model_.norm, bounded_product(rows_, kind.kv_heads),
               kind.head_dim);
    }
  }

  void add_output(const std::string& name, std::int64_t layers, std::int64_t v_head_dim) {
    add_linear(
        name, {layers, {{"attn_output", model_.hidden}}, bounded_product(model_.heads, v_head_dim)},
        rows_);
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
    add_output("output", usual.count, usual.head_dim);
    add_output("windowed output", other.count, other.head_dim);
  }

  /// A prefill expands the latent vectors into keys and values. A decode step attends to them as
  /// they are, and has each head's own matrices take its query there and its result back.
  void add_latent_block() {
    const auto [rank, query_rank, v_head_dim] = model_.latent;
    AttentionLayers kind = model_.full;
    const std::int64_t layers = kind.count;
    const std::int64_t heads = model_.heads;
    const std::int64_t q_width = bounded_product(heads, kind.head_dim);
    const std::int64_t unturned = kind.head_dim - kind.rope_dim;
    const std::int64_t cached = rank + kind.rope_dim;
    const MatrixPart query =
        query_rank > 0 ? MatrixPart{"attn_q_a", query_rank} : MatrixPart{"attn_q", q_width};
    add_linear("query, latent", {layers, {query, {"attn_kv_a_mqa", cached}}, model_.hidden}, rows_);
    if (query_rank > 0) {
      add_rows("query norm", layers, model_.norm, rows_, query_rank);
      add_linear("query up", {layers, {{"attn_q_b", q_width}}, query_rank}, rows_);
    }
    add_rows("latent norm", layers, model_.norm, rows_, rank);
    add_rope("query rope", kind, heads);
    add_rope("key rope", kind, 1);
    add_to_cache(layers, phase_.length, cached);
    if (is_step_) {
      const std::int64_t rows = bounded_product(rows_, heads);
      add_linear("query into latent", {layers, {{"attn_k_b", rank}}, unturned, heads}, rows, heads);
      kind.kv_heads = 1;
      kind.head_dim = cached;
      time_attention("attention", kind, rank, 1, phase_.length, 0);
      add_linear("value from latent", {layers, {{"attn_v_b", v_head_dim}}, rank, heads}, rows,
                 heads);
    } else {
      add_linear(
          "key, value",
          {layers,
           {{"attn_k_b", heads * unturned}, {"attn_v_b", bounded_product(heads, v_head_dim)}},
           rank},
          rows_);
      time_attention("attention", kind, v_head_dim, 1, phase_.length, 0);
    }
    add_output("output", layers, v_head_dim);
  }

  /// `kind` ends its tensors' names.
  void add_feed_forward(const std::string& prefix, const std::string& kind, std::int64_t layers,
                        std::int64_t width, std::int64_t rows, Visits experts) {
    std::vector<MatrixPart> parts{{"ffn_up" + kind, width}, {"ffn_gate" + kind, width}};
    parts.resize(model_.is_gated ? 2 : 1);
    add_linear(prefix + (model_.is_gated ? "gate, up" : "up"),
               {layers, parts, model_.hidden, experts.stored}, rows, experts.visited);
    std::string op = model_.activation;
    const bool is_fused = model_.is_gated && op != "relu";
    if (is_fused) {
      op = op == "silu" ? "swiglu" : "geglu" + op.substr(std::string_view("gelu").size());
    }
    add_rows(prefix + "activation", layers, op, rows, width);
    add_rows(prefix + "gating", model_.is_gated && !is_fused ? layers : 0, "mul", rows, width);
    add_linear(prefix + "down",
               {layers, {{"ffn_down" + kind, model_.hidden}}, width, experts.stored}, rows,
               experts.visited);
  }

  /// Tokens choose their experts at random, and those that are chosen get even shares.
  void add_experts() {
    const std::int64_t layers = model_.expert_layers;
    add_linear("router", {layers, {{"ffn_gate_inp", model_.experts}}, model_.hidden}, rows_);
    add_rows("router softmax", layers, "softmax", rows_, model_.experts);
    const auto experts = static_cast<double>(model_.experts);
    const double idle_share = std::pow(1 - static_cast<double>(model_.experts_per_token) / experts,
                                       static_cast<double>(rows_));
    const std::int64_t visits = bounded_product(rows_, model_.experts_per_token);
    add_feed_forward("expert ", "_exps", layers, model_.expert_width, visits,
                     {std::llround(experts * (1 - idle_share)), model_.experts});
    add_rows("expert sum", layers, "add", visits, model_.hidden);
    if (model_.shared_expert_width > 0) {
      add_feed_forward("shared ", "_shexp", layers, bounded_product(model_.shared_expert_width, 1),
                       rows_, {});
      add_linear(
          "shared weight",
          {model_.weighs_shared_expert ? layers : 0, {{"ffn_gate_inp_shexp", 1}}, model_.hidden},
          rows_);
    }
  }

  /// For each sequence's last token, or in training for all.
  void add_head() {
    const std::int64_t words = model_.vocabulary;
    const std::int64_t pieces = divide_up(words * model_.hidden, most_head_weights);
    constexpr std::int64_t alignment = 16;
    const std::int64_t piece = std::min(divide_up(words, pieces * alignment) * alignment, words);
    const auto store = [&](const char* tensor) {
      return ledger_.add({1, {{tensor, words}}, model_.hidden}).front().weights;
    };
    const std::string embeddings = store("token_embd");
    const std::string weights = model_.ties_head ? embeddings : store("output");
    const std::int64_t rows = trains_ ? rows_ : phase_.batch;
    time_linear(piece < words ? "head piece" : "head", words / piece, {rows, piece, model_.hidden},
                weights);
    time_linear("last head piece", words % piece > 0 ? 1 : 0, {rows, words % piece, model_.hidden},
                weights);
  }

  const Transformer& model_;
  ModelPhase phase_;
  std::string suffix_;
  WeightLedger ledger_;
  std::string dtype_;  ///< Empty unless the weights' format sets it.
  bool is_step_;
  bool trains_;
  std::int64_t tokens_;  ///< Of one sequence.
  std::int64_t rows_;
  std::vector<Layer> layers_;
};

}  // namespace

std::vector<Layer> phase_layers(const Transformer& model, const ModelPhase& phase,
                                bool keeps_stored_types, const std::string& name,
                                const std::string& suffix) {
  return PhaseLister(model, phase, keeps_stored_types, suffix).list(name);
}

}  // namespace opscope::model_import
