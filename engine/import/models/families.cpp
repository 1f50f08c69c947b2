#include "engine/import/models/families.h"

#include <fmt/format.h>

#include <array>

#include "engine/base/names.h"
#include "engine/import/foreign_text.h"

namespace opscope::model_import {
namespace {

constexpr std::string_view llama_sizes = R"({"num_hidden_layers": 32, "hidden_size": 4096,
    "intermediate_size": 11008, "num_attention_heads": 32, "vocab_size": 32000})";
constexpr std::string_view mistral_sizes = R"({"num_hidden_layers": 32, "hidden_size": 4096,
    "intermediate_size": 14336, "num_attention_heads": 32, "num_key_value_heads": 8,
    "vocab_size": 32000})";
constexpr std::string_view qwen_sizes = R"({"num_hidden_layers": 32, "hidden_size": 4096,
    "intermediate_size": 22016, "num_attention_heads": 32, "num_key_value_heads": 32,
    "vocab_size": 151936})";
constexpr std::string_view qwen_window =
    R"({"use_sliding_window": false, "sliding_window": 4096, "max_window_layers": 28})";
constexpr std::string_view as_many_kv_heads = R"({"num_key_value_heads": null})";
constexpr std::string_view gemma_names = R"({"hidden_act": "hidden_activation"})";
constexpr std::string_view experts_as_wide = R"({"moe_intermediate_size": "intermediate_size"})";

constexpr Family encoder(std::string_view types, std::string_view names = "{}") {
  return {.types = types,
          .defaults = R"({"hidden_act": "gelu", "is_decoder": false})",
          .names = names,
          .is_encoder = true,
          .has_layer_norms = true,
          .has_rope = false,
          .is_gated = false};
}

constexpr std::array all_families{
    Family{.types = "llama granite", .defaults = as_many_kv_heads, .sizes = llama_sizes},
    Family{.types = "mistral ministral",
           .defaults = R"({"sliding_window": 4096})",
           .sizes = mistral_sizes,
           .windows = Windows::all},
    Family{.types = "ministral3", .defaults = R"({"head_dim": 128})", .windows = Windows::all},
    Family{.types = "mixtral",
           .names = experts_as_wide,
           .windows = Windows::all,
           .experts = Experts::routed},
    Family{.types = "qwen2",
           .defaults = qwen_window,
           .sizes = qwen_sizes,
           .windows = Windows::from_max_window_layers},
    Family{.types = "qwen2_vl qwen2_vl_text qwen2_5_vl qwen2_5_vl_text",
           .defaults =
               R"({"use_sliding_window": false, "sliding_window": 4096, "max_window_layers": 80})",
           .windows = Windows::from_max_window_layers},
    Family{.types = "qwen2_moe",
           .defaults = R"({"use_sliding_window": false, "sliding_window": 4096,
               "max_window_layers": 28, "decoder_sparse_step": 1, "mlp_only_layers": []})",
           .windows = Windows::even_below_max_window_layers,
           .experts = Experts::with_a_gated_one},
    Family{.types = "qwen3 qwen3_vl_text",
           .defaults = R"({"use_sliding_window": false, "sliding_window": 4096,
               "max_window_layers": 28, "head_dim": 128})",
           .sizes = qwen_sizes,
           .head_norms = HeadNorms::each_head,
           .windows = Windows::from_max_window_layers},
    Family{.types = "qwen3_moe qwen3_vl_moe_text",
           .defaults = R"({"use_sliding_window": false, "sliding_window": 4096,
               "decoder_sparse_step": 1, "mlp_only_layers": []})",
           .head_norms = HeadNorms::each_head,
           .windows = Windows::all,
           .experts = Experts::routed},
    Family{.types = "phi3",
           .defaults = R"({"num_key_value_heads": null, "partial_rotary_factor": 1})",
           .windows = Windows::all},
    Family{.types = "olmo2", .defaults = as_many_kv_heads, .head_norms = HeadNorms::all_heads},
    Family{.types = "olmo3",
           .defaults = R"({"num_key_value_heads": null, "sliding_window": 4096,
               "sliding_window_pattern": 4})",
           .head_norms = HeadNorms::all_heads,
           .windows = Windows::all_but_each_nth},
    Family{.types = "smollm3",
           .defaults = R"({"tie_word_embeddings": true, "use_sliding_window": false,
               "no_rope_layers": [], "no_rope_layer_interval": 4})",
           .windows = Windows::without_rope},
    Family{.types = "cohere",
           .defaults = R"({"num_key_value_heads": null, "tie_word_embeddings": true,
               "use_qk_norm": false})",
           .has_layer_norms = true,
           .norms_per_layer = 1,
           .head_norms = HeadNorms::each_head},
    Family{.types = "gemma",
           .defaults = R"({"tie_word_embeddings": true, "hidden_act": "gelu_pytorch_tanh",
               "head_dim": 256})",
           .sizes = R"({"vocab_size": 256000})",
           .names = gemma_names},
    Family{.types = "gemma2",
           .defaults = R"({"tie_word_embeddings": true, "hidden_act": "gelu_pytorch_tanh",
               "head_dim": 256, "sliding_window": 4096, "sliding_window_pattern": 2,
               "attn_logit_softcapping": 50})",
           .sizes = R"({"num_hidden_layers": 26, "hidden_size": 2304, "intermediate_size": 9216,
               "num_attention_heads": 8, "num_key_value_heads": 4, "vocab_size": 256000})",
           .names = gemma_names,
           .norms_per_layer = 4,
           .windows = Windows::all_but_each_nth},
    Family{.types = "gemma3_text",
           .defaults = R"({"tie_word_embeddings": true, "hidden_act": "gelu_pytorch_tanh",
               "num_attention_heads": 8, "num_key_value_heads": 4, "head_dim": 256,
               "vocab_size": 262208, "sliding_window": 4096, "sliding_window_pattern": 6})",
           .sizes = R"({"num_hidden_layers": 26, "hidden_size": 2304, "intermediate_size": 9216})",
           .names = gemma_names,
           .norms_per_layer = 4,
           .head_norms = HeadNorms::each_head,
           .windows = Windows::all_but_each_nth},
    Family{
        .types = "gemma4_text",
        .defaults = R"({"tie_word_embeddings": true, "hidden_act": "gelu_pytorch_tanh",
               "head_dim": 256, "global_head_dim": 512, "attention_k_eq_v": false,
               "sliding_window": 512, "sliding_window_pattern": 6, "enable_moe_block": false,
               "hidden_size_per_layer_input": 256})",
        .names = R"({"hidden_act": "hidden_activation", "num_experts_per_tok": "top_k_experts"})",
        .norms_per_layer = 4,
        .head_norms = HeadNorms::each_head,
        .norms_values = true,
        .windows = Windows::all_but_each_nth,
        .experts = Experts::beside_dense_block},
    Family{.types = "glm4_moe",
           .defaults = R"({"partial_rotary_factor": 0.5, "use_qk_norm": false,
               "first_k_dense_replace": 1, "n_shared_experts": 1})",
           .head_norms = HeadNorms::each_head,
           .experts = Experts::routed},
    Family{.types = "deepseek_v3 kimi_k2",
           .defaults = R"({"num_key_value_heads": null, "kv_lora_rank": 512, "q_lora_rank": 1536,
               "qk_nope_head_dim": 128, "qk_rope_head_dim": 64, "v_head_dim": 128,
               "first_k_dense_replace": 3, "n_shared_experts": 1})",
           .experts = Experts::routed},
    Family{.types = "gpt_oss",
           .defaults = R"({"head_dim": 64, "sliding_window": 128, "sliding_window_pattern": 2})",
           .names = experts_as_wide,
           .has_sinks = true,
           .windows = Windows::all_but_each_nth,
           .experts = Experts::routed},
    Family{.types = "minimax_m2",
           .defaults = R"({"head_dim": 128, "rotary_dim": null, "partial_rotary_factor": 1})",
           .names = experts_as_wide,
           .head_norms = HeadNorms::all_heads,
           .experts = Experts::routed},
    Family{.types = "llama4_text",
           .defaults = R"({"head_dim": 128, "intermediate_size_mlp": 16384, "use_qk_norm": true,
               "attention_chunk_size": 8192, "no_rope_layers": [], "no_rope_layer_interval": 4,
               "decoder_sparse_step": 1, "moe_layers": null, "n_shared_experts": 1})",
           .names = R"({"intermediate_size": "intermediate_size_mlp",
               "moe_intermediate_size": "intermediate_size",
               "decoder_sparse_step": "interleave_moe_layer_step",
               "sliding_window": "attention_chunk_size"})",
           .head_norms = HeadNorms::each_head,
           .windows = Windows::chunks_with_rope,
           .experts = Experts::routed},
    Family{.types = "gpt_neox",
           .defaults = R"({"hidden_act": "gelu", "partial_rotary_factor": 0.25})",
           .names = R"({"partial_rotary_factor": "rotary_pct"})",
           .has_layer_norms = true,
           .is_gated = false},
    Family{.types = "gpt2",
           .defaults = R"({"tie_word_embeddings": true, "hidden_act": "gelu_new", "n_inner": null,
               "n_positions": 1024})",
           .names = R"({"num_hidden_layers": "n_layer", "hidden_size": "n_embd",
               "num_attention_heads": "n_head", "hidden_act": "activation_function"})",
           .has_layer_norms = true,
           .has_rope = false,
           .is_gated = false},
    encoder("bert roberta xlm-roberta camembert vit"),
    encoder("distilbert", R"({"num_hidden_layers": "n_layers", "hidden_size": "dim",
        "num_attention_heads": "n_heads", "intermediate_size": "hidden_dim",
        "hidden_act": "activation"})"),
    Family{.types = "modernbert",
           .defaults = R"({"num_key_value_heads": null, "hidden_act": "gelu",
               "local_attention": 128, "sliding_window_pattern": 3})",
           .names = R"({"hidden_act": "hidden_activation", "sliding_window": "local_attention",
               "sliding_window_pattern": "global_attn_every_n_layers"})",
           .is_encoder = true,
           .has_layer_norms = true,
           .windows = Windows::all_but_first_of_each_n}};

/// Their signs are parts of the type's name.
constexpr std::array by_type{
    Obstacle{
        "mamba jamba bamba zamba nemotron_h falcon_h1 falcon-h1 granitemoehybrid granitehybrid",
        "Mamba layers"},
    Obstacle{"qwen3_next qwen3next qwen3_5 qwen35 kimi_linear kimi-linear", "DeltaNet layers"},
    Obstacle{"deepseek_v32 deepseek32 glm_moe_dsa glm-dsa minimax_m3 minimax-m3",
             "a sparse indexer"},
    Obstacle{"deepseek_v4 deepseek4", "compressed attention"}};

constexpr std::array by_field{
    Obstacle{"index_topk", "a sparse indexer"},
    Obstacle{"draft_vocab_size eagle_config medusa_num_heads", "the layers of a draft model"},
    Obstacle{"hidden_size_per_layer_input", "inputs for each layer"},
    Obstacle{"num_kv_shared_layers", "layers that share a cache"},
    Obstacle{"per_layer_config", "sizes that differ by layer"},
    Obstacle{"add_cross_attention", "cross-attention"}};

}  // namespace

std::span<const Family> families() {
  return all_families;
}

void refuse_obstacles_of_type(const std::string& type) {
  for (const auto& [signs, what] : by_type) {
    if (std::ranges::any_of(split(signs, ' '), std::bind_front(has_part, type))) {
      throw InputError(
          fmt::format("{} has {}, for which opscope has no op", in_quotes(type), what));
    }
  }
}

std::span<const Obstacle> obstacles_by_field() {
  return by_field;
}

}  // namespace opscope::model_import
