#include "engine/base/json.h"
#include "engine/catalog/selected_networks.h"
#include "engine/catalog/sides.h"
#include "engine/report/contents.h"
#include "engine/report/records.h"
#include "engine/report/run_report.h"
#include "tests/support/expect.h"
#include "tests/support/made_up_networks.h"

namespace opscope::test {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;

nlohmann::json document_of(const Run& run) {
  return nlohmann::json::parse(encode_run(run, Encoding::json));
}

std::string summary_of(const Run& run) {
  return join(answer_for(run).findings, " ");
}

std::vector<std::string> stack_names(const Run& run) {
  return names_of(sum_networks(run).at(0).stacks, &StackSum::stack);
}

TEST(Stacks, TheVendorsTotalLeadsAndTheBestOfAllKeepsItsFields) {
  const auto run = three_layer_run({1000, 100, 1}, {.dtypes = {"s8"}});
  const nlohmann::json network = document_of(run)["networks"][0];
  EXPECT_EQ(network["forward"]["median_us"], 1055);
  ASSERT_EQ(network["stacks"].size(), 2);
  EXPECT_EQ(network["stacks"][0]["name"], "onednn");
  EXPECT_EQ(network["stacks"][0]["forward"]["median_us"], 2110);
  EXPECT_EQ(network["stacks"][1]["name"], "opscope");
  EXPECT_THAT(answer_for(run).findings.at(0), HasSubstr("on oneDNN takes 2.11 ms in s8"));
  EXPECT_THAT(summary_of(run), HasSubstr("could reach 1.05 ms"));
}

TEST(Stacks, OneBorrowsWhatItLacksAndIsNotShownIfThatIsOverHalf) {
  auto run = three_layer_run({1000, 100, 20});
  EXPECT_THAT(stack_names(run), ElementsAre("onednn"));  // Ours has only the additions.
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    if (run.cases[i].name == "sum" && run.cases[i].impl == "onednn") {
      run.set_result(i, {.verdict = {Status::unsupported, "no"}});
    }
  }
  EXPECT_NEAR(document_of(run)["networks"][0]["stacks"][0]["borrowed_share"].get<double>(),
              100.0 / 2200, 1e-6);
  EXPECT_THAT(summary_of(run), HasSubstr("(5% borrowed)"));
}

TEST(Stacks, AUsersKernelHasTheLibraryBehindItEvenWhereOursIsFaster) {
  auto run = three_layer_run({1000, 100, 10});
  run.info.settings.device.plug_ins.files = {{"mine", "/mine.c"}};
  run.cases.push_back(run.cases[1]);
  run.cases.back().impl = "mine";
  run.results.emplace_back(made_up_result({300, 300, 300}));
  const NetworkSum sum = sum_networks(run).at(0);
  ASSERT_THAT(stack_names(run), ElementsAre("onednn", "mine"));
  EXPECT_DOUBLE_EQ(sum.stacks[1].totals[0]->timing.median_us, 2000 + 300 + 100);
  EXPECT_EQ(sum.stacks[1].totals[0]->borrowed_us, 0);
  EXPECT_THAT(summary_of(run), HasSubstr("(88% on the library) on mine"));
}

TEST(Stacks, Int8IsGivenWithAndWithoutQuantizingWhicheverTheTotalCounts) {
  const auto run = three_layer_run({1000, 100, 1}, {.dtypes = {"f32", "s8"}, .impls = {"onednn"}});
  const nlohmann::json networks = document_of(run)["networks"];
  EXPECT_TRUE(networks[0]["quantizing_us"].is_null());
  EXPECT_EQ(networks[1]["quantizing_us"], 150);
  EXPECT_THAT(summary_of(run), HasSubstr("2.11 ms in s8 without quantizing, or 2.26 ms with it"));

  Selection counting = three_layers({.dtypes = {"s8"}, .impls = {"onednn"}});
  counting.quantizes = true;
  const auto counted_run = made_up_run(counting, [](const Case&) { return 10; });
  EXPECT_EQ(document_of(counted_run)["networks"][0]["forward"]["median_us"], 160);
  EXPECT_THAT(summary_of(counted_run),
              HasSubstr("160 µs in s8 with quantizing, or 130 µs without"));
}

TEST(Stacks, AdviceNamesOnlyWhatCanBeDeployed) {
  const auto advice = [](float onednn_s8_us) {
    return join(answer_for(made_up_run({.shapes = {"ic8ih8oc8kh3", "ic16ih8oc8kh3"},
                                        .choices = {.dtypes = {"f32", "s8"}}},
                                       [=](const Case& one) {
                                         const float s8_us =
                                             one.impl == "onednn" ? onednn_s8_us : 10;
                                         return one.problem.types.input == Dtype::s8 ? s8_us : 100;
                                       }))
                    .advice);
  };
  EXPECT_THAT(advice(50),
              testing::AllOf(HasSubstr("Use INT8 (onednn)"), HasSubstr("without quantizing")));
  EXPECT_THAT(advice(100), Not(HasSubstr("Use INT8")));
}

TEST(Stacks, APartOfARunIsIncompleteAndBothSidesQuantize) {
  const DeviceInfo cpu = find_device("cpu");
  const std::vector<Case> whole = select_cases(three_layers(), cpu);
  std::vector<Case> some(whole.begin() + 1, whole.end());
  mark_as_part(some, whole);
  EXPECT_TRUE(some[0].origin.network->lacks_costly_work);
  const MatchedCases all = select_sides(
      three_layers(), {Choices{.dtypes = {"f32"}}, Choices{.dtypes = {"s8"}}}, {cpu, cpu});
  EXPECT_FALSE(all.cases[0].at(0).origin.network->lacks_costly_work);
  EXPECT_EQ(
      std::ranges::count_if(all.cases[1], [](const Case& one) { return one.origin.is_aside; }), 2);
}

TEST(Stacks, ANamedImplementationThatTakesNothingSaysSo) {
  const auto cases = select_cases(
      {.shapes = {"linear:m=1,n=32,k=32,weights=q4_0"}, .choices = {.impls = {"simd", "onednn"}}},
      find_device("cpu"));
  EXPECT_THAT(names_of(cases, &Case::impl), ElementsAre("simd", "onednn"));
}

TEST(Headroom, RanksLayersByWhatTheyCouldGiveBackWithTheirCounts) {
  auto run = three_layer_run({1000, 2000, 100});
  run.info.settings.device.threads = 2;
  // At these ceilings `large` takes 900 µs, and `small` 56.25 µs.
  run.info.ceilings = {.gflops = {{"f32", run.cases[0].problem.flops() / 900e3}},
                       .levels = {{"memory", 0, 1e6}}};
  const nlohmann::json results = document_of(run)["results"];
  EXPECT_NEAR(results[0]["headroom_us"].get<double>(), 200, 0.01);
  EXPECT_NEAR(results[1]["headroom_us"].get<double>(), 1943.75, 0.01);
  EXPECT_THAT(summary_of(run), HasSubstr("Three layers could give back 3.14 ms of 5.00 ms at this "
                                         "device's limit: small; sum ×10; large ×2."));
  const Contents contents = contents_of(run);
  EXPECT_THAT(contents.answer.to_try, ElementsAre(1, 2, 0));
  EXPECT_EQ(contents.table->rows[0][contents.table->column_of("headroom").value()].text, "200 µs");
  EXPECT_THAT(names_of(contents.charts.back().make().groups, &BarGroup::label),
              ElementsAre("small", "sum ×10", "large ×2"));

  run.set_result(0, made_up_result({800, 800, 800}));
  EXPECT_EQ(document_of(run)["results"][0]["headroom_us"], 0);
}

}  // namespace

}  // namespace opscope::test
