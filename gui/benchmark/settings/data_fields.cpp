#include "gui/benchmark/settings/data_fields.h"

#include <QComboBox>

#include "engine/base/names.h"
#include "engine/model/set_up/fill.h"
#include "gui/benchmark/settings/field_values.h"
#include "gui/widgets/form_rows.h"

namespace opscope::gui {

DataFields::DataFields(QFormLayout& form, const RunSettings& initial)
    : fill_(new QComboBox), cache_(new QComboBox) {
  fill_->addItem("Preset's own");
  add_items(*fill_, names_of(all_fills(), &Fill::name));
  fill_->setCurrentText(to_qt(initial.fill));
  add_items(*cache_, cache_modes);
  cache_->setCurrentText(to_qt(initial.cache));
  add_setting(form, "Input data", "Input data", fill_,
              "The values that the tensors are filled with");
  add_setting(form, "Cache", "Cache", cache_, "cold empties the caches before each launch");
}

void DataFields::store_in(RunSettings& settings) const {
  settings.fill = choice_in(*fill_);
  settings.cache = cache_->currentText().toStdString();
}

}  // namespace opscope::gui
