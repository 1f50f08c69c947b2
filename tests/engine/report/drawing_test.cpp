#include <set>

#include "engine/base/names.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/render/drawing/canvas.h"
#include "engine/render/drawing/layout.h"
#include "engine/render/drawing/plane.h"
#include "engine/render/drawing/series_styles.h"
#include "engine/render/drawing/text_width.h"
#include "engine/report/contents.h"
#include "engine/report/html.h"
#include "tests/support/expect.h"
#include "tests/support/made_up.h"

// How charts are arranged and laid out.
namespace opscope::test {
namespace {

using testing::Contains;

template <class Kind>
std::vector<Kind> figures_in(const Scene& scene) {
  std::vector<Kind> found;
  for (const std::vector<Figure>* layer : {&scene.frame, &scene.data}) {
    for (const Figure& figure : *layer) {
      if (std::holds_alternative<Kind>(figure)) {
        found.push_back(std::get<Kind>(figure));
      }
    }
  }
  return found;
}

std::vector<std::string> words_in(const Scene& scene) {
  return names_of(figures_in<Text>(scene), &Text::words);
}

Box box_of(const Text& text) {
  const double width = text_width(text.words, text.size, text.is_bold);
  const double left = text.place.x - width * static_cast<int>(text.anchor) / 2;
  return {left, text.place.y - text.size / 2, left + width, text.place.y + text.size / 2};
}

void expect_legible(const Scene& scene, const std::string& name) {
  std::vector<Text> texts = figures_in<Text>(scene);
  std::erase_if(texts, [](const Text& text) { return text.degrees != 0 || text.words.empty(); });
  for (std::size_t i = 0; i < texts.size(); ++i) {
    const Box box = box_of(texts[i]);
    EXPECT_TRUE(scene.whole.contains({box.left, box.top}) &&
                scene.whole.contains({box.right, box.bottom}))
        << name << ": " << texts[i].words;
    for (std::size_t j = 0; j < i; ++j) {
      EXPECT_FALSE(box.overlaps(box_of(texts[j])))
          << name << ": " << texts[i].words << " covers " << texts[j].words;
    }
  }
}

Chart bars_of(const std::vector<double>& values, Chart::Kind kind = Chart::Kind::bars) {
  Chart chart{.kind = kind, .series = {"f32"}};
  for (const double value : values) {
    const std::string number = std::to_string(chart.groups.size());
    chart.groups.push_back(
        {"layer " + number,
         {{chart.groups.size(), 0, value, 0.8 * value, 1.2 * value, "value " + number}}});
  }
  return chart;
}

/// Each layer takes a time that follows from its size and its variant.
Run varied_run(const Selection& selection) {
  Run run = made_up_run(selection, [](const Case& one) {
    return static_cast<float>(one.problem.flops() / 1e5 + 1) *
           static_cast<float>(10 + stable_hash(one.key()) % 7);
  });
  run.info.settings.device.threads = 2;
  run.info.ceilings = {{{"f32", 100}, {"s8", 300}}, {{"L2", 1 << 20, 200}, {"main memory", 0, 10}}};
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    if (const std::optional<std::int64_t> bits = run.cases[i].problem.shape.find("bitwidth")) {
      const auto levels = static_cast<double>(1 << *bits);
      run.results[i]->metrics = {
          {"compression_ratio", 30 / static_cast<double>(*bits)},
          {"round_trip_error",
           (1 + static_cast<double>(run.cases[i].problem.shape.at("random"))) / levels}};
    }
  }
  return run;
}

TEST(Slides, EachClassicSuiteOpensOnOneThatIsLegible) {
  for (const Preset& preset : builtin_presets()) {
    if (preset.group == "classic") {
      const auto run = varied_run({.presets = {{preset.name}}});
      const Contents contents = contents_of(run);
      const Chart chart =
          contents.chart(contents.headline, contents.listing({.grouping = contents.grouping}));
      const Scene scene = lay_out(chart, {});
      EXPECT_EQ(scene.pages, 1) << preset.name;
      EXPECT_THAT(chart.title, testing::StartsWith(preset.title));
      EXPECT_FALSE(chart.finding.empty()) << preset.name;
      EXPECT_THAT(words_in(scene), testing::Not(Contains(HasSubstr("…")))) << preset.name;
      expect_legible(scene, preset.name);
    }
  }
}

TEST(Slides, ALongListingHasEachBarOnJustOnePage) {
  const Chart chart = bars_of(std::vector<double>(100, 1));
  std::multiset<std::string> seen;
  const std::size_t pages = lay_out(chart, {}).pages;
  for (std::size_t page = 0; page < pages; ++page) {
    const Scene scene = lay_out(chart, {}, {.page = page});
    expect_legible(scene, "a page");
    std::ranges::copy(words_in(scene), std::inserter(seen, seen.end()));
  }
  EXPECT_GT(pages, 2);
  for (const BarGroup& group : chart.groups) {
    EXPECT_EQ(seen.count(group.label), 1);
  }
}

TEST(Bars, ALabelStandsAtItsValueAndRatiosGoEitherWayFromOne) {
  const Scene scene = lay_out(bars_of({2, 0.5}, Chart::Kind::speedups), {});
  const std::vector<Patch> bars = figures_in<Patch>(scene);
  ASSERT_EQ(bars.size(), 2);
  EXPECT_NEAR(bars[0].box.left, bars[1].box.right, 1e-6);
  EXPECT_NEAR(bars[0].box.width(), bars[1].box.width(), 1e-6);
  const auto label = [&](const char* words) {
    const std::vector<Text> texts = figures_in<Text>(scene);
    return box_of(*std::ranges::find(texts, words, &Text::words));
  };
  EXPECT_NEAR(label("value 0").left, bars[0].box.right, 6);
  EXPECT_NEAR(label("value 1").right, bars[1].box.left, 6);
  EXPECT_THAT(words_in(scene), testing::IsSupersetOf({"2× faster", "same", "2× slower"}));
}

TEST(Bars, AnOutlierIsCutAndAWideRangeGetsALogAxis) {
  const Scene cut = lay_out(bars_of({1, 2, 3, 1000}), {});
  EXPECT_FALSE(cut.has_log_values);
  EXPECT_GT(figures_in<Patch>(cut).at(2).box.width(), cut.plot.width() / 2);
  EXPECT_THAT(words_in(cut), Contains("value 3"));
  Chart wide = bars_of({1, 3, 10, 30, 100, 300});
  EXPECT_TRUE(lay_out(wide, {}).has_log_values);
  wide.log_values = false;
  EXPECT_FALSE(lay_out(wide, {}).has_log_values);
}

TEST(Bars, TheWordsInPlaceOfABarMayTakeItsWholeRow) {
  Chart chart = bars_of({0.5, 2}, Chart::Kind::speedups);
  const std::string words =
      "unsupported in run 2: oneDNN has no kernel for this layout on this CPU";
  chart.groups.push_back({"layer 2", {{.text = words}}});
  const Scene scene = lay_out(chart, {.width = 700, .height = 300, .font = 12, .is_screen = true});
  EXPECT_THAT(words_in(scene), Contains(words));
  expect_legible(scene, "speed-ups");
}

TEST(Axes, AShortOneStillHasTwoTicks) {
  constexpr double font = 12;
  for (int step = 0; step < 200; ++step) {
    const double low = 1 + 0.137 * step;
    for (const double ratio : {1.02, 1.3, 2.0, 4.0, 6.0, 30.0}) {
      for (const bool is_logarithmic : {false, true}) {
        const Scale scale{low, low * ratio, is_logarithmic, 0, 150};
        ASSERT_GE(bottom_ticks({.kind = Chart::Kind::lines}, scale, font).size(), 2)
            << low << " times " << ratio << (is_logarithmic ? ", logarithmic" : "");
      }
    }
  }
  EXPECT_GE((Scale{1 / 1.1, 1.1, true, 0, 150}.speedup_ticks(7.5 * font).size()), 2);
}

TEST(Series, KeepTheirColoursAndManyStayDistinct) {
  const auto colour = [](const std::vector<std::string>& series, std::size_t i) {
    return styles_for(series).at(i).colour;
  };
  EXPECT_EQ(colour({"f32", "s8"}, 1), colour({"s8 nhwc", "bf16 nhwc"}, 0));
  EXPECT_EQ(colour({"onednn", "mine"}, 1), colour({"mine", "torch", "onednn"}, 0));
  EXPECT_EQ(colour({"onednn", "mine"}, 0), colour({"mine", "torch", "onednn"}, 2));
  std::vector<std::string> many{"s8 onednn", "s8 nhwc"};
  for (int i = 0; i < 40; ++i) {
    many.push_back("kernel" + std::to_string(i));
  }
  std::set<std::pair<Colour, std::size_t>> looks;
  for (const SeriesStyle& style : styles_for(many)) {
    looks.emplace(style.colour, style.pattern);
  }
  EXPECT_EQ(looks.size(), many.size());
}

TEST(Series, ThoseThatShareAMarkerDoNotFadeIntoADarkBackground) {
  const Chart chart{
      .kind = Chart::Kind::lines,
      .series = {"nhwc onednn", "nhwc onednn-unfused", "nchw onednn", "nchw onednn-unfused"},
      .lines = std::vector(4, Line{.marker = 0})};
  const Sheet sheet{.background = 0x1B1E20, .ink = 0xEFF0F1};
  const Viewpoint viewpoint;
  const Canvas canvas(chart, sheet, viewpoint);
  std::set<Colour> colours;
  for (const SeriesStyle& style : canvas.styles) {
    colours.insert(style.colour);
    EXPECT_GE(style.colour & 0xFF, canvas.styles[0].colour & 0xFF);
  }
  EXPECT_EQ(colours.size(), 4);
}

TEST(Arrangements, ChartAndTableShowTheSameLayersInTheSameOrder) {
  const auto run = varied_run(
      {.presets = {{"resnet50"}}, .choices = {.dtypes = {"f32", "s8"}, .impls = {"onednn"}}});
  const Contents contents = contents_of(run);
  const Listing listing = contents.listing({.words = "3X3 conv", .sort_by = "time", .top = 3});
  std::vector<std::string> layers;
  for (const std::size_t row : listing.order) {
    add_once(layers, run.cases[row].name);
    EXPECT_THAT(run.cases[row].name, HasSubstr("3x3"));
  }
  EXPECT_EQ(layers.size(), 3);
  const Chart times = contents.chart(0, listing);
  EXPECT_EQ(names_of(times.groups, &BarGroup::label), layers);
  EXPECT_THAT(times.subtitle, HasSubstr("Matching “3X3 conv”. Top 3 of "));

  const Chart shares = contents.chart(contents.headline, contents.listing({}));
  EXPECT_THAT(shares.series, ElementsAre("f32", "s8"));
  EXPECT_TRUE(std::ranges::is_sorted(shares.groups, std::greater(),
                                     [](const BarGroup& group) { return group.bars.at(0).value; }));
  EXPECT_EQ(shares.groups.at(0).bars.size(), 2);
}

TEST(Arrangements, NothingDependsOnTheWordsOfAColumn) {
  const auto run = made_up_run({.presets = {{"bert-base"}, {"resnet18"}}},
                               [](const Case& one) { return static_cast<float>(one.name.size()); });
  Contents contents = contents_of(run);
  const Arrangement wanted{.grouping = Grouping::op, .sort_by = "time", .top = 2};
  const Listing before = contents.listing(wanted);
  Table reworded = *contents.table;
  for (Column& column : reworded.columns) {
    column.title = "Other words";
  }
  contents.table = std::make_shared<const Table>(reworded);
  const Listing after = contents.listing(wanted);
  EXPECT_EQ(after.order, before.order);
  EXPECT_EQ(after.table->rows, before.table->rows);
}

TEST(Arrangements, AGroupSumsItsLayersWithTheirCountsAndOpensOnThem) {
  const auto run = made_up_run({.presets = {{"bert-base"}}, .choices = {.ops = {"matmul"}}},
                               [](const Case&) { return 1000; });
  const Contents contents = contents_of(run);
  const Listing groups = contents.listing({.grouping = Grouping::op});
  const auto cell = [&](const char* id) {
    return groups.table->rows.at(0).at(groups.table->column_of(id).value()).text;
  };
  EXPECT_THAT(
      (std::vector{cell("group"), cell("status"), cell("time"), cell("count"), cell("share")}),
      ElementsAre("matmul", "6 ok", "97.0 ms", "97", "100.0%"));
  EXPECT_EQ(contents.chart(0, groups).groups.at(0).bars.at(0).text, "97.0 ms");
  EXPECT_EQ(contents.chart(0, contents.listing({.grouping = Grouping::op, .opened = "matmul"}))
                .groups.size(),
            6);
}

TEST(Arrangements, AGroupAddsNoSharesOfDifferentNetworksAndMarksAPartialSum) {
  auto run =
      made_up_run({.presets = {{"bert-base"}, {"resnet18"}}}, [](const Case&) { return 1000; });
  run.set_result(0, {.verdict = {.status = Status::wrong}});
  const Listing groups = contents_of(run).listing({.grouping = Grouping::op});
  const std::vector<Cell>& matmuls = groups.table->rows.at(0);
  EXPECT_EQ(matmuls.at(groups.table->column_of("share").value()).text, "");
  EXPECT_THAT(matmuls.at(groups.table->column_of("time").value()).text, HasSubstr("(6 of 7)"));
}

TEST(Arrangements, TheGroupsOfARankingAreRankedToo) {
  const auto run = varied_run({.presets = {{"deepbench"}}});
  const Contents contents = contents_of(run);
  const auto headroom = std::ranges::find(contents.charts, "Headroom", &Contents::NamedChart::name);
  const Chart chart = contents.chart(headroom - contents.charts.begin(),
                                     contents.listing({.grouping = Grouping::kind}));
  ASSERT_GT(chart.groups.size(), 5);
  EXPECT_TRUE(std::ranges::is_sorted(chart.groups, std::greater(),
                                     [](const BarGroup& group) { return group.bars[0].value; }));
}

TEST(HeatMaps, HaveATileForEachPointOfTwoSweeps) {
  const auto run =
      made_up_run({.shapes = {"m=1000,n=1000:4000:1000,k=1:3"}}, [](const Case&) { return 1000; });
  const Contents contents = contents_of(run);
  const Chart chart = contents.chart(contents.headline, contents.listing({}));
  EXPECT_THAT(chart.row_names, ElementsAre("1", "2", "3"));
  ASSERT_EQ(chart.tiles.size(), 12);
  for (const Tile& tile : chart.tiles) {
    EXPECT_DOUBLE_EQ(tile.value.value(),
                     2.0 * static_cast<double>((tile.column + 1) * (tile.row + 1)));
  }
  expect_legible(lay_out(chart, {}), "the heat map");
}

TEST(Rooflines, ZoomToTheirPointsAndNameTheCostliest) {
  auto run = varied_run({.presets = {{"quick"}}});
  run.set_result(7, made_up_result(std::vector<float>(5, 4e5)));
  const Contents contents = contents_of(run);
  const Scene scene = lay_out(contents.chart(3, contents.listing({})), {});
  EXPECT_THAT(words_in(scene),
              testing::IsSupersetOf({run.cases[7].name, std::string("f32 100 GFLOP/s")}));
  const auto [left, right] =
      std::ranges::minmax(scene.targets, {}, [](const Target& target) { return target.box.left; });
  EXPECT_GT(right.box.left - left.box.left, scene.plot.width() / 2);
}

TEST(Rooflines, ANameThatCoversPointsStandsOnTheBackground) {
  Chart chart{
      .kind = Chart::Kind::lines, .series = {"f32"}, .lines = {{.style = Line::Style::dots}}};
  for (int x = 1; x <= 30; ++x) {
    for (int y = 1; y <= 30; ++y) {
      chart.lines[0].points.push_back({.x = 1.0 * x, .y = 1.0 * y});
    }
  }
  chart.lines[0].points[465].label = "amid a crowd of points";
  const Scene scene = lay_out(chart, {.width = 500, .height = 300});
  const std::vector<Text> texts = figures_in<Text>(scene);
  const auto name = std::ranges::find(texts, "amid a crowd of points", &Text::words);
  ASSERT_NE(name, texts.end());
  EXPECT_TRUE(std::ranges::any_of(figures_in<Path>(scene), [&](const Path& path) {
    return path.colour == scene.background && path.fill_opacity > 0.5 &&
           Box{path.strokes[0][0].x, path.strokes[0][0].y, path.strokes[0][2].x,
               path.strokes[0][2].y}
               .contains(box_of(*name).centre());
  }));
}

/// It sorts a table, opens every fold, and lists the texts that do not fit where they stand.
constexpr const char* browser_checks = R"(<script>
const faults = [];
const table = [...document.querySelectorAll("thead")].pop().parentNode;
const title = [...table.tHead.rows[0].cells].find(cell => cell.textContent === "Time");
for (const sign of [-1, 1]) {
  title.firstChild.click();
  const times = [...table.tBodies[0].rows].map(row => +row.cells[title.cellIndex].dataset.value);
  if (times.some((time, i) => i > 0 && sign * (time - times[i - 1]) < 0)) faults.push("unsorted");
}
for (const fold of document.querySelectorAll("details")) fold.open = true;
for (const link of document.querySelectorAll("nav a")) if (!document.querySelector(link.hash)) faults.push(link.hash);
for (const box of document.querySelectorAll("html, .wide, pre"))
  if (box.scrollWidth > box.clientWidth) faults.push("too wide: " + box.tagName);
const texts = document.querySelectorAll("svg text");
for (const text of texts) {
  const own = text.getBoundingClientRect(), sheet = text.closest("svg").getBoundingClientRect();
  if (text.textContent && (own.left < sheet.left || own.right > sheet.right || own.top < sheet.top || own.bottom > sheet.bottom))
    faults.push("clipped: " + text.textContent);
}
document.body.textContent = `${document.title}|${texts.length > 100}|faults: ${faults.slice(0, 9)}.`;
</script>)";

TEST(Html, InABrowserItSortsAndNothingIsClipped) {
  const TempFolder folder;
  if (shell(folder, "command -v chromium").status != 0) {
    ASSERT_EQ(std::getenv("OPSCOPE_REQUIRE_BROWSER"), nullptr) << "chromium is missing";
    GTEST_SKIP() << "There is no chromium. Debian has a package of that name.";
  }
  auto run = varied_run({.presets = {{"tf-fused-conv"}, {"resnet18"}}});
  run.info.device_name = "A CPU";
  run.cases[0].name = std::string(300, 'W');
  folder.write("report.html", run_html(run) + browser_checks);
  // A container may lack what its sandbox needs. The page is our own, and nothing is looked up.
  const Outcome outcome = shell(folder,
                                "HOME=$PWD timeout 120 chromium --headless --no-sandbox "
                                "--disable-gpu --disable-dev-shm-usage "
                                "--disable-background-networking --host-resolver-rules='MAP * "
                                "~NOTFOUND' --user-data-dir=profile "
                                "--window-size=1280,800 --dump-dom \"file://$PWD/report.html\"");
  EXPECT_THAT(
      outcome.out,
      HasSubstr(
          "TensorFlow fused convolution and 1 more preset on A CPU, 2 threads|true|faults: ."))
      << outcome.err;
}

}  // namespace
}  // namespace opscope::test
