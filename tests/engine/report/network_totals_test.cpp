#include "engine/analysis/network.h"
#include "engine/base/names.h"
#include "engine/history/history.h"
#include "engine/import/shape_file.h"
#include "engine/model/operator.h"
#include "engine/report/run_report.h"
#include "tests/support/expect.h"
#include "tests/support/made_up.h"
#include "tests/support/property.h"

// A total has each layer as often as it occurs, or says what it lacks.
namespace opscope::test {
namespace {

PresetChoice table(const std::string& text) {
  return {"net", {}, std::make_shared<const Preset>(read_shape_text(text, "net"))};
}

/// A case takes as many µs as its batch times its filters.
std::vector<NetworkSum> sums_of(const Selection& selection) {
  return sum_networks(made_up_run(selection, [](const Case& one) {
    return static_cast<float>(one.problem.shape.at("n") * one.problem.shape.find("k").value_or(1));
  }));
}

double forward_us(const NetworkSum& sum) {
  return sum.totals[0]->timing.median_us;
}

struct Row {
  std::string name;
  std::int64_t n;
  std::int64_t k;
  std::int64_t count;
};

TEST(NetworkTotals, EqualTheSumOfTheirLayersHoweverTheyAreMergedFilteredOrBatched) {
  check_property(150, [] {
    std::vector<Row> rows;
    std::string text = "name,op,dtype,n,c,h,w,k,r,s,count\n";
    for (std::int64_t left = pick(1, 8); left > 0; --left) {
      const Row& row = rows.emplace_back(
          Row{pick_from<std::string>({"", "", "a", "b"}), pick(1, 2), pick(1, 3), pick(1, 9)});
      // A layer of three filters is fused, and one of two has another dtype.
      text += fmt::format("{},{},{},{},4,8,8,{},3,3,{}\n", row.name,
                          row.k == 3 ? "conv_bias_relu" : "conv_fwd", row.k == 2 ? "s8" : "f32",
                          row.n, row.k, row.count);
    }
    Selection selection{.presets = {table(text)},
                        .batches = pick_from<std::vector<std::int64_t>>({{}, {4}, {1, 4}})};
    const std::int64_t only_k = pick(0, 1) * rows.front().k;
    selection.filter = only_k > 0 ? fmt::format(",k={},", only_k) : "";
    RC_LOG() << text << selection.filter;

    const std::vector<NetworkSum> sums = sums_of(selection);
    RC_ASSERT(sums.size() == std::max<std::size_t>(selection.batches.size(), 1));
    for (std::size_t i = 0; i < sums.size(); ++i) {
      double kept = 0;
      double all = 0;
      for (const Row& row : rows) {
        const std::int64_t n = selection.batches.empty() ? row.n : selection.batches[i];
        const auto us = static_cast<double>(n * row.k * row.count);
        all += us;
        kept += only_k == 0 || row.k == only_k ? us : 0;
      }
      RC_ASSERT(forward_us(sums[i]) == kept);
      RC_ASSERT(sums[i].totals[0]->complete == (kept == all));
      RC_ASSERT(std::abs(sums[i].flops_share - kept / all) < 1e-9);
    }
  });
}

TEST(NetworkTotals, FilesOfOneNameAreTwoNetworksUnlessTheyAreTheSame) {
  const PresetChoice first = table("name,c,h,w,k,r,s\nconv,8,8,8,8,3,3\n");
  const std::string second = "name,c,h,w,k,r,s,count\nconv,8,8,8,8,3,3,5\n";
  const std::vector<NetworkSum> sums = sums_of({.presets = {first, table(second), table(second)}});
  EXPECT_THAT(names_of(sums, &NetworkSum::network), ElementsAre("net", "net (2)"));
  ASSERT_EQ(sums.size(), 2);
  EXPECT_EQ(forward_us(sums[0]), 8);
  EXPECT_EQ(forward_us(sums[1]), 40);
}

TEST(NetworkTotals, GradientsKeepTheirOwnCounts) {
  const std::string forward = "L,conv_fwd,8,8,8,1,3,3,10\n";
  const std::string backward = "L,conv_bwd_data,8,8,8,1,3,3,1\nL,conv_bwd_weights,8,8,8,1,3,3,2\n";
  for (const std::string& rows : {forward + backward, backward + forward}) {
    for (const bool training : {false, true}) {
      const NetworkSum sum =
          sums_of({.presets = {table("name,op,c,h,w,k,r,s,count\n" + rows)}, .training = training})
              .at(0);
      EXPECT_EQ(forward_us(sum), 10);
      EXPECT_EQ(sum.totals[1]->timing.median_us, 3);
    }
  }
}

TEST(NetworkTotals, AFilterMarksEachBatchThatItTakesALayerFrom) {
  const std::vector<NetworkSum> sums =
      sums_of({.presets = {table("name,c,h,w,k,r,s\na,8,8,8,1,3,3\nb,8,8,8,3,3,3\n")},
               .batches = {1, 8},
               .filter = "^a|n=8"});
  ASSERT_EQ(sums.size(), 2);
  EXPECT_FALSE(sums[0].totals[0]->complete);
  EXPECT_EQ(sums[0].flops_share, 0.25);
  EXPECT_TRUE(sums[1].totals[0]->complete);
}

TEST(NetworkTotals, TheShareOfFlopsIsShownAndStored) {
  auto run = made_up_run(
      {.presets = {table("name,c,h,w,k,r,s\na,8,8,8,1,3,3\nb,8,8,8,3,3,3\nc,8,8,8,4,3,3\n")},
       .filter = "^[ab]$"},
      [](const Case&) { return 1; });
  run.set_result(1, {.verdict = {Status::wrong, "off"}});
  const TempFolder folder;
  History history(folder / "h.db", History::Access::write);
  history.import(run);
  EXPECT_THAT(run_report(history.load(1)), HasSubstr("12.5% of its FLOPs"));
}

}  // namespace
}  // namespace opscope::test
