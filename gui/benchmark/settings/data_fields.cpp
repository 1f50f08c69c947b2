#include "gui/benchmark/settings/data_fields.h"

#include <QComboBox>

#include "engine/model/set_up/fill.h"
#include "gui/benchmark/settings/field_values.h"
#include "gui/widgets/form_rows.h"

namespace opscope::gui {

DataFields::DataFields(QFormLayout& form, const RunSettings& initial)
    : fill_(new QComboBox), cache_(new QComboBox) {
  fill_->addItem("Preset's own");
  for (const Fill& fill : all_fills()) {
    fill_->addItem(to_qt(fill.name));
  }
  fill_->setCurrentText(to_qt(initial.fill));
  for (const std::string_view mode : cache_modes) {
    cache_->addItem(to_qt(mode));
  }
  cache_->setCurrentText(to_qt(initial.cache));
  add_setting(form, "Input data", "Input data", fill_,
              "The values that the tensors are filled with");
  add_setting(form, "Cache", "Cache", cache_, "cold empties the caches before each launch");
}

void DataFields::store_in(RunSettings& settings) const {
  settings.fill = fill_->currentIndex() == 0 ? "" : fill_->currentText().toStdString();
  settings.cache = cache_->currentText().toStdString();
}

}  // namespace opscope::gui
