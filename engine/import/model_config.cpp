#include "engine/import/model_config.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/json.h"
#include "engine/base/names.h"

namespace opscope {
namespace {

using Config = nlohmann::ordered_json;

/// A field that is null counts as absent.
class ConfigReader {
 public:
  explicit ConfigReader(const Config& config) : config_(config) {}

  bool mentions(const char* name) const { return config_.contains(name); }
  bool has(const char* name) const { return mentions(name) && !config_.at(name).is_null(); }

  std::int64_t number(const char* name, std::int64_t low, std::int64_t standard) const {
    if (!has(name)) {
      return standard;
    }
    const Config& value = config_.at(name);
    const std::string text = value.is_primitive() ? value.dump() : "a list";
    // Programs write whole numbers as 28.0 too.
    return parse_integer(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text, name, low,
                         max_dimension);
  }

  /// The first of these names that is there.
  std::int64_t size(const std::vector<const char*>& names) const {
    const auto found = std::ranges::find_if(names, [&](const char* name) { return has(name); });
    if (found == names.end()) {
      throw InputError("the config lacks " + join(names_of(names), " or "));
    }
    return number(*found, 1, 0);
  }

  template <class T>
  T value(const char* name, const T& standard) const {
    try {
      return has(name) ? config_.at(name).get<T>() : standard;
    } catch (const Config::exception&) {
      throw InputError(fmt::format("{} cannot be {}", name, in_quotes(config_.at(name).dump())));
    }
  }

  std::string word(const char* name, const std::string& standard) const {
    return to_lower(value(name, standard));
  }

 private:
  const Config& config_;
};

std::int64_t even_head_dim(const Transformer& model) {
  if (model.hidden % model.heads != 0) {
    throw InputError(fmt::format("the hidden size {} is no multiple of the {} heads", model.hidden,
                                 model.heads));
  }
  return model.hidden / model.heads;
}

void read_window(const ConfigReader& config, Transformer& model) {
  const bool is_qwen = model.type.starts_with("qwen");
  if (model.type == "llama" || (is_qwen && !config.value("use_sliding_window", false))) {
    return;
  }
  // Where the field is absent rather than null, the transformers library has a default.
  const bool has_default = model.type != "mixtral" && !config.mentions("sliding_window");
  model.window = config.number("sliding_window", 1, has_default ? 4096 : 0);
  if (model.window == 0) {
    return;
  }
  model.windowed_layers = model.layers;
  if (config.has("layer_types")) {
    model.windowed_layers = std::ranges::count(
        config.value<std::vector<std::string>>("layer_types", {}), "sliding_attention");
  } else if (is_qwen && model.type != "qwen3_moe") {
    model.windowed_layers -= config.number("max_window_layers", 0, 28);
  }
  model.windowed_layers = std::clamp<std::int64_t>(model.windowed_layers, 0, model.layers);
}

void read_experts(const ConfigReader& config, Transformer& model) {
  model.experts = config.size({"num_local_experts", "num_experts", "n_routed_experts"});
  model.experts_per_token = config.size({"num_experts_per_tok"});
  if (model.experts_per_token > model.experts) {
    throw InputError(fmt::format("num_experts_per_tok is more than the {} experts", model.experts));
  }
  model.expert_width = model.type == "mixtral"
                           ? config.size({"moe_intermediate_size", "intermediate_size"})
                           : config.size({"moe_intermediate_size"});
  if (model.type == "qwen2_moe") {
    model.shared_expert_width = config.size({"shared_expert_intermediate_size"});
  }
  const std::int64_t step = config.number("decoder_sparse_step", 1, 1);
  auto dense = config.value<std::set<std::int64_t>>("mlp_only_layers", {});
  std::erase_if(dense, [&](auto i) { return i < 0 || i >= model.layers || (i + 1) % step != 0; });
  model.expert_layers = model.layers / step - std::ssize(dense);
  model.left_out.emplace_back("choosing experts, and moving tokens to them");
}

void read_llama_kind(const ConfigReader& config, Transformer& model) {
  model.layers = config.size({"num_hidden_layers"});
  model.hidden = config.size({"hidden_size"});
  model.heads = config.size({"num_attention_heads"});
  // The others' defaults in the transformers library are those of one published size.
  model.kv_heads = model.type == "llama" || config.mentions("num_key_value_heads")
                       ? config.number("num_key_value_heads", 1, model.heads)
                       : config.size({"num_key_value_heads"});
  model.head_dim = config.has("head_dim") || model.type == "qwen3" ? config.size({"head_dim"})
                                                                   : even_head_dim(model);
  model.vocabulary = config.size({"vocab_size"});
  model.ties_head = config.value("tie_word_embeddings", false);
  model.norms_heads = model.type.starts_with("qwen3");
  if (const std::string act = config.word("hidden_act", "silu"); act != "silu" && act != "swish") {
    throw InputError(
        fmt::format("hidden_act is {}, and only silu is known for {}", in_quotes(act), model.type));
  }
  read_window(config, model);
  if (model.type == "mixtral" || model.type.ends_with("_moe")) {
    read_experts(config, model);
  }
  if (model.expert_layers < model.layers) {
    model.intermediate = config.size({"intermediate_size"});
  }
}

std::string activation_in(const ConfigReader& config, const char* field, const char* standard) {
  static const std::map<std::string, std::string> ops{
      {"gelu", "gelu"}, {"gelu_new", "gelu:tanh=1"},          {"gelu_fast", "gelu:tanh=1"},
      {"relu", "relu"}, {"gelu_pytorch_tanh", "gelu:tanh=1"}, {"silu", "silu"},
      {"swish", "silu"}};
  const auto name = [](const auto& entry) { return entry.first; };
  return find_named(ops, config.word(field, standard), field, name).second;
}

/// With layer norms, learnt positions and a plain feed-forward block.
void read_classic(const ConfigReader& config, Transformer& model) {
  model.norm = "layer_norm";
  model.has_rope = false;
  model.decodes = model.fuses_qkv = model.ties_head = model.type == "gpt2";
  if (model.decodes) {
    model.layers = config.size({"n_layer", "num_hidden_layers"});
    model.hidden = config.size({"n_embd", "hidden_size"});
    model.heads = config.size({"n_head", "num_attention_heads"});
    model.intermediate = config.number("n_inner", 1, 4 * model.hidden);
    model.vocabulary = config.size({"vocab_size"});
    model.activation = activation_in(config, "activation_function", "gelu_new");
    model.left_out.push_back(
        fmt::format("its limit of {} positions, past which the real model cannot go",
                    config.number("n_positions", 1, 1024)));
  } else if (model.type == "distilbert") {
    model.layers = config.size({"n_layers"});
    model.hidden = config.size({"dim"});
    model.heads = config.size({"n_heads"});
    model.intermediate = config.size({"hidden_dim"});
    model.activation = activation_in(config, "activation", "gelu");
  } else {
    model.layers = config.size({"num_hidden_layers"});
    model.hidden = config.size({"hidden_size"});
    model.heads = config.size({"num_attention_heads"});
    model.intermediate = config.size({"intermediate_size"});
    model.activation = activation_in(config, "hidden_act", "gelu");
  }
  model.kv_heads = model.heads;
  model.head_dim = even_head_dim(model);
  if (model.type == "vit") {
    model.image_size = config.size({"image_size"});
    model.patch_size = config.size({"patch_size"});
    model.channels = config.number("num_channels", 1, 3);
  }
}

struct Architecture {
  std::string_view type;
  void (*read)(const ConfigReader&, Transformer&);
};

constexpr std::array<Architecture, 12> architectures{{
    {"llama", read_llama_kind},
    {"mistral", read_llama_kind},
    {"mixtral", read_llama_kind},
    {"qwen2", read_llama_kind},
    {"qwen2_moe", read_llama_kind},
    {"qwen3", read_llama_kind},
    {"qwen3_moe", read_llama_kind},
    {"gpt2", read_classic},
    {"bert", read_classic},
    {"distilbert", read_classic},
    {"roberta", read_classic},
    {"vit", read_classic},
}};

Transformer read_transformer(const Config& whole) {
  const bool is_nested = whole.contains("text_config") && whole.at("text_config").is_object();
  const ConfigReader outer(whole);
  const ConfigReader config(is_nested ? whole.at("text_config") : whole);
  Transformer model{config.word("model_type", outer.word("model_type", ""))};
  if (config.has("kv_lora_rank")) {
    throw InputError(in_quotes(model.type) + " has latent attention, for which opscope has no op");
  }
  if (model.type.empty()) {
    throw InputError("the config lacks model_type");
  }
  find_named(architectures, model.type, "model_type", &Architecture::type).read(config, model);
  for (const char* name : {"rms_norm_eps", "layer_norm_eps", "layer_norm_epsilon"}) {
    if (config.has(name)) {
      model.norm += fmt::format(":eps={}", config.value(name, 0.0));
      break;
    }
  }
  if (model.heads % model.kv_heads != 0) {
    throw InputError(
        fmt::format("num_attention_heads ({}) is no multiple of num_key_value_heads ({})",
                    model.heads, model.kv_heads));
  }
  const auto dtype_in = [](const ConfigReader& reader, const std::string& standard) {
    return reader.word("dtype", reader.word("torch_dtype", standard));
  };
  const std::map<std::string, std::string> narrow{{"bfloat16", "bf16"}, {"float16", "f16"}};
  const std::string dtype = dtype_in(config, dtype_in(outer, ""));
  model.dtype = narrow.contains(dtype) ? narrow.at(dtype) : "f32";
  model.left_out.emplace_back(model.decodes ? "looking up embeddings, appending to the key-value "
                                              "cache and sampling"
                                            : "the embeddings and any task's head");
  if (is_nested) {
    model.left_out.emplace_back("all but the text model");
  }
  if (outer.has("quantization_config")) {
    model.left_out.emplace_back("its own quantization, in whose place --weights stands");
  }
  return model;
}

}  // namespace

bool is_model_config(const Config& document) {
  return !document.contains("layers") &&
         (document.contains("model_type") || document.contains("architectures") ||
          document.contains("text_config") || document.contains("hidden_size"));
}

void take_model_config(const Config& config, Preset& preset) {
  preset.model = read_transformer(config);
  preset.model_config = config.dump(-1, ' ', false, Config::error_handler_t::replace);
  preset.layers = transformer_layers(*preset.model, preset.name, {}, {});
  preset.defaults.dtypes = {preset.model->dtype};
  if (preset.description.empty()) {
    preset.description = fmt::format("A {} model of {} in {}.", preset.model->type,
                                     counted(preset.model->layers, "layer"), preset.model->dtype);
  }
}

}  // namespace opscope
