#include "gui/report/report_source.h"

#include <fmt/format.h>

#include "engine/analysis/disturbed.h"
#include "engine/app/earlier_saves.h"
#include "engine/app/trends.h"
#include "engine/base/names.h"
#include "engine/report/html.h"
#include "engine/report/records.h"
#include "engine/report/results/details.h"
#include "engine/report/results/sample_charts.h"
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

/// A case's charts are not arranged, which is where the others get the note.
Chart stored_trend_of(const Case& one, const std::filesystem::path& path) {
  Chart chart = stored_trend(one.name, plain_words(case_label(one)), path,
                             [&](History& history) { return trend_of_case(history, one.key()); });
  if (const std::string note = chart.note_on_disturbed(); !note.empty()) {
    chart.subtitle += ". " + note;
  }
  return chart;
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

using SampleCharter = Chart (*)(const std::string& title, std::span<const NamedResult> results);

/// `chart_with` gives a case's samples to one of the functions that chart them.
std::vector<ReportSource::CaseChart> sample_charts(
    bool has_gpu, const std::function<Chart(SampleCharter, std::size_t)>& chart_with) {
  std::vector<ReportSource::CaseChart> charts{
      {"samples", "Samples of the selected case", std::bind_front(chart_with, samples_chart)},
      {"distribution", "Distribution of the selected case",
       std::bind_front(chart_with, distribution_chart)}};
  if (has_gpu) {
    charts.push_back(
        {"clocks", "GPU clocks of the selected case", std::bind_front(chart_with, clocks_chart)});
  }
  return charts;
}

/// The window keeps only each round's median, which has to do if the history lacks the result.
Chart stored_samples(const Run& run, const std::filesystem::path& path, SampleCharter charter,
                     std::size_t position) {
  const Case& one = run.cases.at(position);
  std::optional<Result> result = run.timed(position) ? run.results[position] : std::nullopt;
  std::string trouble;
  try {
    std::vector<Round> stored =
        History(path, History::Access::read).rounds_of(run.info.uuid, position);
    if (result && !stored.empty()) {
      result->rounds = std::move(stored);
    }
  } catch (const InputError& error) {
    trouble = std::string("Only the medians, since opscope ") + error.what();
  }
  Chart chart =
      charter(one.name + ", " + plain_words(case_label(one)),
              result ? std::vector<NamedResult>{{"", &*result}} : std::vector<NamedResult>());
  chart.subtitle += trouble;
  chart.caption = device_label(run.info);
  return chart;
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
  ReportSource source{
      run,
      with_trends_of_totals(*run, history),
      sample_charts(run->info.device != "cpu",
                    [run, history](SampleCharter charter, std::size_t position) {
                      return stored_samples(*run, history, charter, position);
                    }),
      [run](std::size_t position) { return first_details(*run, position); },
      [run] { return encode_run(*run, Encoding::csv); },
      [run] { return encode_run(*run, Encoding::json); },
      [run] { return run_html(*run); },
      "opscope-run" + std::to_string(run->info.id),
      &run->info,
      run->info.state == RunState::running || run->info.pairing ? 0 : disturbed_cases(*run).size()};
  source.case_charts.push_back(
      {"trend", "Trend of the selected case", [run, history](std::size_t position) {
         return stored_trend_of(run->cases.at(position), history);
       }});
  try {
    if (run->info.state == RunState::finished) {
      History stored(history, History::Access::read);
      add_earlier_saves(run->info, stored, source.contents.answer);
    }
  } catch (const InputError& error) {
    source.contents.answer.findings.push_back(
        std::string("No earlier run is compared, since opscope ") + error.what() + '.');
  }
  return source;
}

ReportSource source_of(const std::shared_ptr<const ComparisonReport>& report) {
  const auto id = [](const Run& run) { return std::to_string(run.info.id); };
  return {
      report,
      contents_of(*report),
      sample_charts(std::ranges::any_of(report->compared().runs,
                                        [](const Run& run) { return run.info.device != "cpu"; }),
                    [report](SampleCharter charter, std::size_t position) {
                      return charter(report->label_of(position), report->results_of(position));
                    }),
      [report](std::size_t position) { return report->describe_row(position); },
      [report] { return encode_comparisons(report->compared(), Encoding::csv); },
      [report] { return encode_comparisons(report->compared(), Encoding::json); },
      [report] { return comparison_html(*report); },
      "opscope-compare" + join(names_of(report->compared().runs, id), "-")};
}

}  // namespace opscope::gui
