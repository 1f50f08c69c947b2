#include "gui/benchmark/shape_editor.h"

#include <QCheckBox>
#include <QComboBox>
#include <QDialogButtonBox>
#include <QFormLayout>
#include <QLineEdit>
#include <QPushButton>

#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

ShapeEditor::ShapeEditor(QWidget* parent, DeviceInfo device)
    : QDialog(parent),
      device_(std::move(device)),
      op_(named("op", new QComboBox)),
      has_depth_(named("has_depth", new QCheckBox("&3-D"))),
      fields_(new QFormLayout),
      outcome_(make_plain_label("outcome")) {
  setWindowTitle("New shape");
  for (const Operator* offered : operators_with(device_.defined)) {
    op_->addItem(to_qt(offered->name) + ": " + to_qt(offered->title));
  }
  outcome_->setFrameShape(QFrame::StyledPanel);
  outcome_->setMargin(6);
  outcome_->setAlignment(Qt::AlignTop);
  outcome_->setMinimumSize(480, 5 * fontMetrics().lineSpacing());
  auto* const buttons = make_dialog_buttons(this, QDialogButtonBox::Cancel);
  add_ = named("add", buttons->addButton("&Add", QDialogButtonBox::AcceptRole));
  auto* const hint = new QLabel("Several values are a sweep: 1,2,4 or 16:512:16 or 1:256:x2");
  setLayout(make_column({make_row({make_buddy("&Op", op_), {op_, 1}, has_depth_}), fields_, hint,
                         outcome_, buttons}));
  layout()->setSizeConstraint(QLayout::SetFixedSize);

  call_after_pause(typing_, 50, this, &ShapeEditor::explain);
  connect(op_, &QComboBox::currentIndexChanged, this, &ShapeEditor::offer_fields);
  connect(has_depth_, &QCheckBox::toggled, this, &ShapeEditor::offer_fields);
  connect(buttons, &QDialogButtonBox::accepted, this, [this] {
    is_to_be_added_ = true;
    typing_.stop();
    explain();
  });
  connect(&asking_, &TaskQueue::failed, this,
          [this](const QString& message) { show_outcome({false, message.toStdString()}); });
  offer_fields();
}

const Operator& ShapeEditor::op() const {
  return *operators_with(device_.defined)[op_->currentIndex()];
}

void ShapeEditor::offer_fields() {
  // What was typed stays, as long as the op takes the same shapes.
  const QString family = to_qt(op().family);
  QMap<QString, QString> typed;
  for (const QLineEdit* edit : findChildren<QLineEdit*>()) {
    if (edit->property("family") == family) {
      typed[edit->objectName()] = edit->text();
    }
  }
  while (fields_->rowCount() > 0) {
    fields_->removeRow(0);
  }
  has_depth_->setEnabled(can_have_depth(op()));
  QWidget* previous = has_depth_;
  for (const FormRow& row : shape_form(op(), has_depth_->isChecked())) {
    auto* const edits = new QHBoxLayout;
    for (const FormField& field : row.fields) {
      auto* const edit = new QLineEdit(typed.value(to_qt(field.name), to_qt(field.example)), this);
      edit->setObjectName(to_qt(field.name));
      edit->setProperty("family", family);
      edit->setAccessibleName(to_qt(row.label + ": " + field.name));
      edit->setToolTip(to_qt(field.name));
      edit->setPlaceholderText(to_qt(field.standard));
      connect(edit, &QLineEdit::textChanged, &typing_, qOverload<>(&QTimer::start));
      edits->addWidget(edit);
      setTabOrder(std::exchange(previous, edit), edit);
    }
    fields_->addRow(to_qt(row.label), edits);
  }
  explain();
}

std::string ShapeEditor::key() const {
  std::vector<std::string> fields;
  for (const QLineEdit* edit : findChildren<QLineEdit*>()) {
    if (const QString value = edit->text().trimmed(); !value.isEmpty()) {
      fields.push_back((edit->objectName() + '=' + value).toStdString());
    }
  }
  return op().name + ':' + join(fields, ",");
}

void ShapeEditor::explain() {
  asking_.cancel();
  if (!op().is_defined()) {
    show_outcome(explain_shape(key(), device_));
    return;
  }
  // Its reference may have to run, or a server to answer.
  asking_.add([this, typed = key()](const std::stop_token& stop) {
    const ShapeOutcome outcome =
        stop.stop_requested() ? ShapeOutcome() : explain_shape(typed, device_);
    return [this, outcome] { show_outcome(outcome); };
  });
}

void ShapeEditor::show_outcome(const ShapeOutcome& outcome) {
  outcome_->setText(to_qt(outcome.text));
  outcome_->setStyleSheet(outcome.is_possible ? "" : error_style);
  add_->setEnabled(outcome.is_possible);
  if (std::exchange(is_to_be_added_, false) && outcome.is_possible) {
    accept();
  }
}

}  // namespace opscope::gui
