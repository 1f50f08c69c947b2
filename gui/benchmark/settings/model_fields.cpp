#include "gui/benchmark/settings/model_fields.h"

#include "engine/base/names.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/ops/weight_types.h"
#include "gui/benchmark/settings/field_values.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/form_rows.h"
#include "gui/widgets/multi_choice.h"

namespace opscope::gui {
namespace {

QLineEdit* make_lengths_field(const char* name, const std::vector<std::int64_t>& lengths,
                              std::int64_t usual, const char* unit = "tokens") {
  const auto digits = [](std::int64_t length) { return std::to_string(length); };
  return make_line_edit(name, QString("%1 %2").arg(usual).arg(unit),
                        to_qt(join(names_of(lengths, digits))));
}

std::vector<std::int64_t> lengths_in(const QLineEdit& field, const char* what) {
  const std::string text = field.text().trimmed().replace(' ', ',').toStdString();
  return text.empty() ? std::vector<std::int64_t>() : parse_series(text, what, 1, max_dimension);
}

bool has_model(const PresetChoice& choice) {
  const auto built_in = std::ranges::find(builtin_presets(), choice.name, &Preset::name);
  return choice.imported ? choice.imported->model.has_value()
                         : built_in != builtin_presets().end() && built_in->model.has_value();
}

}  // namespace

ModelFields::ModelFields(QFormLayout& form, const ModelChoices& initial, QObject* parent)
    : QObject(parent),
      form_(&form),
      prompts_(make_lengths_field("prompts", initial.prompts, default_prompt)),
      contexts_(make_lengths_field("contexts", initial.contexts, default_context)),
      phases_(new MultiChoice("phases", "Both")),
      weights_(new MultiChoice("weights", "The model's own")),
      gpus_(make_lengths_field("gpus", initial.gpus, 1, "GPU")) {
  phases_->set_names(names_of(phase_names), initial.phases);
  weights_->set_names(weight_names(), initial.weights);
  add_setting(form, "Prompt", "Prompt", prompts_,
              "The tokens before the first answer: 128, 512 or 64:4096:x2");
  add_setting(form, "Context", "Context", contexts_, "The tokens that a decode step looks back on");
  add_setting(form, "Phase", "Phase", phases_,
              "prefill reads the prompt, and decode makes one more token");
  add_setting(form, "Weights", "Weights", weights_,
              "Tick several to compare them. Those with a q, and mxfp4, are ggml's");
  add_setting(form, "Split over", "Split over", gpus_,
              "Tensor parallelism: times one GPU's share of a model that this many share");
  for (const QLineEdit* line : {prompts_, contexts_, gpus_}) {
    connect(line, &QLineEdit::textChanged, this, &ModelFields::changed);
  }
  for (const MultiChoice* choice : {phases_, weights_}) {
    connect(choice, &MultiChoice::changed, this, &ModelFields::changed);
  }
  show_for({});
}

void ModelFields::show_for(const Selection& ticked) {
  is_shown_ = std::ranges::any_of(ticked.presets, has_model) ||
              std::ranges::any_of(ticked.shapes, [](const std::string& key) {
                return key.starts_with("linear:") || key.starts_with("grouped_linear:");
              });
  for (QWidget* field :
       std::initializer_list<QWidget*>{prompts_, contexts_, phases_, weights_, gpus_}) {
    form_->setRowVisible(field, is_shown_);
  }
}

ModelChoices ModelFields::choices() const {
  if (!is_shown_) {
    return {};
  }
  return {lengths_in(*prompts_, "the prompt"), lengths_in(*contexts_, "the context"),
          phases_->chosen(), weights_->chosen(), lengths_in(*gpus_, "the number of GPUs")};
}

}  // namespace opscope::gui
