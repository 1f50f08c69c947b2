#include <set>

#include "engine/analysis/roofline.h"
#include "engine/base/json.h"
#include "engine/catalog/studies.h"
#include "engine/render/drawing/captions.h"
#include "engine/report/html.h"
#include "engine/report/records.h"
#include "engine/report/results/results_table.h"
#include "engine/report/roofline/roof_words.h"
#include "tests/support/expect.h"
#include "tests/support/made_up.h"
#include "tests/support/support.h"

// The roofline, the studies and the HTML report.
namespace opscope::test {
namespace {

TEST(Ceilings, ThatACheckedResultBeatsAreRaisedUnlessItIsAnImplausibleKernelOfTheUsers) {
  auto run = made_up_run({.shapes = {"add:rows=1000,cols=1000"}}, [](const Case&) { return 500; });
  run.info.settings.device.threads = 2;
  const auto raised = [&](std::int64_t cache_bytes) {
    RunInfo info = run.info;
    info.ceilings.levels = {{"L3", cache_bytes, 100}, {"main memory", 0, 10}};
    raise_ceilings_to(info, run.cases[0], *run.results[0]);
    return std::pair(info.ceilings.levels[1].gbps,
                     roof_position(info, run.cases[0].problem, *run.results[0])->share);
  };
  EXPECT_THAT(raised(1'000'000), testing::Pair(testing::DoubleEq(24), testing::DoubleEq(1)));
  EXPECT_THAT(raised(6'000'000),
              testing::Pair(10, testing::DoubleEq(0.24)));  // It is partly cached.
  run.info.settings.device.plug_ins.files = {{run.cases[0].impl, "mine.c"}};
  EXPECT_EQ(raised(1'000'000).first, 10);
}

/// One case that takes `us`, on a device of 100 GFLOP/s with a cache of 1 MiB.
Run under_a_roof(const std::string& shape, float us) {
  Run run = made_up_run({.shapes = {shape}}, [&](const Case&) { return us; });
  run.info.settings.device.threads = run.results[0]->threads;
  run.info.ceilings = {{{"f32", 100}}, {{"L2", 1 << 20, 200}, {"main memory", 0, 10}}};
  return run;
}

std::optional<RoofPosition> roof_of(const Run& run) {
  return roof_position(run.info, run.cases[0].problem, *run.results[0]);
}

constexpr const char* square_product = "matmul:m=1000,n=1000,k=1000";  // 2 GFLOP, 12 MB.

TEST(Roofline, TheSlowerOfComputeAndMemoryIsTheLimit) {
  const RoofPosition square = *roof_of(under_a_roof(square_product, 40'000));
  EXPECT_EQ(square.bound, "compute");
  EXPECT_NEAR(square.share, 0.5, 1e-6);
  const RoofPosition thin = *roof_of(under_a_roof("matmul:m=1,n=1000,k=1000", 1603.2F));
  EXPECT_EQ(thin.bound, "main memory");
  EXPECT_NEAR(thin.share, 0.25, 1e-6);
}

TEST(Roofline, WeightsInBlocksHaveTheCeilingOfBytesIfItWasMeasured) {
  opscope::Run run = under_a_roof("linear:m=1000,n=1000,k=1024,weights=q4_0", 40'960);
  EXPECT_NEAR(roof_of(run).value().share, 0.5, 1e-6);
  run.info.ceilings.gflops["s8"] = 4 * run.info.ceilings.gflops.at("f32");
  EXPECT_NEAR(roof_of(run).value().share, 0.125, 1e-6);
}

TEST(Roofline, SmallTensorsAreInTheCacheUnlessItWasEmptied) {
  opscope::Run run = under_a_roof("max_pool:n=1,c=8,h=32,w=32,r=1,s=1,dtype=f32", 10);
  EXPECT_EQ(roof_of(run)->bound, "L2");
  run.results[0]->cache = "cold";
  EXPECT_EQ(roof_of(run)->bound, "main memory");
  run.results[0]->threads = 1;
  EXPECT_FALSE(roof_of(run));
}

TEST(Roofline, AResultFarAboveItsCeilingIsWarnedOfUnlessItsRateIsEffective) {
  EXPECT_TRUE(warnings_of(under_a_roof(square_product, 19'000), 0).empty());
  opscope::Run run = under_a_roof(square_product, 10'000);
  EXPECT_THAT(texts_of(warnings_of(run, 0)), testing::Contains(HasSubstr("above its ceiling")));
  run.results[0]->is_transformed = true;
  EXPECT_TRUE(warnings_of(run, 0).empty());
  EXPECT_EQ(format_share(*roof_of(run)), "200% effective");
}

TEST(Warnings, TheirKindAndNotTheirWordsDecidesWhatIsListed) {
  opscope::Run run = under_a_roof(square_product, 19'000);
  run.results[0]->warnings = {{"unsteady", "a", Warning::Kind::noise}, {"noisy fan", "b"}};
  EXPECT_EQ(reasons_and_warnings(run), "#1  noisy fan: b\n");
}

TEST(Roofline, NothingIsSaidToPassCeilingsThatWereMeasuredUnderLoad) {
  opscope::Run run = under_a_roof(square_product, 8'000);
  run.info.ceilings.disturbed = true;
  EXPECT_FALSE(roof_of(run));
  raise_ceilings(run.info.ceilings, {{{"f32", 500}}, run.info.ceilings.levels});
  EXPECT_FALSE(run.info.ceilings.disturbed);
  EXPECT_NEAR(roof_of(run).value().share, 0.5, 1e-6);
}

TEST(Rankings, ADisturbedResultIsShownButNotRanked) {
  opscope::Run run =
      made_up_run({.shapes = {"ic8ih8oc8kh1"}, .choices = {.layouts = {"nchw", "nhwc", "native"}}},
                  [](const Case& one) { return one.problem.layout == Layout::nchw ? 1 : 100; });
  for (std::int64_t number = 0; Case & one : run.cases) {
    one.origin.swept.emplace_back(configuration_axis, number++);
  }
  run.results[0]->disturbed = true;
  const auto document = nlohmann::json::parse(encode_run(run, Encoding::json));
  EXPECT_EQ(document["results"][0]["disturbed"], true);
  EXPECT_EQ(document["results"][0]["median_us"], 1);
  EXPECT_TRUE(document["results"][0]["roof_percent"].is_null());
  EXPECT_THAT(document["rankings"].at(0)["keys"].get<std::vector<std::string>>(),
              testing::UnorderedElementsAre(run.cases[1].key(), run.cases[2].key()));
}

TEST(Captions, ThoseOfCloseLinesKeepClearOfEachOtherAndOfTheData) {
  const std::vector<GuideCaption> lines{
      {{0, 100}, {600, 100}, 120}, {{0, 104}, {600, 104}, 120}, {{0, 108}, {600, 108}, 120}};
  const Pixel dot{560, 95};
  const std::vector<CaptionPlace> places = place_captions(lines, {{0, 0}, {600, 112}, 14, {dot}});
  ASSERT_EQ(places.size(), 3);
  for (std::size_t i = 0; i < places.size(); ++i) {
    const Pixel& own = places[i].centre;
    EXPECT_DOUBLE_EQ(own.y, lines[i].from.y - 7);  // Below, there is no room.
    EXPECT_GE(std::abs(own.x - dot.x), 60);
    EXPECT_GE(std::abs(own.x - places[(i + 1) % 3].centre.x), 120);
  }
}

TEST(Captions, OneOnARisingLineLeansWithIt) {
  const CaptionPlace place =
      place_captions({{{50, 250}, {250, 50}, 100}}, {{0, 0}, {300, 300}, 14}).at(0);
  EXPECT_DOUBLE_EQ(place.degrees, -45);
  EXPECT_NEAR(place.centre.x + place.centre.y, 300 - 7 * std::sqrt(2), 1e-9);
}

TEST(Failures, StandOutAndGiveTheirReason) {
  opscope::Run run = under_a_roof(square_product, 40'000);
  EXPECT_THAT(run_html(run), testing::Not(HasSubstr("alarm\"")));
  run.set_result(0, {.verdict = {Status::wrong, "c[0] is off"}});
  EXPECT_THAT(results_table(run).rows[0],
              testing::Contains(Cell{"wrong", {}, "c[0] is off", true}));
  EXPECT_THAT(run_html(run), HasSubstr("fill=\"#E0402F\">wrong</text>"));
}

TEST(Html, IsSelfContainedAndKeepsTextAsText) {
  opscope::Run run = under_a_roof(square_product, 40'000);
  run.info.label = run.info.notes = run.cases[0].name = "<script>a&b";
  const std::string page = run_html(run);
  for (const char* part : {"&#60;script&#62;a&#38;b", "<svg", "<table", "Roofline", "40.0 ms"}) {
    EXPECT_THAT(page, HasSubstr(part));
  }
  for (const char* part : {"<script>a", "src=", "href=\"h", "\"nan", "\"-nan", "\"inf"}) {
    EXPECT_THAT(page, testing::Not(HasSubstr(part)));
  }
}

class Studies : public testing::Test {
 protected:
  /// As the history has it afterwards.
  nlohmann::json study(const std::string& flags) const {
    const Outcome outcome = shell(
        folder, variables + "opscope run --device cpu --shape mb1ic16ih8oc16kh3 --max-time 0.001 " +
                    flags + " >/dev/null && opscope history show latest --format json");
    EXPECT_EQ(outcome.status, 0) << outcome.err;
    return nlohmann::json::parse(outcome.out);
  }

  static std::set<std::string> valid(const nlohmann::json& run, const char* field) {
    std::set<std::string> values;
    for (const nlohmann::json& result : run["results"]) {
      if (!result["median_us"].is_null()) {
        EXPECT_EQ(result["check"], "full");
        values.insert(result[field].get<std::string>());
      }
    }
    return values;
  }

  TempFolder folder;
  std::string variables;
};

TEST_F(Studies, CeilingsAreMeasuredAndStoredWithTheRun) {
  variables = "OPSCOPE_WORKER= ";
  const nlohmann::json run = study("");
  EXPECT_GT(run["ceilings"]["gflops"]["f32"], 0);
  EXPECT_EQ(run["ceilings"]["levels"].back()["name"], "main memory");
  const nlohmann::json cramped = study("--memory-budget 104MiB");
  EXPECT_GT(cramped["ceilings"]["gflops"]["f32"], 0);
  EXPECT_THAT(cramped["ceilings"].dump(), testing::Not(HasSubstr("main memory")));
}

TEST_F(Studies, TheExplorerChecksAndTimesEachAlgorithm) {
  const nlohmann::json run = study("--explore");
  EXPECT_GT(run["results"][0]["roof_percent"], 0);
  EXPECT_GE(valid(run, "algorithm").size(), 2);
  EXPECT_EQ(valid(run, "algorithm").size(), valid(run, "key").size());
  EXPECT_THAT(shell(folder, "opscope history show latest").out, HasSubstr("(first choice)"));
  EXPECT_THAT(shell(folder, "opscope run --preset tf-fused-conv --explore").err,
              HasSubstr("up to 12 cases"));
}

TEST_F(Studies, TheBestConfigurationComesFirst) {
  const nlohmann::json run = study("--best");
  EXPECT_THAT(valid(run, "dtype"), testing::IsSupersetOf({"f32", "s8", "s16"}));
  EXPECT_EQ(valid(run, "layout").size(), 3);
  std::map<double, std::vector<std::string>> by_time;
  for (const nlohmann::json& result : run["results"]) {
    if (!result["median_us"].is_null()) {
      by_time[result["median_us"]].push_back(result["key"]);
    }
  }
  ASSERT_EQ(run["rankings"].size(), 1);
  EXPECT_THAT(by_time.begin()->second,
              testing::Contains(run["rankings"][0]["keys"][0].get<std::string>()));
}

TEST_F(Studies, NeighboursAreCheckedAndSetAgainstTheirLayer) {
  const nlohmann::json run = study("--neighbours");
  EXPECT_THAT(valid(run, "dtype"), testing::IsSupersetOf({"f32", "s8"}));
  EXPECT_EQ(valid(run, "layout").size(), 3);
  EXPECT_EQ(run["speedups"].at(0)["rows"].size(), run["results"].size() - 1);
  EXPECT_EQ(run["speedups"][0]["rows"][0]["baseline_key"], run["results"][0]["key"]);
  EXPECT_FALSE(run["summary"].empty());
}

TEST_F(Studies, FillsStandSideBySideAndReportsAreWritten) {
  EXPECT_EQ(valid(study("--fills"), "fill").size(), 5);
  const Outcome written = shell(
      folder, "opscope history export latest -o run.html && opscope compare 1 1 -o both.html");
  ASSERT_EQ(written.status, 0) << written.err;
  EXPECT_THAT(slurp(folder / "run.html"), HasSubstr("Time by input data"));
  EXPECT_THAT(slurp(folder / "both.html"), HasSubstr("<svg"));
}

}  // namespace
}  // namespace opscope::test
