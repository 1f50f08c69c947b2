#include "gui/benchmark/import_dialog.h"

#include <QDialogButtonBox>
#include <QFormLayout>
#include <QPlainTextEdit>
#include <QPushButton>
#include <QSpinBox>

#include "engine/base/text.h"
#include "engine/document/prose.h"
#include "engine/import/preset_file.h"
#include "engine/report/listings/listings.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/layouts.h"
#include "gui/widgets/table_view.h"
#include "gui/widgets/text.h"

namespace opscope::gui {

ImportDialog::ImportDialog(QWidget* parent, Reader reader)
    : QDialog(parent),
      reader_(std::move(reader)),
      heading_(make_plain_label("import_heading")),
      dimensions_(new QFormLayout),
      layers_(new TableView("layers")),
      left_out_(make_read_only_text("left_out", "What will not be timed")) {
  setWindowTitle("Add shapes");
  resize(1100, 580);
  layers_->setAccessibleName("Layers");
  left_out_->setMaximumHeight(7 * fontMetrics().lineSpacing());
  dimensions_->setFieldGrowthPolicy(QFormLayout::FieldsStayAtSizeHint);
  auto* const buttons = make_dialog_buttons(this, QDialogButtonBox::Cancel);
  add_ = named("add", buttons->addButton("&Add", QDialogButtonBox::AcceptRole));
  connect(buttons, &QDialogButtonBox::accepted, this, &QDialog::accept);
  setLayout(make_column({heading_, dimensions_, {layers_, 1}, left_out_, buttons}));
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
    auto* const size = named(to_qt(name), new QSpinBox);
    size->setAccessibleName(to_qt(name));
    size->setRange(-1, max_dimension);
    size->setSpecialValueText("Not set");
    size->setValue(-1);
    connect(size, &QSpinBox::valueChanged, this, [this, name](int value) {
      sizes_[name] = value;
      std::erase_if(sizes_, [](const auto& dimension) { return dimension.second < 0; });
      tasks_.cancel();
      read();
    });
    QLabel* const label = make_plain_label("dimension", to_qt(name));
    label->setWordWrap(false);
    dimensions_->addRow(label, size);
    if (name == names.front()) {
      size->setFocus();
      size->selectAll();
    }
  }
  dimension_names_ = names;
}

QString ImportDialog::question() const {
  std::vector<std::string> unset = dimension_names_;
  std::erase_if(unset, [&](const std::string& name) { return sizes_.contains(name); });
  return unset.empty() ? ""
                       : to_qt("This model works at any size of " + listed(unset, unset.size()) +
                               ". Which size do you want to time? Type it below.");
}

void ImportDialog::read() {
  show_outcome(nullptr, "Reading…");
  tasks_.add([this, sizes = sizes_](const std::stop_token& stop) -> TaskQueue::Completion {
    try {
      const auto preset =
          std::make_shared<const Preset>(stop.stop_requested() ? Preset() : reader_(sizes));
      return [this, preset, text = format_preset(*preset)] {
        preset_text_ = text;
        show_outcome(
            preset,
            (to_qt(preset->title + ": " + preset->description) + '\n' + question()).trimmed());
      };
    } catch (const std::exception& error) {
      // Without its sizes it cannot be read, and that is no fault of the model's.
      return [this, cause = to_qt(error.what())] {
        show_outcome(nullptr, question().isEmpty() ? cause : question());
      };
    }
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
