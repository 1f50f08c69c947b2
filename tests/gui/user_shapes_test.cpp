#include <QClipboard>
#include <QMenu>
#include <QMimeData>
#include <QPlainTextEdit>

#include "engine/base/names.h"
#include "gui/benchmark/benchmark_page.h"
#include "gui/benchmark/settings/settings_form.h"
#include "gui/shell/remembered.h"
#include "tests/gui/window_fixture.h"

namespace opscope::test {

/// Pasting, dropping and typing shapes.
class UserShapesTest : public WindowFixture {
  Q_OBJECT

 private slots:
  void pasted_text_is_previewed_run_and_saved_as_a_preset() {
    auto window = open();
    QGuiApplication::clipboard()->setText(
        "starting\nic8ih9oc8kh3n<b>mine*3\nMIOpenDriver bnorm -n 1\n");
    QString preview;
    trigger(*window, "paste", [&](QDialog& dialog) {
      preview = child<QTableView>(dialog, "layers").model()->index(0, 0).data().toString() + '|' +
                child<QPlainTextEdit>(dialog, "left_out").toPlainText();
      child<QPushButton>(dialog, "add").click();
    });
    QCOMPARE(preview, "<b>mine|Not timed: MIOpenDriver bnorm");
    QVERIFY(estimate(*window).startsWith("1 case,"));
    QVERIFY(run_to_the_end(*window));
    QCOMPARE(window->results().run()->cases.at(0).count, 3);

    trigger(*window, "save_preset", typing("Mine"));
    window = open({.presets = {{"quick"}}});
    tick(*window, "Quick look");
    child<QTreeWidget>(*window, "presets")
        .findItems("Mine", Qt::MatchRecursive)
        .at(0)
        ->setCheckState(0, Qt::Checked);
    QVERIFY(estimate(*window).startsWith("1 case,"));
  }

  void a_pasted_config_gives_tokens_per_second_for_each_weight_format() {
    const auto window = open();
    auto& contexts = child<QLineEdit>(*window, "contexts");
    QVERIFY(!contexts.isVisible());
    QGuiApplication::clipboard()->setText(
        R"({"model_type": "llama", "num_hidden_layers": 2, "hidden_size": 64,
            "num_attention_heads": 4, "intermediate_size": 96, "vocab_size": 100})");
    trigger(*window, "paste", [&](QDialog& dialog) { child<QPushButton>(dialog, "add").click(); });
    QVERIFY(contexts.isVisible());
    contexts.setText("40");
    for (const auto& [choice, name] :
         {std::pair{"weights", "f32"}, {"weights", "q4_0"}, {"phases", "decode"}}) {
      for (QAction* action : child<QPushButton>(*window, choice).menu()->actions()) {
        action->setChecked(action->isChecked() || action->data() == name);
      }
    }
    QVERIFY(run_to_the_end(*window));
    const Chart& chart = chart_of(*window).chart();
    QCOMPARE(chart.name, "Tokens per second");
    QCOMPARE(chart.series, (std::vector<std::string>{"f32", "q4_0, f32"}));
    QCOMPARE(chart.groups.at(0).label, "pasted, context 40, oneDNN");
    QCOMPARE(chart.groups.at(1).label, "pasted, context 40, opscope's own kernels");
    QVERIFY(chart.groups.at(1).bars.at(1).value > 0);
  }

  void a_gguf_file_is_timed_in_its_own_types_split_over_gpus_and_in_training() {
    const auto window = open();
    QTimer answerer;
    connect(&answerer, &QTimer::timeout, [] {
      if (const QWidget* const dialog = QApplication::activeModalWidget()) {
        child<QPushButton>(*dialog, "add").click();
      }
    });
    answerer.start(20);
    child<gui::BenchmarkPage>(*window).open(
        {to_qt(data_path("fuzz/gguf/seed-dense.gguf").string())});
    answerer.stop();
    QTRY_VERIFY(child<QLineEdit>(*window, "gpus").isVisible());
    child<QLineEdit>(*window, "prompts").setText("8");
    child<QLineEdit>(*window, "gpus").setText("2");
    QVERIFY(run_to_the_end(*window));
    QCOMPARE(chart_of(*window).chart().series, std::vector<std::string>{"q4_k+q6_k, f16"});
    QVERIFY(chart_of(*window).chart().groups.at(0).label.starts_with("seed-dense tp2, context"));
    child<QCheckBox>(*window, "trains").click();
    QVERIFY(run_to_the_end(*window));
    QCOMPARE(to_qt(chart_of(*window).chart().title),
             "seed-dense: Tokens per second in training, by the sum of layers");
  }

  void a_dropped_model_asks_for_its_dimensions_and_opens_on_its_shares() {
    const auto window = open();
    QMimeData files;
    files.setUrls({QUrl::fromLocalFile(to_qt(data_path("models/transformer.onnx").string()))});
    QDragEnterEvent enter({5, 5}, Qt::CopyAction, &files, Qt::LeftButton, {});
    QDropEvent drop({5, 5}, Qt::CopyAction, &files, Qt::LeftButton, {});
    QString asked;
    QTimer answerer;
    connect(&answerer, &QTimer::timeout, [&] {
      const QWidget* const dialog = QApplication::activeModalWidget();
      if (auto* const tokens = dialog ? dialog->findChild<QSpinBox*>("tokens") : nullptr) {
        if (const QString heading = child<QLabel>(*dialog, "import_heading").text();
            heading != "Reading…") {
          asked = asked.isEmpty() ? heading : asked;
          tokens->setValue(6);
        }
        child<QPushButton>(*dialog, "add").click();
      }
    });
    answerer.start(20);
    QApplication::sendEvent(window.get(), &enter);
    QApplication::sendEvent(window.get(), &drop);
    QTRY_VERIFY(estimate(*window).startsWith("17 cases"));
    QVERIFY2(asked.contains("Which size") && !asked.contains("--dim"), qPrintable(asked));
    QVERIFY(run_to_the_end(*window));
    QCOMPARE(child<QComboBox>(window->results(), "chart_choice").currentText(), "Share by layer");
    QVERIFY(
        child<QTextBrowser>(window->results(), "details").toPlainText().contains("1 attention"));
  }

  void models_shapes_kernels_and_settings_survive_a_restart() {
    const auto add = [](QDialog& dialog) { child<QPushButton>(dialog, "add").click(); };
    auto window = open_as_left();
    for (
        const char* text :
        {"ic8ih9oc8kh3n<b>mine*3",
         R"({"model_type": "gpt2", "n_layer": 2, "n_embd": 64, "n_head": 4, "vocab_size": 100})"}) {
      QGuiApplication::clipboard()->setText(text);
      trigger(*window, "paste", add);
    }
    auto& page = child<gui::BenchmarkPage>(*window);
    QCOMPARE(page.ticked().presets.size(), 1);  // Only what was opened last.
    trigger(*window, "new_shape", add);
    shell(folder(), "opscope kernel new conv_fwd mine.c");
    const QSignalSpy loaded(&page, &gui::BenchmarkPage::kernels_loaded);
    page.open({to_qt((folder() / "mine.c").string())});
    QTRY_VERIFY_WITH_TIMEOUT(!loaded.empty(), patience_ms);
    QVERIFY(page.ticked().presets.empty());
    QTreeWidgetItem& yours = *child<QTreeWidget>(*window, "presets").topLevelItem(0);
    for (int i = 0; i < yours.childCount(); ++i) {
      yours.child(i)->setCheckState(0, Qt::Checked);
    }
    child<QLineEdit>(*window, "contexts").setText("40, 50");
    child<QDoubleSpinBox>(*window, "max_time").setValue(0.25);
    child<QPushButton>(*window, "layouts").menu()->actions().back()->trigger();
    const auto cases = [&] {
      [&] { QTRY_VERIFY_WITH_TIMEOUT(estimate(*window).contains("cases"), patience_ms); }();
      const RunRequest request = child<gui::BenchmarkPage>(*window).request_maker()({});
      return names_of(request.cases, [&](const Case& one) {
        return one.key() + one.name + std::to_string(request.settings.max_time_s);
      });
    };
    const std::vector<std::string> before = cases();
    QVERIFY(join(before).find("layout=nhwc,impl=mine<b>mine0.25") != std::string::npos);
    QVERIFY(window->close());

    window = open_as_left();
    QCOMPARE(cases(), before);
    QCOMPARE(child<QToolButton>(*window, "advanced").text(), "&Advanced (1 set)");
    QVERIFY(window->close());

    std::filesystem::remove(folder() / "mine.c");
    window = open_as_left();
    QCOMPARE(child<QLabel>(*window, "kernel").text(), "mine.c cannot be read");
    QCOMPARE(cases().size(), before.size() - 2);
  }

  void settings_keep_their_released_keys_whatever_their_labels_say() {
    const auto window = open_as_left();
    auto& form = child<gui::SettingsForm>(*window);
    for (QWidget* field : form.findChildren<QWidget*>()) {
      field->setAccessibleName("Other words");
    }
    QCOMPARE(
        form.values().keys().join(','),
        "Baseline,Batch,Cache,Context,Device,Dtype,End to "
        "end,Environment,Filter,Implementation,Input data,"
        "Instruction set,Kernel flags,Label,Layout,Memory,Phase,Prompt,Python,Quick version,Seed,"
        "Split over,Sweep,Tag,Threads,Time before quick,Time per "
        "case,Timeout,Training,Tune,Weights,Workspace,oneDNN "
        "folder,s8 totals");
    // An earlier release saved the device by its text.
    form.set_values({{"Device", child<QComboBox>(form, "device").itemText(0)},
                     {"Dtype", "s8"},
                     {"Cache", "cold"},
                     {"Time per case", "0.25"}});
    const QVariantMap now = form.values();
    QCOMPARE(now["Dtype"].toString() + now["Cache"].toString() + now["Time per case"].toString(),
             "s8cold0.25");
  }

  void the_quick_version_comes_back_with_both_of_its_times() {
    const auto window = open_as_left();
    auto& form = child<gui::SettingsForm>(*window);
    const auto seconds = [&] { return form.request().settings.max_time_s; };
    form.set_values({{"Quick version", true}, {"Time per case", 5}});
    QCOMPARE(seconds(), 0.1);
    const QVariantMap untouched = form.values();
    child<QDoubleSpinBox>(form, "max_time").setValue(0.5);
    const QVariantMap typed = form.values();
    form.reset();
    form.set_values(typed);
    QCOMPARE(seconds(), 0.5);
    form.set_values(untouched);
    child<QCheckBox>(form, "quick").click();
    QCOMPARE(seconds(), 5.0);
  }

  void the_workspace_limit_is_the_devices_until_one_is_set() {
    const auto window = open_as_left();
    auto& form = child<gui::SettingsForm>(*window);
    const auto limit_at = [&](const QVariant& shown) {
      form.set_values({{"Workspace", shown}});
      return form.request().settings.device.workspace_limit;
    };
    const QVariant at_first = form.values()["Workspace"];
    QCOMPARE(form.request().settings.device.workspace_limit, unset_workspace_limit);
    QCOMPARE(limit_at("0"), 0);
    QCOMPARE(limit_at("3"), 3 << 20);
    QCOMPARE(limit_at("-156"), unset_workspace_limit);
    QCOMPARE(form.values()["Workspace"], at_first);
    QCOMPARE(limit_at("256"), 256 << 20);
    auto& box = child<QSpinBox>(form, "workspace");
    box.selectAll();
    QTest::keyClick(&box, Qt::Key_Backspace);
    QTest::keyClick(&box, Qt::Key_Enter);
    QCOMPARE(box.text(), "Default");
  }

  void a_second_window_leaves_the_first_ones_shapes_alone() {
    const auto first = open_as_left();
    const auto second = open_as_left();
    trigger(*first, "new_shape",
            [](QDialog& dialog) { child<QPushButton>(dialog, "add").click(); });
    QVERIFY(first->close());
    QVERIFY(second->close());
    QCOMPARE(gui::remembered_entries().size(), 1);
  }

  void a_leftover_batch_does_not_override_a_new_shape_unseen() {
    const auto window = open({.batches = {3}});
    trigger(*window, "new_shape",
            [](QDialog& dialog) { child<QPushButton>(dialog, "add").click(); });
    QCOMPARE(child<QLineEdit>(*window, "batches").text(), "");
    QVERIFY(child<QLabel>(*window, "error").text().contains("Batch has been cleared"));
    child<QLineEdit>(*window, "batches").setText("3");
    QVERIFY(estimate(*window).contains("Batch above overrides your typed shape"));
  }

  void the_editor_explains_a_shape_and_its_sweep_is_drawn_as_a_line() {
    const auto window = open();
    QStringList said;
    trigger(*window, "new_shape", [&](QDialog& dialog) {
      for (const auto& [field, value] : {std::pair{"h", "2"}, {"h", "5"}, {"c", "8:32:8"}}) {
        child<QLineEdit>(dialog, field).setText(value);
        QTest::qWait(200);
        said << child<QLabel>(dialog, "outcome").text();
      }
      child<QPushButton>(dialog, "add").click();
    });
    QCOMPARE(said.at(0),
             "Impossible: the filter spans 3 in height, but the padded input has only 2.");
    QVERIFY2(said.at(1).startsWith("It has output 8×64×3×54, 0.0956 GFLOP"),
             qPrintable(said.at(1)));
    QVERIFY(said.at(2).contains("4 cases"));
    QVERIFY(run_to_the_end(*window));
    QCOMPARE(chart_of(*window).chart().lines.at(0).points.size(), 4);
  }
};

TEST(Window, user_shapes) {
  EXPECT_EQ(failures_of<UserShapesTest>(), 0);
}

}  // namespace opscope::test

#include "user_shapes_test.moc"
