#include "engine/catalog/sources.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/names.h"
#include "engine/catalog/layer_points.h"
#include "engine/catalog/quick_version.h"
#include "engine/import/benchdnn.h"
#include "engine/import/foreign_shapes.h"
#include "engine/import/preset_file.h"
#include "engine/import/shape_log.h"
#include "engine/ops/table.h"
#include "engine/ops/transformer/attention.h"
#include "engine/ops/weight_types.h"

namespace opscope {
namespace {

using Names = std::vector<std::string>;

Layer layer_in(std::string_view text, const Operators& defined) {
  if (text.find('=') < text.find_first_of("\"#")) {
    return {.fields = parse_key_fields(text)};
  }
  // Each size of a user's op has a default.
  const std::string name =
      to_lower(trim(text.substr(0, text.size() - (text.ends_with(':') ? 1 : 0))));
  return contains(names_of(defined, &Operator::name), name) ? Layer{.fields = {{"op", name}}}
                                                            : parse_lone_descriptor(text);
}

/// What a key says besides the shape becomes the defaults, and its ranges become sweeps.
Source source_for_shape(std::string_view text, const Operators& defined) {
  if (text.size() > max_text_length) {
    throw InputError(fmt::format("it is longer than {} characters", max_text_length));
  }
  if (is_pasted_log(text)) {
    return {std::make_shared<const Preset>(read_shape_log(text, ""))};
  }
  Layer layer = layer_in(text, defined);
  const auto own = [&](std::string_view field) {
    const Names words = split(to_lower(take(layer.fields, field).value_or("")), ',');
    return field.ends_with("dtype") ? names_of(words, canonical_dtype_name) : words;
  };
  Preset preset{
      .defaults = {own("op"), own("dtype"), own("layout"), own("impl"), {}, own("out_dtype")},
      .defined = defined};
  if (preset.defaults.ops.empty()) {
    preset.defaults.ops = {unnamed_operator(layer.fields, defined).name};
  }
  Source source;
  for (const auto& [name, value] : Fields(layer.fields)) {
    if ((is_series(value) && name != "algorithm") || name.find('+') != std::string::npos) {
      const Sweep& sweep =
          source.sweeps.emplace_back(parse_sweep(fmt::format("{}={}", name, value)));
      layer.fields.erase(name);
      for (const std::string& field : split(sweep.axis, '+')) {
        layer.fields[field] = sweep.values.front();
      }
    }
  }
  preset.layers = {layer};
  source.preset = std::make_shared<const Preset>(std::move(preset));
  return source;
}

void require_agreement(const Names& dtypes, const Names& weights) {
  if (contains(dtypes, "f8")) {
    throw InputError("for a model, f8 is a format of the weights and no dtype: give --weights f8");
  }
  if (!dtypes.empty() && std::ranges::all_of(dtypes, [](const std::string& name) {
        return is_integer(parse_dtype(name));
      })) {
    throw InputError("a model's activations are floats; for integer weights, give --weights q8_0");
  }
  for (const std::string& format : dtypes.empty() ? Names() : weights) {
    if (names_a_dtype(format) && format != "f8" && !contains(dtypes, format)) {
      throw InputError(fmt::format(
          "{0} weights run the whole model in {0}, which is not among the chosen dtypes", format));
    }
  }
}

bool has_model(const Source& source) {
  return source.preset->model.has_value();
}

bool has_linears(const Source& source) {
  return std::ranges::any_of(source.preset->default_ops(), [](const std::string& op) {
    return op == "linear" || op == "grouped_linear";
  });
}

bool has_recorded_gradients(const Preset& preset) {
  return std::ranges::any_of(preset.layers, [&](const Layer& layer) {
    return layer.origin.network && layer.origin.network->is_recording &&
           preset.usual_op(layer).pass > 0;
  });
}

void require_use_for_choices(const Selection& selection, const std::vector<Source>& sources) {
  const ModelChoices& model = selection.model;
  if (model.prompts.size() + model.contexts.size() + model.phases.size() + model.gpus.size() > 0 &&
      std::ranges::none_of(sources, has_model)) {
    throw InputError(
        "a prompt, a context, a phase or tensor parallelism needs a model from a config or a GGUF "
        "file, such as the preset gpt2");
  }
  const auto is_any_model = [&](auto test) {
    return std::ranges::any_of(
        sources, [&](const Source& one) { return has_model(one) && test(*one.preset->model); });
  };
  if (!model.contexts.empty() &&
      !is_any_model([](const Transformer& one) { return one.decodes; })) {
    throw InputError("a context needs a model that decodes; an encoder's length is its prompt");
  }
  if (!model.prompts.empty() &&
      !is_any_model([](const Transformer& one) { return one.patch_size == 0; })) {
    throw InputError("a prompt needs a model of text; a ViT's length follows from its image");
  }
  if (!model.weights.empty() && std::ranges::none_of(sources, has_linears)) {
    throw InputError(
        "a weight format needs a model from a config or a GGUF file, a trace, or a shape of linear "
        "or grouped_linear");
  }
}

/// A model's layers depend on its batch and its weights in ways of their own, so those are no
/// sweeps.
void list_model_layers(const Selection& selection, Source& source) {
  ModelChoices choices = selection.model;
  choices.trains = selection.training;
  if (selection.is_quick && choices.prompts.empty() && source.preset->model->decodes) {
    choices.prompts = {quick_prompt};
  }
  std::vector<std::int64_t> batches;
  std::erase_if(source.sweeps, [&](const Sweep& sweep) {
    if (sweep.axis == "batch") {
      std::ranges::transform(sweep.values, std::back_inserter(batches), [](const std::string& n) {
        return parse_integer(n, "the batch", 1, max_dimension);
      });
    } else if (sweep.axis == "weights") {
      choices.weights = sweep.values;
    } else if (!is_pin(sweep.axis)) {
      throw InputError(
          "a model's sizes cannot be swept; give several prompts, contexts or batches");
    }
    return sweep.axis == "batch" || sweep.axis == "weights";
  });
  require_agreement(names_of(selection.choices.dtypes, canonical_dtype_name),
                    names_of(choices.weights, to_lower));
  Preset preset = *source.preset;
  preset.layers = transformer_layers(*preset.model, preset.name, choices, batches);
  source.preset = std::make_shared<const Preset>(std::move(preset));
}

void add_attentions_parts(const Layer& whole, std::vector<Layer>& layers) {
  const Shape shape = attention().make_shape(shape_fields(whole.fields), Dtype::f32);
  const AttentionShape sizes = as_attention(shape);
  const std::int64_t heads = product_of(std::array{sizes.batch, sizes.heads}, "batch");
  const auto add = [&](const char* name, const std::string& key) -> Layer& {
    Layer& part = layers.emplace_back(whole);
    part.name = fmt::format("{} of {}", name, attention().describe(shape));
    part.fields = parse_key_fields(key);
    if (whole.fields.contains("dtype")) {
      part.fields["dtype"] = whole.fields.at("dtype");
    }
    return part;
  };
  const std::string product = fmt::format("family=matmul,batch={},m={}", heads, sizes.q_len);
  add("scores", fmt::format("{},n={},k={}", product, sizes.kv_len, sizes.head_dim));
  BatchRule& rule =
      add("softmax", fmt::format("softmax:rows={},cols={}", heads * sizes.q_len, sizes.kv_len))
          .origin.batch;
  rule.field = rule.field == "batch" ? "rows" : rule.field;
  add("values", fmt::format("{},n={},k={}", product, sizes.v_head_dim, sizes.kv_len));
}

/// Whether these ops ask for an attention's two products: some are a product's gradients, or they
/// are products and no attention.
bool asks_for_products(const std::vector<std::string>& ops) {
  return contains(ops, "matmul_bwd_data") || contains(ops, "matmul_bwd_weights") ||
         (contains(ops, "matmul") && !contains(ops, "attention"));
}

/// With each attention that its model spells out as two products and a softmax, as those.
Preset with_attention_spelt_out(const Preset& preset) {
  Preset changed = preset;
  changed.layers.clear();
  for (const Layer& layer : preset.layers) {
    if (layer.fields.contains("spelt_out")) {
      add_attentions_parts(layer, changed.layers);
      add_once(changed.defaults.ops, std::string("matmul"));
    } else {
      changed.layers.push_back(layer);
    }
  }
  return changed;
}

std::set<std::string> names_in(const Preset& preset) {
  std::set<std::string> names{preset.name};
  for (const Layer& layer : preset.layers) {
    if (layer.origin.network) {
      names.insert(layer.origin.network->name);
    }
  }
  return names;
}

Preset renamed(Preset preset, const std::string& suffix) {
  preset.name += suffix;
  std::map<std::string, std::shared_ptr<Network>> networks;
  for (Layer& layer : preset.layers) {
    if (layer.origin.network) {
      std::shared_ptr<Network>& network = networks[layer.origin.network->name];
      if (!network) {
        network = std::make_shared<Network>(*layer.origin.network);
        network->name += suffix;
      }
      layer.origin.network = network;
    }
  }
  return preset;
}

/// Sums go by name, so a second `model.csv` with other layers becomes `model (2)`.
void name_apart(std::vector<Source>& sources) {
  std::map<std::string, std::shared_ptr<const Preset>> owners;
  for (Source& source : sources) {
    const std::shared_ptr<const Preset> given = source.preset;
    const auto is_taken = [&](const std::string& name) {
      return owners.contains(name) &&
             format_preset(*owners.at(name)) != format_preset(*source.preset);
    };
    for (int number = 2; std::ranges::any_of(names_in(*source.preset), is_taken); ++number) {
      source.preset = std::make_shared<const Preset>(renamed(*given, fmt::format(" ({})", number)));
    }
    for (const std::string& name : names_in(*source.preset)) {
      owners.try_emplace(name, source.preset);
    }
  }
}

/// As in a key: "f16" for "FP16". Here "float" stands for the dtype, whichever that is.
std::string canonical_weight_name(std::string_view name) {
  return to_lower(name) == "float" ? "float" : canonical_dtype_name(name);
}

std::vector<Sweep> shared_sweeps(const Selection& selection) {
  std::vector<Sweep> shared = selection.sweeps;
  if (!selection.batches.empty()) {
    shared.insert(
        shared.begin(),
        {"batch", names_of(selection.batches, [](std::int64_t n) { return std::to_string(n); })});
  }
  const ModelChoices& model = selection.model;
  if (!model.weights.empty()) {
    shared.push_back({"weights", names_of(model.weights, canonical_weight_name)});
    std::ranges::for_each(shared.back().values, find_weight_type);
  }
  return shared;
}

}  // namespace

std::vector<Source> sources_of(const Selection& selection, const Operators& defined) {
  auto sources = mapped<Source>(selection.presets, [&](const auto& item) {
    const auto& [name, ops, imported] = item;
    return Source{
        imported ? imported : std::make_shared<const Preset>(find_preset(name)), ops, {}, name};
  });
  name_apart(sources);
  for (Source& source : sources) {
    if (selection.is_quick && selection.batches.empty() && !has_model(source)) {
      source.preset = std::make_shared<const Preset>(
          in_context(source.context, [&] { return with_small_batches(*source.preset); }));
    }
  }
  for (const std::string& text : selection.shapes) {
    const std::string context = "shape " + in_quotes(text);
    sources.push_back(in_context(context, [&] { return source_for_shape(text, defined); }));
    sources.back().context = context;
  }
  const std::vector<Sweep> shared = shared_sweeps(selection);
  require_use_for_choices(selection, sources);
  for (Source& source : sources) {
    source.sweeps.insert(source.sweeps.begin(), shared.begin(), shared.end());
    source.quantizes_aside = !selection.tries_every_configuration && !selection.tries_neighbours &&
                             !contains(source.preset->possible_ops(), "quantize_int8");
    source.adds_gradients = selection.training && !has_recorded_gradients(*source.preset);
    if (!has_linears(source)) {
      std::erase_if(source.sweeps, [](const Sweep& sweep) { return sweep.axis == "weights"; });
    }
    for (const Sweep& sweep : source.sweeps) {
      if (std::ranges::count(source.sweeps, sweep.axis, &Sweep::axis) > 1) {
        throw InputError(sweep.axis + " is swept twice");
      }
    }
    if (selection.training ||
        asks_for_products(
            names_of(source.ops.empty() ? selection.choices.ops : source.ops, to_lower))) {
      source.preset = std::make_shared<const Preset>(with_attention_spelt_out(*source.preset));
    }
    if (has_model(source)) {
      in_context(source.context, [&] { list_model_layers(selection, source); });
    }
  }
  return sources;
}

}  // namespace opscope
