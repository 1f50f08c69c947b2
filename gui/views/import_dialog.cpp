#include "gui/views/import_dialog.h"

#include <QDialogButtonBox>
#include <QFormLayout>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSpinBox>

#include "engine/base/text.h"
#include "engine/report/tables.h"
#include "gui/text.h"
#include "gui/views/table_view.h"

namespace opscope::gui {

ImportDialog::ImportDialog(QWidget* parent, Reader reader)
    : QDialog(parent),
      reader_(std::move(reader)),
      heading_(make_plain_label("import_heading")),
      dimensions_(new QFormLayout),
      layers_(new TableView("layers")),
      left_out_(new QPlainTextEdit) {
  setWindowTitle("Add shapes");
  resize(940, 580);
  layers_->setAccessibleName("Layers");
  left_out_->setObjectName("left_out");
  left_out_->setAccessibleName("What will not be timed");
  left_out_->setReadOnly(true);
  left_out_->setTabChangesFocus(true);
  left_out_->setMaximumHeight(7 * fontMetrics().lineSpacing());
  dimensions_->setFieldGrowthPolicy(QFormLayout::FieldsStayAtSizeHint);
  auto* const buttons = new QDialogButtonBox(QDialogButtonBox::Cancel);
  add_ = buttons->addButton("&Add", QDialogButtonBox::AcceptRole);
  add_->setObjectName("add");
  connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &QDialog::reject);

  auto* const layout = new QVBoxLayout(this);
  layout->addWidget(heading_);
  layout->addLayout(dimensions_);
  layout->addWidget(layers_, 1);
  layout->addWidget(left_out_);
  layout->addWidget(buttons);
}

ImportDialog::ImportDialog(QWidget* parent, const std::filesystem::path& file)
    : ImportDialog(parent,
                   [file](const DimensionSizes& sizes) { return read_shape_file(file, sizes); }) {
  // If this fails, the reading does too, and says why.
  tasks_.add([this, file](const std::stop_token&) {
    return [this, names = dynamic_dimensions(file)] { offer_dimensions(names); };
  });
  read();
}

ImportDialog::ImportDialog(QWidget* parent, std::string text, const std::string& name)
    : ImportDialog(parent, [text = std::move(text), name](const DimensionSizes&) {
        return read_shape_text(text, name);
      }) {
  read();
}

void ImportDialog::offer_dimensions(const std::vector<std::string>& names) {
  for (const std::string& name : names) {
    auto* const size = new QSpinBox;
    size->setObjectName(to_qt(name));
    size->setAccessibleName(to_qt(name));
    size->setRange(-1, max_dimension);
    size->setSpecialValueText("Not set");
    size->setValue(-1);
    size->setKeyboardTracking(false);
    connect(size, &QSpinBox::valueChanged, this, [this, name](int value) {
      sizes_[name] = value;
      std::erase_if(sizes_, [](const auto& own) { return own.second < 0; });
      read();
    });
    QLabel* const label = make_plain_label("dimension");
    label->setWordWrap(false);
    label->setText(to_qt(name));
    dimensions_->addRow(label, size);
  }
}

void ImportDialog::read() {
  show_outcome(nullptr, "Reading…");
  tasks_.add([this, sizes = sizes_, reading = ++readings_](const std::stop_token&) {
    std::shared_ptr<const Preset> preset;
    std::string message;
    try {
      preset = std::make_shared<const Preset>(reader_(sizes));
      message = preset->title + ": " + preset->description;
    } catch (const std::exception& error) {
      message = error.what();
    }
    return [this, reading, preset, message] {
      if (reading == readings_) {
        show_outcome(preset, to_qt(message));
      }
    };
  });
}

void ImportDialog::show_outcome(std::shared_ptr<const Preset> preset, const QString& message) {
  constexpr qsizetype longest = 600;
  preset_ = std::move(preset);
  heading_->setText(message.size() > longest ? message.left(longest) + "…" : message);
  layers_->set_table(preset_ ? layers_table(*preset_) : Table());
  left_out_->setVisible(preset_ && !preset_->left_out.empty());
  left_out_->setPlainText(preset_ ? to_qt("Not timed: " + join(preset_->left_out, "; ")) : "");
  add_->setEnabled(preset_ != nullptr);
}

}  // namespace opscope::gui
