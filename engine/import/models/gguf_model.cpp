// A GGUF file's keys become the config of the same model, and its tensors say each matrix's type.

#include "engine/import/models/gguf_model.h"

#include <re2/re2.h>

#include <fstream>

#include "engine/import/models/config_reader.h"
#include "engine/import/models/gguf_header.h"
#include "engine/import/models/model_config.h"

namespace opscope::model_import {
namespace {

using NamePair = std::pair<std::string_view, std::string_view>;

/// GGUF's name for each architecture, and its `model_type`.
constexpr auto architectures = std::to_array<NamePair>({{"llama", "llama"},
                                                        {"granite", "granite"},
                                                        {"mistral3", "ministral3"},
                                                        {"qwen2", "qwen2"},
                                                        {"qwen2vl", "qwen2_vl_text"},
                                                        {"qwen2moe", "qwen2_moe"},
                                                        {"qwen3", "qwen3"},
                                                        {"qwen3vl", "qwen3_vl_text"},
                                                        {"qwen3moe", "qwen3_moe"},
                                                        {"qwen3vlmoe", "qwen3_vl_moe_text"},
                                                        {"phi3", "phi3"},
                                                        {"olmo2", "olmo2"},
                                                        {"smollm3", "smollm3"},
                                                        {"command-r", "cohere"},
                                                        {"gemma", "gemma"},
                                                        {"gemma2", "gemma2"},
                                                        {"gemma3", "gemma3_text"},
                                                        {"deepseek2", "deepseek_v3"},
                                                        {"glm4moe", "glm4_moe"},
                                                        {"gpt-oss", "gpt_oss"},
                                                        {"minimax-m2", "minimax_m2"},
                                                        {"llama4", "llama4_text"},
                                                        {"gptneox", "gpt_neox"},
                                                        {"gpt2", "gpt2"}});

/// A key without its architecture, and Llama's name for that field.
constexpr auto config_fields = std::to_array<NamePair>(
    {{"block_count", "num_hidden_layers"},
     {"embedding_length", "hidden_size"},
     {"feed_forward_length", "intermediate_size"},
     {"feed_forward_length", "n_inner"},
     {"context_length", "n_positions"},
     {"attention.head_count", "num_attention_heads"},
     {"attention.head_count_kv", "num_key_value_heads"},
     {"attention.key_length", "head_dim"},
     {"attention.sliding_window", "sliding_window"},
     {"attention.sliding_window_pattern", "sliding_window_pattern"},
     {"attention.layer_norm_rms_epsilon", "rms_norm_eps"},
     {"attention.layer_norm_epsilon", "layer_norm_eps"},
     {"attn_logit_softcapping", "attn_logit_softcapping"},
     {"attention.q_lora_rank", "q_lora_rank"},
     {"attention.kv_lora_rank", "kv_lora_rank"},
     {"rope.dimension_count", "rotary_dim"},
     {"expert_count", "num_local_experts"},
     {"expert_used_count", "num_experts_per_tok"},
     {"expert_feed_forward_length", "moe_intermediate_size"},
     {"expert_shared_count", "n_shared_experts"},
     {"expert_shared_feed_forward_length", "shared_expert_intermediate_size"},
     {"leading_dense_block_count", "first_k_dense_replace"},
     {"interleave_moe_layer_step", "interleave_moe_layer_step"}});

/// Each matrix that a file may have, and those that we know it as. A later row wins.
constexpr auto matrix_names =
    std::to_array<NamePair>({{"token_embd", "token_embd"},
                             {"output", "output"},
                             {"attn_qkv", "attn_q attn_k attn_v"},
                             {"attn_q", "attn_q"},
                             {"attn_k", "attn_k"},
                             {"attn_v", "attn_v"},
                             {"attn_output", "attn_output"},
                             {"attn_q_a", "attn_q_a"},
                             {"attn_q_b", "attn_q_b"},
                             {"attn_kv_a_mqa", "attn_kv_a_mqa"},
                             {"attn_kv_b", "attn_k_b attn_v_b"},
                             {"attn_k_b", "attn_k_b"},
                             {"attn_v_b", "attn_v_b"},
                             {"ffn_up", "ffn_up ffn_gate"},
                             {"ffn_gate", "ffn_gate"},
                             {"ffn_down", "ffn_down"},
                             {"ffn_gate_inp", "ffn_gate_inp"},
                             {"ffn_gate_up_exps", "ffn_up_exps ffn_gate_exps"},
                             {"ffn_up_exps", "ffn_up_exps"},
                             {"ffn_gate_exps", "ffn_gate_exps"},
                             {"ffn_down_exps", "ffn_down_exps"},
                             {"ffn_up_shexp", "ffn_up_shexp"},
                             {"ffn_gate_shexp", "ffn_gate_shexp"},
                             {"ffn_down_shexp", "ffn_down_shexp"},
                             {"ffn_gate_inp_shexp", "ffn_gate_inp_shexp"}});

/// Each part's header lists its own tensors, and the first one's has the keys.
GgufHeader whole_header(std::istream& file, const std::filesystem::path& path, std::string& name) {
  GgufHeader header = read_gguf_header(file);
  constexpr std::int64_t most_parts = 1000;
  const std::int64_t parts = ConfigReader(header.keys).number("split.count", 0, 1);
  if (parts <= 1) {
    return header;
  }
  std::string stem;
  if (parts > most_parts || !RE2::FullMatch(name, R"((.*)-\d{5}-of-\d{5})", &stem)) {
    throw InputError(
        fmt::format("it is one of {} parts. opscope reads up to {}, whose names must end as in "
                    "-00001-of-00002.gguf",
                    parts, most_parts));
  }
  name = stem;
  for (std::int64_t part = 1; part <= parts; ++part) {
    const std::string own =
        fmt::format("{}-{:05}-of-{:05}{}", stem, part, parts, path.extension().string());
    if (!is_gguf_file(path.parent_path() / own)) {
      throw InputError(fmt::format("its part {} is not beside it", own));
    }
    std::ifstream other(path.parent_path() / own, std::ios::binary);
    GgufHeader more = in_context(own, [&] { return read_gguf_header(other); });
    if (part == 1) {
      header = std::move(more);
    } else {
      std::ranges::move(more.tensors, std::back_inserter(header.tensors));
    }
  }
  return header;
}

std::string type_of_architecture(const std::string& architecture) {
  refuse_obstacles_of_type(architecture);
  const auto* const found = std::ranges::find(architectures, architecture, &NamePair::first);
  if (found == architectures.end()) {
    throw InputError(fmt::format(
        "unknown architecture {}; opscope reads GGUF files of {}. Try the model's config.json",
        in_quotes(architecture), join(names_of(architectures, &NamePair::first))));
  }
  return std::string(found->second);
}

/// What GGUF says of the heads in other terms than a config.
void describe_heads(const ConfigReader& keys, const std::string& prefix, Config& config) {
  const ConfigReader known(config);
  const std::int64_t usual = known.size({"hidden_size"}) / known.size({"num_attention_heads"});
  const std::int64_t length =
      keys.number(prefix + "attention.key_length_mla", 1, known.number("head_dim", 1, usual));
  const std::int64_t v_length =
      keys.number(prefix + "attention.value_length_mla", 1,
                  keys.number(prefix + "attention.value_length", 1, length));
  const std::int64_t turned = known.number("rotary_dim", 0, length);
  if (known.has("kv_lora_rank")) {
    config.update({{"qk_rope_head_dim", turned},
                   {"qk_nope_head_dim", length - turned},
                   {"v_head_dim", v_length}});
  } else if (v_length != length) {
    throw InputError(
        "its keys and values differ in length, which opscope reads only in latent attention");
  } else {
    config.update({{"head_dim", length},
                   {"partial_rotary_factor",
                    (static_cast<double>(turned) + 0.5) / (static_cast<double>(length) + 0.5)}});
  }
}

void copy_fields(const GgufHeader& header, const std::string& prefix, Config& config) {
  for (const auto& [key, field] : config_fields) {
    nlohmann::json given = header.keys.value(prefix + std::string(key), nlohmann::json());
    if (given.is_array() && field == "sliding_window_pattern" && !given.empty()) {
      config["layer_types"] = names_of(given, [](const nlohmann::json& slides) {
        return slides != 0 ? "sliding_attention" : "full_attention";
      });
      continue;
    }
    if (given.is_array()) {
      if (given.empty() || std::count(given.begin(), given.end(), given[0]) != std::ssize(given)) {
        throw InputError(fmt::format("its {} differs by layer, which opscope cannot time", key));
      }
      given = nlohmann::json(given[0]);
    }
    if (!given.is_null() && (given != 0 || field == "n_shared_experts")) {
      config[field] = given;
    }
  }
}

Config config_of(const GgufHeader& header) {
  const ConfigReader keys(header.keys);
  const std::string architecture = keys.word("general.architecture", "");
  const std::string prefix = architecture + '.';
  Config config{{"model_type", type_of_architecture(architecture)},
                {"num_key_value_heads", nullptr},
                {"q_lora_rank", nullptr},
                {"first_k_dense_replace", 0}};
  copy_fields(header, prefix, config);
  for (const char* key : {"block_count", "embedding_length", "attention.head_count"}) {
    if (!keys.is_set(prefix + key)) {
      throw InputError("it lacks the key " + prefix + key);
    }
  }
  if (keys.is_set(prefix + "pooling_type") || keys.number(prefix + "attention.causal", 0, 1) == 0) {
    throw InputError(
        "it is a model for embeddings or ranking, and makes no text. Give its config.json");
  }
  if (architecture == "gemma3") {
    config.emplace("sliding_window", nullptr);
  } else if (architecture == "llama4") {  // These norms have no weights. Only Maverick lacks them.
    config["use_qk_norm"] = config.value("num_local_experts", Config()) != 128;
  }
  // Layers that predict further tokens do not run.
  config["num_hidden_layers"] =
      keys.size({prefix + "block_count"}) - keys.number(prefix + "nextn_predict_layers", 0, 0);
  describe_heads(keys, prefix, config);
  if (architecture == "llama" && config.contains("num_local_experts")) {
    config["model_type"] = "mixtral";
  } else if (architecture == "olmo2" && config.contains("sliding_window")) {
    config["model_type"] = "olmo3";
  }
  // These families give the experts' width the name that others give the dense block's.
  if (contains(std::array<std::string_view, 3>{"llama4", "gpt-oss", "minimax-m2"}, architecture) &&
      config.contains("moe_intermediate_size")) {
    config["intermediate_size_mlp"] = config.value("intermediate_size", Config());
    config["intermediate_size"] = config["moe_intermediate_size"];
  }
  return config;
}

/// What a file's matrices come to.
struct MatrixSurvey {
  /// By our name and the layer: the row of `matrix_names`, and the type.
  std::map<std::string, std::map<std::int64_t, std::pair<std::ptrdiff_t, std::string>>> types;
  std::map<std::string, double> bytes;  ///< By type.
  double elements = 0;
  std::int64_t words = 0;
  bool norms_heads = false;

  void add(const GgufTensor& tensor, std::int64_t layer, const std::string& name) {
    norms_heads = norms_heads || name == "attn_q_norm";
    const auto* const row = std::ranges::find(matrix_names, name, &NamePair::first);
    if (row == matrix_names.end()) {
      if (tensor.dims.size() > 1 && name != "position_embd" && !name.ends_with("norm")) {
        throw InputError(fmt::format("it has the tensor {}, for which opscope has no layer",
                                     in_quotes(tensor.name)));
      }
      return;
    }
    if (tensor.type == nullptr) {
      throw InputError(fmt::format("its tensor {} has the type {}, which opscope does not know",
                                   in_quotes(tensor.name), tensor.type_number));
    }
    double size = 1;
    for (const std::int64_t dim : tensor.dims) {
      size *= static_cast<double>(dim);
    }
    elements += size;
    bytes[std::string(tensor.type->name)] += tensor.type->bytes_of(size);
    words = name == "token_embd" && !tensor.dims.empty() ? tensor.dims.back() : words;
    for (const std::string& ours : split(row->second, ' ')) {
      auto& known = types[ours][layer];
      known = std::max(known, {row - matrix_names.begin(), std::string(tensor.type->name)});
    }
  }

  /// By their bytes, the largest first.
  std::vector<std::string> ranked_types() const {
    std::vector<std::string> names = names_of(bytes, [](const auto& own) { return own.first; });
    std::ranges::stable_sort(names, std::greater(),
                             [&](const std::string& name) { return bytes.at(name); });
    return names;
  }
};

MatrixSurvey survey_matrices(const GgufHeader& header, std::int64_t layers) {
  const RE2 pattern(R"((?:blk\.(\d{1,9})\.)?(.*)\.weight)");
  MatrixSurvey survey;
  for (const GgufTensor& tensor : header.tensors) {
    std::string number;
    std::string name;
    if (RE2::FullMatch(tensor.name, pattern, &number, &name)) {
      if (const std::int64_t layer = number.empty() ? 0 : std::stoll(number); layer < layers) {
        survey.add(tensor, layer, name);
      }
    }
  }
  if (survey.words == 0) {
    throw InputError("it has no token_embd.weight, so it is not a whole language model");
  }
  return survey;
}

/// Quantized files run in f16, in which llama.cpp keeps the cache.
void describe_tensors(const MatrixSurvey& survey, Config& config) {
  const std::map<std::string, std::string> floats{
      {"f32", "float32"}, {"f16", "float16"}, {"bf16", "bfloat16"}};
  std::vector<std::string> leading = survey.ranked_types();
  const bool has_only_floats =
      std::ranges::all_of(leading, [&](const std::string& type) { return floats.contains(type); });
  config.update({{"vocab_size", survey.words},
                 {"tie_word_embeddings", !survey.types.contains("output")},
                 {"dtype", has_only_floats ? floats.at(leading[0]) : "float16"}});
  config.emplace("use_qk_norm", survey.norms_heads);
  if (has_only_floats) {
    return;
  }
  const bool has_second =
      leading.size() > 1 && survey.bytes.at(leading[1]) > survey.bytes.at(leading[0]) / 20;
  leading.resize(has_second ? 2 : 1);
  Config& stored = config[stored_tensors_field] = {{"label", join(leading, "+")}};
  for (const auto& [name, layers] : survey.types) {
    stored["types"][name] = names_of(layers, [](const auto& layer) { return layer.second.second; });
  }
}

}  // namespace

bool is_gguf_file(const std::filesystem::path& path) {
  std::error_code absent;
  std::string start(4, '\0');
  return std::filesystem::is_regular_file(path, absent) &&
         std::ifstream(path, std::ios::binary).read(start.data(), 4) && start == "GGUF";
}

Preset read_gguf(std::istream& file, const std::filesystem::path& path) {
  std::string name = path.stem();
  const GgufHeader header = whole_header(file, path, name);
  Config config = config_of(header);
  const MatrixSurvey survey =
      survey_matrices(header, ConfigReader(config).size({"num_hidden_layers"}));
  describe_tensors(survey, config);
  Preset preset{.name = name, .title = name, .source = "its GGUF header"};
  take_model_config(config, preset);
  const double implied = transformer_layers(*preset.model, name, {.weights = {"float"}}, {})
                             .front()
                             .origin.network->phase->plain_weights;
  if (implied != survey.elements) {
    throw InputError(
        fmt::format("its matrices hold {:.0f} weights, and a stock {} of its sizes has {:.0f}, so "
                    "its layers must differ",
                    survey.elements, preset.model->type, implied));
  }
  preset.left_out = preset.layers.front().origin.network->left_out;
  for (std::string& stand_in : std::span(preset.left_out).subspan(preset.model->left_out.size())) {
    stand_in += " unless a format is chosen";
  }
  return preset;
}

}  // namespace opscope::model_import
