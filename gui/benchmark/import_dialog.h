#pragma once

#include <QDialog>
#include <memory>

#include "engine/import/shape_file.h"
#include "gui/widgets/task_queue.h"

class QFormLayout;
class QLabel;
class QPlainTextEdit;
class QPushButton;

namespace opscope::gui {

class TableView;

/// Shows what a file or a text holds, and what of it will not be timed, before it is added.
class ImportDialog : public QDialog {
  Q_OBJECT

 public:
  ImportDialog(QWidget* parent, const std::filesystem::path& file);
  ImportDialog(QWidget* parent, std::string text, const std::string& name);

  /// Null until it has been read.
  std::shared_ptr<const Preset> preset() const { return preset_; }
  /// The same, as a preset file.
  const std::string& preset_text() const { return preset_text_; }

 private:
  using Reader = std::function<Preset(const DimensionSizes&)>;

  ImportDialog(QWidget* parent, Reader reader);
  void offer_dimensions(const std::vector<std::string>& names);
  void read();
  /// Empty once each dimension has a size.
  QString question() const;
  void show_outcome(std::shared_ptr<const Preset> preset, const QString& message);

  Reader reader_;
  DimensionSizes sizes_;
  std::vector<std::string> dimension_names_;
  std::shared_ptr<const Preset> preset_;
  std::string preset_text_;
  QLabel* heading_;
  QFormLayout* dimensions_;
  TableView* layers_;
  QPlainTextEdit* left_out_;
  QPushButton* add_;
  TaskQueue tasks_;
};

}  // namespace opscope::gui
