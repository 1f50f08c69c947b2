#include "gui/benchmark/ab_dialog.h"

#include <QDialogButtonBox>
#include <QPushButton>

#include "engine/base/errors.h"
#include "engine/catalog/sides.h"
#include "engine/import/kernels/kernel_files.h"
#include "gui/benchmark/settings/side_form.h"
#include "gui/widgets/form_rows.h"
#include "gui/widgets/layouts.h"

namespace opscope::gui {

Sides<SideChoice> AbChoice::with_kernels() const {
  Sides<SideChoice> ready = sides;
  for (std::size_t side = 0; side < ready.size(); ++side) {
    PlugIns& plug_ins = ready[side].settings.device.plug_ins;
    if (!kernels[side].empty()) {
      plug_ins.files = {read_plug_in(kernels[side])};
      ready[side].choices.impls = plug_ins.user_kernel_names();
    }
    plug_ins = read_again(plug_ins);
    plug_ins.add_shipped(ready[side].choices.impls);
  }
  return ready;
}

AbDialog::AbDialog(QWidget* parent, Selection selection, const std::vector<DeviceInfo>& devices,
                   const AbChoice& initial)
    : QDialog(parent),
      selection_(std::move(selection)),
      devices_(devices),
      forms_{new SideForm("Side A, the base", initial.sides[0], initial.kernels[0], devices),
             new SideForm("Side B", initial.sides[1], initial.kernels[1], devices)},
      threshold_(make_threshold_box(initial.question.threshold)),
      max_time_(make_time_box(initial.sides[0].settings.max_time_s)),
      error_(make_plain_label("ab_error")) {
  constexpr int width_px = 720;
  setWindowTitle("A/B comparison");
  setMinimumWidth(width_px);
  QLabel* const about = make_plain_label(
      "about",
      "The two set-ups take short turns at the cases that are ticked on the Benchmark page. A case "
      "stops once it is clear whether B is slower than A, faster or the same.");
  forms_[0]->setObjectName("side_a");
  forms_[1]->setObjectName("side_b");
  max_time_->setToolTip("The most sampling time for one case on one side");
  error_->setStyleSheet(error_style);
  QSizePolicy keeps_its_room = error_->sizePolicy();
  keeps_its_room.setRetainSizeWhenHidden(true);
  error_->setSizePolicy(keeps_its_room);
  error_->setMinimumHeight(2 * fontMetrics().lineSpacing() + 12);
  error_->hide();
  auto* const buttons = new QDialogButtonBox(QDialogButtonBox::Cancel, this);
  buttons->addButton("&Compare", QDialogButtonBox::AcceptRole)->setDefault(true);
  connect(buttons, &QDialogButtonBox::accepted, this, &AbDialog::accept);
  connect(buttons, &QDialogButtonBox::rejected, this, &AbDialog::reject);
  QLayout* const last_row = make_row({make_buddy("Thre&shold", threshold_),
                                      threshold_,
                                      make_buddy("&Time per case and side", max_time_),
                                      max_time_,
                                      {buttons, 1}});
  setLayout(make_column({about, make_row({{forms_[0], 1}, {forms_[1], 1}}), error_, last_row}));
}

void AbDialog::accept() {
  try {
    Sides<DeviceInfo> devices;
    for (std::size_t side = 0; side < forms_.size(); ++side) {
      SideChoice& chosen = choice_.sides[side];
      chosen = in_context(side_title(side), [&] { return forms_[side]->choice(); });
      chosen.settings.max_time_s = max_time_->value();
      choice_.kernels[side] = forms_[side]->kernel();
      devices[side] = pick_device(devices_, chosen.device);
    }
    // What a plug-in takes is known only once it is loaded.
    const auto has_plug_ins = [](const SideChoice& side) {
      return !side.settings.device.plug_ins.files.empty();
    };
    if (std::ranges::none_of(choice_.with_kernels(), has_plug_ins)) {
      select_sides(selection_, {choice_.sides[0].choices, choice_.sides[1].choices}, devices);
    }
    choice_.question = {threshold_->value() / 100};
    QDialog::accept();
  } catch (const InputError& error) {
    error_->setText("Cannot compare: " + to_qt(error.what()));
    error_->show();
  }
}

}  // namespace opscope::gui
