#include "gui/benchmark/settings/worker_fields.h"

#include <QComboBox>
#include <QDoubleSpinBox>
#include <QFileDialog>
#include <QLineEdit>
#include <QProcess>
#include <QRegularExpression>
#include <QToolButton>
#include <limits>

#include "engine/app/options.h"
#include "engine/base/names.h"
#include "engine/import/kernels/kernel_files.h"
#include "gui/benchmark/settings/field_values.h"
#include "gui/widgets/controls.h"
#include "gui/widgets/form_rows.h"
#include "kernels/cpu/instruction_set.h"

namespace opscope::gui {
namespace {

/// The inverse of QProcess::splitCommand, for which three quotes stand for one.
QString as_quoted_words(const std::map<std::string, std::string>& environment) {
  QStringList words;
  for (const auto& [name, value] : environment) {
    const QString word = to_qt(name).append('=').append(to_qt(value)).replace('"', R"(""")");
    const bool has_space = std::ranges::any_of(word, [](QChar letter) { return letter.isSpace(); });
    words << (has_space ? '"' + word + '"' : word);
  }
  return words.join(' ');
}

}  // namespace

WorkerFields::WorkerFields(QFormLayout& form, const DeviceOptions& initial, QObject* parent)
    : QObject(parent),
      isa_(named("isa", new QComboBox)),
      onednn_(make_line_edit("onednn", "Default", to_qt(initial.onednn))),
      plug_ins_{.files = initial.plug_ins.files, .definitions = initial.plug_ins.definitions},
      python_(make_line_edit("python", "python3", to_qt(initial.plug_ins.python))),
      flags_(make_line_edit("kernel_flags", "", to_qt(initial.plug_ins.flags))),
      tuning_(make_line_edit("tune", "Such as BLOCK=16:128:x2")),
      environment_(make_line_edit("environment", "NAME=VALUE")),
      timeout_(named("timeout", new QDoubleSpinBox)),
      timeout_s_(initial.timeout_s) {
  isa_->addItem("best");
  add_items(*isa_, cpu::instruction_sets);
  isa_->setCurrentText(to_qt(initial.isa));
  environment_->setMaxLength(std::numeric_limits<int>::max());
  environment_->setText(as_quoted_words(initial.environment));
  tuning_->setText(to_qt(join(names_of(initial.plug_ins.tuning, &TunedParameter::text), " ")));
  timeout_->setDecimals(1);
  timeout_->setRange(0, max_timeout_s);
  timeout_->setSingleStep(10);
  timeout_->setSuffix(" s");
  timeout_->setSpecialValueText("Automatic");
  timeout_->setValue(initial.timeout_s);

  add_setting(form, "Instruction set", "Instruction set", isa_, "Hold the CPU to an older one");
  add_onednn_row(form);
  add_setting(
      form, "Python", "Python", python_,
      "The interpreter for definitions, Python kernels and torch, on the machine that measures");
  add_setting(form, "Kernel flags", "Kernel flags", flags_,
              "More flags for a kernel's compiler, such as -lopenblas");
  add_setting(form, "Tune", "Tune", tuning_,
              "Your kernel's parameters and the values to try, with a space between parameters.\n"
              "ROWS=1:8:x2 COLS=16,32 tries ROWS of 1, 2, 4 and 8, each with COLS of 16 and 32");
  add_setting(
      form, "Environment", "Environment", environment_,
      R"(Variables for the processes that run kernels, such as A=1 B="two words". Only the values of tuning variables are kept)");
  add_setting(form, "Timeout", "Timeout", timeout_,
              "The longest for one launch or planning step. Automatic goes by the case's size");

  connect(isa_, &QComboBox::currentIndexChanged, this, &WorkerFields::changed);
  connect(onednn_, &QLineEdit::textChanged, this, &WorkerFields::changed);
  connect(environment_, &QLineEdit::textChanged, this, &WorkerFields::changed);
  // Half a name may be that of another program, so these wait for the end of the typing.
  connect(python_, &QLineEdit::editingFinished, this, &WorkerFields::changed);
  connect(flags_, &QLineEdit::editingFinished, this, &WorkerFields::changed);
  connect(tuning_, &QLineEdit::editingFinished, this, &WorkerFields::changed);
  connect(timeout_, &QDoubleSpinBox::valueChanged, this,
          [this](double seconds) { timeout_s_ = seconds; });
}

void WorkerFields::add_onednn_row(QFormLayout& form) {
  save_as("oneDNN folder", onednn_);
  QWidget* const both = with_browse_button(onednn_, "browse_onednn", "oneDNN folder", [this] {
    return QFileDialog::getExistingDirectory(onednn_, "Folder of a oneDNN", onednn_->text());
  });
  browse_ = both->findChild<QToolButton*>();
  onednn_label_ =
      add_row(form, "oneDNN", both,
              as_tooltip("The folder of another oneDNN, on the machine that measures. To get one:\n"
                         "micromamba create -y -p ~/onednn3 -c conda-forge 'onednn=3.*=*omp*'"));
  onednn_label_->setObjectName("onednn_version");
  onednn_label_->setTextFormat(Qt::PlainText);
}

DeviceOptions WorkerFields::options_for(const std::string& host) const {
  DeviceOptions options{
      .isa = choice_in(*isa_),
      .onednn = lasting_path(onednn_->text().trimmed().toStdString(), host),
      .timeout_s = timeout_s_,
      .plug_ins = {plug_ins_.files, lasting_program(python_->text().trimmed().toStdString(), host),
                   flags_->text().toStdString(), plug_ins_.definitions}};
  const QRegularExpression before_a_name(R"([\s;,]+(?=\w+\s*=))");
  for (const QString& parameter :
       tuning_->text().trimmed().split(before_a_name, Qt::SkipEmptyParts)) {
    parse_tuning(parameter.toStdString(), options.plug_ins.tuning);
  }
  for (const QString& word : QProcess::splitCommand(environment_->text())) {
    parse_variable(word.toStdString(), options.environment);
  }
  return options;
}

QString WorkerFields::python() const {
  return python_->text();
}

QString WorkerFields::variables_to_keep() const {
  Variables kept;
  for (const QString& word : QProcess::splitCommand(environment_->text())) {
    const std::string name = word.section('=', 0, 0).toStdString();
    const std::string value = word.section('=', 1).toStdString();
    if (word.contains('=') && !may_be_secret(name, value)) {
      kept[name] = value;
    }
  }
  return as_quoted_words(kept);
}

void WorkerFields::set_plug_ins(const PlugIns& files) {
  if (files != plug_ins_) {
    plug_ins_ = files;
    emit changed();
  }
}

void WorkerFields::follow(const std::string& host, const DeviceInfo* device) {
  const bool has_onednn = device != nullptr && device->record.contains("onednn");
  onednn_label_->setText(has_onednn ? "oneDNN " + to_qt(device->record.at("onednn")) : "oneDNN");
  isa_->setEnabled(device == nullptr || device->id == "cpu");
  browse_->setEnabled(host.empty());
}

}  // namespace opscope::gui
