#pragma once

#include "engine/model/set_up/settings.h"

class QComboBox;
class QFormLayout;

namespace opscope::gui {

/// The rows for the input data and for where it lies: fill and cache.
class DataFields {
 public:
  DataFields(QFormLayout& form, const RunSettings& initial);

  void store_in(RunSettings& settings) const;

 private:
  QComboBox* fill_;
  QComboBox* cache_;
};

}  // namespace opscope::gui
