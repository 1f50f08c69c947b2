#include "engine/import/models/config_layers.h"

#include <cmath>

namespace opscope::model_import {
namespace {

using Numbers = std::vector<std::int64_t>;

constexpr std::int64_t most_layers = 10'000;
constexpr std::int64_t most_experts = 10'000;

/// For each layer.
std::vector<bool> find_ropes(const ConfigReader& config, const Family& family,
                             std::int64_t layers) {
  std::vector<bool> ropes(layers, family.has_rope);
  if (config.heeds("no_rope_layers")) {
    const auto listed = config.value<Numbers>("no_rope_layers", {});
    const std::int64_t interval = config.size({"no_rope_layer_interval"});
    for (std::int64_t i = 0; i < layers; ++i) {
      ropes[i] = i < std::ssize(listed) ? listed[i] != 0 : (i + 1) % interval != 0;
    }
  }
  return ropes;
}

bool has_window_by_rule(const ConfigReader& config, Windows rule, std::int64_t layer,
                        bool has_rope) {
  switch (rule) {
    case Windows::from_max_window_layers:
      return layer >= config.number("max_window_layers", 0, 0);
    case Windows::even_below_max_window_layers:
      return layer % 2 == 0 && layer < config.number("max_window_layers", 0, 0);
    case Windows::all_but_each_nth:
      return (layer + 1) % config.size({"sliding_window_pattern"}) != 0;
    case Windows::all_but_first_of_each_n:
      return layer % config.size({"sliding_window_pattern"}) != 0;
    case Windows::without_rope:
      return !has_rope;
    case Windows::chunks_with_rope:
      return has_rope;
    default:
      return rule == Windows::all;
  }
}

std::vector<std::string> layer_types_in(const ConfigReader& config) {
  auto types = config.value<std::vector<std::string>>("layer_types", {});
  for (const std::string& type : types) {
    if (type != "full_attention" && type != "sliding_attention" && type != "chunked_attention") {
      throw InputError(
          fmt::format("layer_types has {}, for which opscope has no op", in_quotes(type)));
    }
  }
  return types;
}

std::int64_t rope_width(const ConfigReader& config, std::int64_t head_dim, double share) {
  share = config.part("rope_parameters").value("partial_rotary_factor", share);
  if (share < 0 || share > 1) {
    throw InputError(fmt::format("the share of a head that rope turns cannot be {}", share));
  }
  return static_cast<std::int64_t>(share * static_cast<double>(head_dim)) / 2 * 2;
}

AttentionLayers usual_attention(const ConfigReader& config, const Family& family,
                                const Transformer& model) {
  if (!config.has("head_dim") && model.hidden % model.heads != 0) {
    throw InputError(fmt::format("the hidden size {} is no multiple of the {} heads", model.hidden,
                                 model.heads));
  }
  AttentionLayers usual{.kv_heads = model.heads, .head_dim = model.hidden / model.heads};
  if (family.is_gated) {  // The older families have no such fields.
    usual.kv_heads = config.mentions("num_key_value_heads")
                         ? config.number("num_key_value_heads", 1, model.heads)
                         : config.size({"num_key_value_heads"});
    usual.head_dim = config.number("head_dim", 1, usual.head_dim);
  }
  usual.rope_dim = usual.head_dim;
  if (config.heeds("rotary_dim") && config.has("rotary_dim")) {
    usual.rope_dim = std::min(config.size({"rotary_dim"}), usual.head_dim);
  } else if (config.heeds("partial_rotary_factor")) {
    usual.rope_dim = rope_width(config, usual.head_dim, config.value("partial_rotary_factor", 1.0));
  }
  return usual;
}

/// Gemma 4's layers without a window have other heads.
void read_global_heads(const ConfigReader& config, AttentionLayers& full) {
  full.head_dim = config.number("global_head_dim", 1, full.head_dim);
  const ConfigReader rope = config.part("rope_parameters").part("full_attention");
  full.rope_dim = rope_width(rope, full.head_dim, rope.value("partial_rotary_factor", 0.25));
  if (config.value("attention_k_eq_v", false)) {
    full.has_value_matrix = false;
    full.kv_heads = config.number("num_global_key_value_heads", 1, full.kv_heads);
  }
}

AttentionLayers latent_attention(const ConfigReader& config, Transformer& model) {
  model.latent = {config.size({"kv_lora_rank"}), config.number("q_lora_rank", 0, 0),
                  config.size({"v_head_dim"})};
  const std::int64_t turned = config.size({"qk_rope_head_dim"});
  return {.kv_heads = model.heads,
          .head_dim = config.size({"qk_nope_head_dim"}) + turned,
          .rope_dim = turned};
}

void read_attention(const ConfigReader& config, const Family& family, Transformer& model) {
  if (!config.heeds("kv_lora_rank") && config.is_set("kv_lora_rank")) {
    throw InputError(fmt::format("{} has no latent attention, and yet the config has kv_lora_rank",
                                 in_quotes(model.type)));
  }
  model.full = model.local = config.heeds("kv_lora_rank") ? latent_attention(config, model)
                                                          : usual_attention(config, family, model);
  model.softcap = config.number("attn_logit_softcapping", 0, 0);
  model.has_sinks = family.has_sinks;
  if (config.heeds("global_head_dim")) {
    read_global_heads(config, model.full);
  }
  const bool is_on = family.windows != Windows::none && !config.turns_off("use_sliding_window");
  model.local.window = is_on ? config.number("sliding_window", 1, 0) : 0;
  model.local.is_chunked = family.windows == Windows::chunks_with_rope;
  const std::vector<std::string> types = layer_types_in(config);
  const std::vector<bool> ropes = find_ropes(config, family, model.layers);
  for (std::int64_t i = 0; i < model.layers; ++i) {
    const bool is_local =
        model.local.window > 0 &&
        (i < std::ssize(types) ? types[i] != "full_attention"
                               : has_window_by_rule(config, family.windows, i, ropes[i]));
    AttentionLayers& kind = is_local ? model.local : model.full;
    ++kind.count;
    kind.rope_count += ropes[i] ? 1 : 0;
  }
  for (const AttentionLayers& kind : {model.full, model.local}) {
    if (model.heads % kind.kv_heads != 0) {
      throw InputError(
          fmt::format("num_attention_heads ({}) is no multiple of num_key_value_heads ({})",
                      model.heads, kind.kv_heads));
    }
  }
  if (!model.is_causal && model.local.count > 0) {
    ++model.local.window;
    model.left_out.emplace_back("windows to both sides, which are timed as causal ones as wide");
  }
  const bool is_off = config.turns_off("use_qk_norm");
  model.norms_each_head = !is_off && family.head_norms == HeadNorms::each_head;
  model.norms_all_heads = !is_off && family.head_norms == HeadNorms::all_heads;
  model.norms_values = family.norms_values;
}

std::int64_t count_expert_layers(const ConfigReader& config, std::int64_t layers) {
  const auto number = [&](const char* name, std::int64_t low) {
    return config.heeds(name) ? config.number(name, low, low) : low;
  };
  const auto list = [&](const char* name) {
    return config.heeds(name) ? config.value<Numbers>(name, {}) : Numbers();
  };
  const std::int64_t step = number("decoder_sparse_step", 1);
  const Numbers dense = list("mlp_only_layers");
  const Numbers sparse = list("moe_layers");
  const bool are_listed = config.heeds("moe_layers") && config.has("moe_layers");
  std::int64_t count = 0;
  for (std::int64_t i = number("first_k_dense_replace", 0); i < layers; ++i) {
    const bool is_sparse = are_listed ? contains(sparse, i) : (i + 1) % step == 0;
    count += is_sparse && !contains(dense, i) ? 1 : 0;
  }
  return count;
}

void read_experts(const ConfigReader& config, const Family& family, Transformer& model) {
  model.experts = config.size({"num_local_experts", "num_experts", "n_routed_experts"});
  if (model.experts > most_experts) {
    throw InputError(fmt::format("it is past the limit of {} experts", most_experts));
  }
  model.experts_per_token = config.size({"num_experts_per_tok"});
  if (model.experts_per_token > model.experts) {
    throw InputError(fmt::format("num_experts_per_tok is more than the {} experts", model.experts));
  }
  model.expert_width = config.size({"moe_intermediate_size"});
  model.weighs_shared_expert = family.experts == Experts::with_a_gated_one;
  if (model.weighs_shared_expert) {
    model.shared_expert_width = config.size({"shared_expert_intermediate_size"});
  } else if (config.heeds("n_shared_experts")) {
    model.shared_expert_width = model.expert_width * config.number("n_shared_experts", 0, 0);
  }
  model.expert_layers = count_expert_layers(config, model.layers);
  if (family.experts == Experts::beside_dense_block) {
    model.norms_per_layer += 4;  // The router's, and those that keep the two blocks apart.
  } else {
    model.dense_layers -= model.expert_layers;
  }
  model.left_out.emplace_back("choosing experts, and moving tokens to them");
}

std::string activation_in(const ConfigReader& config) {
  static const std::map<std::string, std::string> ops{
      {"gelu", "gelu"}, {"gelu_new", "gelu:tanh=1"},          {"gelu_fast", "gelu:tanh=1"},
      {"relu", "relu"}, {"gelu_pytorch_tanh", "gelu:tanh=1"}, {"silu", "silu"},
      {"swish", "silu"}};
  const std::string name = config.word("hidden_act", "silu");
  if (!ops.contains(name)) {
    throw InputError(fmt::format("{} is {}, for which opscope has no op",
                                 config.spelling("hidden_act"), in_quotes(name)));
  }
  return ops.at(name);
}

void read_feed_forward(const ConfigReader& config, const Family& family, Transformer& model) {
  model.activation = activation_in(config);
  model.is_gated = family.is_gated;
  model.dense_layers = model.layers;
  if (family.experts != Experts::none && !config.turns_off("enable_moe_block")) {
    read_experts(config, family, model);
  }
  if (config.heeds("n_inner")) {
    model.intermediate = config.number("n_inner", 1, 4 * model.hidden);
  } else if (model.dense_layers > 0) {
    model.intermediate = config.size({"intermediate_size"});
  }
}

}  // namespace

void read_layers(const ConfigReader& config, const Family& family, Transformer& model) {
  model.layers = config.size({"num_hidden_layers"});
  if (model.layers > most_layers) {
    throw InputError(fmt::format("it is past the limit of {} layers", most_layers));
  }
  model.hidden = config.size({"hidden_size"});
  model.heads = config.size({"num_attention_heads"});
  model.norms_per_layer = family.norms_per_layer;
  model.norm = family.has_layer_norms ? "layer_norm" : "rms_norm";
  for (const char* name : {"rms_norm_eps", "layer_norm_eps", "layer_norm_epsilon", "norm_eps"}) {
    if (config.has(name)) {
      model.norm += fmt::format(":eps={}", config.value(name, 0.0));
      break;
    }
  }
  read_attention(config, family, model);
  read_feed_forward(config, family, model);
}

}  // namespace opscope::model_import
