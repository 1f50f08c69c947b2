#include "engine/import/models/transformer.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/import/models/phase_layers.h"
#include "engine/import/models/weight_ledger.h"
#include "engine/import/sweep.h"
#include "kernels/arithmetic.h"

namespace opscope {
namespace {

/// For a name: those parts of " 512 q8_0 n4" that are asked for.
std::string choices_text(const ModelPhase& phase, bool length, bool weights, bool batch) {
  return (length ? fmt::format(" {}", phase.length) : "") + (weights ? ' ' + phase.weights : "") +
         (batch ? fmt::format(" n{}", phase.batch) : "");
}

template <class T>
std::vector<T> distinct_or(const std::vector<T>& chosen, const std::vector<T>& usual) {
  constexpr std::size_t most_values = 100;
  if (chosen.size() > most_values) {
    throw InputError(
        fmt::format("a model takes up to {} lengths, batches or numbers of GPUs", most_values));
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
    return {model_import::bounded_product(side, side) + 1};  // With the class token.
  }
  return distinct_or(choices.prompts, {default_prompt});
}

std::vector<std::string> phases_for(const Transformer& model, const ModelChoices& choices) {
  if (choices.trains && (!choices.phases.empty() || !choices.contexts.empty())) {
    throw InputError(
        "a training step has no phases and no context, so leave both out; the prompt gives its "
        "length");
  }
  if (choices.trains) {
    return {"train"};
  }
  std::vector<std::string> phases = names_of(choices.phases, to_lower);
  if (!model.decodes) {
    std::ranges::replace(phases, std::string("encode"), std::string("prefill"));
  }
  for (const std::string& phase : phases) {
    find_named(phase_names, phase, "phase");
  }
  phases = distinct_or(phases, names_of(phase_names));
  if (!model.decodes) {
    std::ranges::replace(phases, std::string("prefill"), std::string("encode"));
  }
  return phases;
}

/// As vLLM and Megatron split it: by heads, by the width of the feed-forward blocks and by words.
/// Each GPU has all the norms, routers and latent vectors, and at least one kv head.
Transformer share_of_one_gpu(Transformer model, std::int64_t gpus) {
  const auto split_up = [gpus](std::int64_t& size, const char* what) {
    if (size % gpus != 0) {
      throw InputError(fmt::format("{} GPUs cannot share its {} {} evenly", gpus, size, what));
    }
    size /= gpus;
  };
  split_up(model.heads, "heads");
  for (AttentionLayers* kind : {&model.full, &model.local}) {
    kind->kv_heads = gpus % kind->kv_heads == 0 ? gpus : kind->kv_heads;
    split_up(kind->kv_heads, "kv heads");
  }
  split_up(model.intermediate, "feed-forward columns");
  split_up(model.expert_width, "columns of an expert");
  split_up(model.shared_expert_width, "columns of the shared experts");
  model.vocabulary = divide_up(model.vocabulary, gpus);
  if (gpus > 1) {
    model.left_out.push_back(fmt::format("communication between the {} GPUs", gpus));
  }
  return model;
}

/// `base` has the model's name and the number of GPUs.
void add_phases(const Transformer& model, const ModelPhase& base, const std::string& suffix,
                const ModelChoices& choices, const std::vector<std::int64_t>& batches,
                std::vector<Layer>& layers) {
  const bool keeps_types =
      choices.weights.empty() && !choices.trains && !model.stored.label.empty();
  const auto formats = distinct_or(names_of(choices.weights, to_lower),
                                   {keeps_types ? model.stored.label : "float"});
  const auto sizes = distinct_or(batches, {1});
  for (const std::string& name : phases_for(model, choices)) {
    const std::vector<std::int64_t> lengths = lengths_for(model, name, choices);
    for (std::size_t i = 0; i < formats.size() * lengths.size() * sizes.size(); ++i) {
      const ModelPhase phase{base.model,
                             name,
                             formats[i / sizes.size() / lengths.size()],
                             lengths[i / sizes.size() % lengths.size()],
                             sizes[i % sizes.size()],
                             base.gpus};
      const std::string title =
          phase.model + ' ' + name +
          choices_text(phase, true, phase.weights != "float", phase.batch > 1);
      // The layers' names say the choices that have several values.
      const std::string ending =
          choices_text(phase, lengths.size() > 1, formats.size() > 1, sizes.size() > 1) + suffix;
      std::ranges::move(model_import::phase_layers(model, phase, keeps_types, title, ending),
                        std::back_inserter(layers));
      if (layers.size() > max_cases) {
        throw InputError(fmt::format("the selection is past the limit of {} cases", max_cases));
      }
    }
  }
}

}  // namespace

std::vector<Layer> transformer_layers(const Transformer& model, const std::string& name,
                                      const ModelChoices& choices,
                                      const std::vector<std::int64_t>& batches) {
  const auto counts = distinct_or(choices.gpus, {1});
  std::vector<Layer> layers;
  for (const std::int64_t gpus : counts) {
    const std::string mark = fmt::format(" tp{}", gpus);
    add_phases(share_of_one_gpu(model, gpus),
               {.model = gpus > 1 ? name + mark : name, .gpus = gpus},
               counts.size() > 1 ? mark : "", choices, batches, layers);
  }
  if (layers.empty()) {
    throw InputError("it is an encoder, and has no decode phase");
  }
  return layers;
}

}  // namespace opscope
