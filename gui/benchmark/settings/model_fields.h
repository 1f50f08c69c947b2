#pragma once

#include <QObject>

#include "engine/catalog/selection.h"

class QFormLayout;
class QLineEdit;

namespace opscope::gui {

class MultiChoice;

/// The rows for what to ask of a language model. They are hidden while none is ticked.
class ModelFields : public QObject {
  Q_OBJECT

 public:
  ModelFields(QFormLayout& form, const ModelChoices& initial, QObject* parent);

  void show_for(const Selection& ticked);
  /// Empty while they are hidden. Throws an InputError.
  ModelChoices choices() const;

 signals:
  void changed();

 private:
  QFormLayout* form_;
  QLineEdit* prompts_;
  QLineEdit* contexts_;
  MultiChoice* phases_;
  MultiChoice* weights_;
  QLineEdit* gpus_;
  bool is_shown_ = false;
};

}  // namespace opscope::gui
