#include "gui/report/report_source.h"

#include <fmt/format.h>

#include "engine/app/trends.h"
#include "engine/base/names.h"
#include "engine/report/html.h"
#include "engine/report/records.h"
#include "engine/report/results/details.h"
#include "engine/report/trend/trend_report.h"
#include "engine/wording/labels.h"

namespace opscope::gui {
namespace {

Chart stored_trend(const std::string& subject, const std::string& subtitle,
                   const std::filesystem::path& path,
                   const std::function<std::vector<TrendPoint>(History&)>& read) {
  try {
    History history(path, History::Access::read);
    return trend_chart(subject, subtitle, read(history));
  } catch (const InputError& error) {
    return {.id = "trend", .title = "There is no trend", .subtitle = error.what()};
  }
}

Contents with_trends_of_totals(const Run& run, const std::filesystem::path& path) {
  constexpr std::size_t most = 8;
  Contents contents = contents_of(run);
  const std::vector<NetworkSum> networks =
      run.info.pairing ? std::vector<NetworkSum>() : sum_networks(run);
  for (const NetworkSum& network : std::span(networks).first(std::min(networks.size(), most))) {
    const auto make = [sum = network.headline(), path] {
      return stored_trend(
          sum.title(),
          fmt::format("The {} total on {}", sum_names[sum.whole()], stack_title(sum.stack)), path,
          [&](History& history) { return trend_of_total(history, sum); });
    };
    contents.charts.push_back({"Trend of " + network.title(), make});
  }
  return contents;
}

std::string first_details(const Run& run, std::size_t position) {
  constexpr std::size_t lines = 4;
  const std::vector<Detail> details = case_details(run, position);
  std::string text = run.cases[position].name;
  for (const Detail& detail : std::span(details).first(std::min(lines, details.size()))) {
    text += '\n' + detail.label + ": " + detail.text;
  }
  return text;
}

}  // namespace

ReportSource source_of(const std::shared_ptr<const Run>& run,
                       const std::filesystem::path& history) {
  return {run,
          with_trends_of_totals(*run, history),
          "Trend of the selected case",
          [run, history](std::size_t position) {
            const Case& one = run->cases.at(position);
            return stored_trend(one.name, plain_words(case_label(one)), history,
                                [&](History& stored) { return trend_of_case(stored, one.key()); });
          },
          [run](std::size_t position) { return first_details(*run, position); },
          [run] { return encode_run(*run, Encoding::csv); },
          [run] { return run_html(*run); },
          "opscope-run" + std::to_string(run->info.id),
          &run->info};
}

ReportSource source_of(const std::shared_ptr<const ComparisonReport>& report) {
  const auto id = [](const Run& run) { return std::to_string(run.info.id); };
  return {report,
          contents_of(*report),
          "Samples of the selected case",
          [report](std::size_t position) { return report->distribution_chart(position); },
          [report](std::size_t position) { return report->describe_row(position); },
          [report] { return encode_comparisons(report->compared(), Encoding::csv); },
          [report] { return comparison_html(*report); },
          "opscope-compare" + join(names_of(report->compared().runs, id), "-")};
}

}  // namespace opscope::gui
