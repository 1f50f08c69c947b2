#include "engine/import/models/model_config.h"

#include "engine/import/foreign_text.h"
#include "engine/import/models/config_layers.h"

namespace opscope::model_import {
namespace {

void refuse_obstacles(const ConfigReader& config, const std::string& type) {
  for (const auto& [signs, what] : obstacles_by_field()) {
    for (const std::string& field : split(signs, ' ')) {
      if (config.is_set(field)) {
        throw InputError(
            fmt::format("{} has {} ({}), which opscope cannot time", in_quotes(type), what, field));
      }
    }
  }
}

const Family& family_of(const std::string& type) {
  std::vector<std::string> known;
  for (const Family& family : families()) {
    for (const std::string& own : split(family.types, ' ')) {
      if (known.emplace_back(own) == type) {
        return family;
      }
    }
  }
  throw InputError(
      fmt::format("unknown model_type {}; opscope reads {}. For any other, export the model to "
                  "ONNX, or record a trace",
                  in_quotes(type), join(known)));
}

/// Empty if the config names none.
std::string class_in(const ConfigReader& config) {
  const auto classes = config.value<std::vector<std::string>>("architectures", {});
  return classes.empty() ? "" : classes.front();
}

/// How the stock classes end that have no head over the vocabulary, or make no text with it.
constexpr std::array<std::string_view, 11> encoding_tasks{
    "model",          "forsequenceclassification", "fortokenclassification",
    "formaskedlm",    "forquestionanswering",      "formultiplechoice",
    "forpretraining", "fornextsentenceprediction", "forimageclassification",
    "forretrieval",   "formaskedimagemodeling"};
constexpr std::array<std::string_view, 3> decoding_tasks{"forcausallm", "lmheadmodel",
                                                         "forconditionalgeneration"};

/// Throws an InputError unless it is one of the library's own classes for that type.
bool is_a_decoding_class(const std::string& name, const std::string& type, const Family& family) {
  const std::string plain = to_lower(without_marks(name, "_"));
  const std::string stem = without_marks(type, "_-");
  const std::string first = without_marks(split(family.types, ' ').front(), "_-");
  for (const std::string& start : {stem, stem.substr(0, stem.rfind("text")), first}) {
    const std::string task = plain.starts_with(start) ? plain.substr(start.size()) : "";
    const bool decodes = !family.is_encoder && contains(decoding_tasks, task);
    if (decodes || contains(encoding_tasks, task)) {
      return decodes;
    }
  }
  throw InputError(fmt::format(
      "its class {} is none that opscope knows for {}, and may have other layers. Record a trace "
      "of it, or take `architectures` out to time the stock model",
      in_quotes(name), type));
}

/// `whole` is the class around a text model, if there is one.
void read_purpose(const ConfigReader& config, const std::string& whole, const Family& family,
                  Transformer& model) {
  const std::string own = class_in(config);
  const bool own_decodes = !own.empty() && is_a_decoding_class(own, model.type, family);
  const std::string outer = to_lower(whole);
  const bool outer_encodes = std::ranges::any_of(
      encoding_tasks, [&](std::string_view task) { return outer.ends_with(task); });
  const bool decodes = whole.empty() ? own.empty() || own_decodes
                                     : !outer_encodes || (own_decodes && outer.ends_with("model"));
  const bool sees_both_ways = config.is_set("use_bidirectional_attention") &&
                              config.value<Config>("use_bidirectional_attention", {}) != "vision";
  model.is_causal = family.is_encoder ? config.is_set("is_decoder")
                                      : config.value("is_causal", true) && !sees_both_ways;
  model.decodes = decodes && model.is_causal && !family.is_encoder;
}

void list_other_code(const ConfigReader& config, const Family& family, Transformer& model) {
  if (config.is_set("auto_map") && family.is_encoder) {
    throw InputError(
        "it brings its own code (auto_map), which may have other layers. Record a trace of it, or "
        "take `auto_map` out to time the stock model");
  }
  if (config.is_set("auto_map")) {
    model.left_out.emplace_back("its own code (auto_map), in whose place the stock model stands");
  }
  if (const std::string positions = config.word("position_embedding_type", "absolute");
      positions != "absolute" && !family.has_rope) {
    model.left_out.push_back("its positions of the type " + in_quotes(positions));
  }
  if (config.heeds("n_positions")) {
    model.left_out.push_back(
        fmt::format("its limit of {} positions, past which the real model cannot go",
                    config.number("n_positions", 1, 1024)));
  }
}

Transformer read_transformer(const Config& whole) {
  const ConfigReader outer(whole);
  const bool is_nested = outer.has("text_config") && whole.at("text_config").is_object();
  const Config& text = is_nested ? whole.at("text_config") : whole;
  const ConfigReader given(text);
  Transformer model{given.word("model_type", outer.word("model_type", ""))};
  if (model.type.empty()) {
    throw InputError("the config lacks model_type");
  }
  refuse_obstacles_of_type(model.type);
  refuse_obstacles(given, model.type);
  const Family& family = family_of(model.type);
  const ConfigReader config(text, family, is_nested);
  refuse_obstacles(config, model.type);
  const std::string around = is_nested ? class_in(outer) : "";
  read_purpose(config, around, family, model);
  list_other_code(config, family, model);
  read_layers(config, family, model);

  if (model.decodes) {
    model.vocabulary = config.size({"vocab_size"});
    model.ties_head = config.value("tie_word_embeddings", false);
    if (model.type != "llama4_text") {
      model.ties_head = outer.value("tie_word_embeddings", model.ties_head);
    }
  }
  if (model.type == "vit") {
    model.image_size = config.size({"image_size"});
    model.patch_size = config.size({"patch_size"});
    model.channels = config.number("num_channels", 1, 3);
  }
  const auto dtype_in = [](const ConfigReader& reader, const std::string& standard) {
    return reader.word("dtype", reader.word("torch_dtype", standard));
  };
  const std::map<std::string, std::string> narrow{{"bfloat16", "bf16"}, {"float16", "f16"}};
  const std::string dtype = dtype_in(config, dtype_in(outer, ""));
  model.dtype = narrow.contains(dtype) ? narrow.at(dtype) : "f32";
  model.left_out.emplace_back(model.decodes ? around_a_decoder
                                            : "the embeddings and any task's head");
  if (is_nested || outer.is_set("vision_config")) {
    model.left_out.push_back("all but the text model" +
                             (around.empty() ? "" : " of " + shortened(around, 60)));
  }
  const ConfigReader stored = outer.part(std::string(stored_tensors_field));
  model.stored = {stored.value<std::string>("label", ""),
                  stored.value("types", model.stored.types)};
  if (outer.has("quantization_config")) {
    model.left_out.emplace_back("its own quantization, in whose place --weights stands");
  }
  return model;
}

}  // namespace
}  // namespace opscope::model_import

namespace opscope {

bool is_model_config(const nlohmann::ordered_json& document) {
  return document.contains("model_type") ||
         (!document.contains("layers") &&
          (document.contains("architectures") || document.contains("text_config") ||
           document.contains("hidden_size")));
}

void take_model_config(const nlohmann::ordered_json& config, Preset& preset) {
  const Transformer& model = preset.model.emplace(model_import::read_transformer(config));
  preset.model_config = config.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  preset.layers = transformer_layers(model, preset.name, {}, {});
  preset.defaults.dtypes = {model.dtype};
  if (preset.description.empty()) {
    preset.description =
        fmt::format("A {} model of {} in {}.", model.type, counted(model.layers, "layer"),
                    model.stored.label.empty() ? model.dtype : model.stored.label);
  }
}

}  // namespace opscope
