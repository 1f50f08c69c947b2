#include <fmt/format.h>

#include <set>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/report/comparison/comparison_report.h"
#include "engine/report/comparison/totals.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

std::string overall_sentence(const Run& a, const Run& b, const Comparison& comparison) {
  const std::string first = run_title(a.info);
  const std::string second = run_title(b.info);
  if (!comparison.geomean) {
    return fmt::format(
        "{} and {} cannot be compared: no case has a valid, undisturbed time in both.", first,
        second);
  }
  const Judgement& whole = *comparison.geomean;
  const std::size_t disturbed = comparison.count(&ComparisonRow::disturbed);
  const std::size_t judged =
      comparison.rows.size() - comparison.count(Change::unmatched) - disturbed;
  std::vector<std::string> notes;
  if (disturbed > 0) {
    notes.push_back(fmt::format("from {} of {} cases, since the others were disturbed", judged,
                                judged + disturbed));
  } else if (judged > 1) {
    notes.push_back(fmt::format("geomean of {}", judged));
  }
  if (std::ranges::any_of(comparison.rows, &ComparisonRow::inexact)) {
    notes.emplace_back("inexact");
  }
  if (const auto fewer = comparison.count(&ComparisonRow::on_fewer_threads); fewer > 0) {
    notes.push_back(counted(fewer, "case") + " measured on fewer threads");
  }
  const std::string mean = notes.empty() ? "" : " (" + join(notes, "; ") + ')';
  if (whole.change == Change::same) {
    return fmt::format("{} is as fast as {}, within {:g}%{}.", second, first,
                       100 * comparison.threshold, mean);
  }
  if (whole.change == Change::unclear) {
    return fmt::format("Whether {} differs from {} is unclear: {}{}.", second, first,
                       whole.finding(), mean);
  }
  return fmt::format("{} is {} than {}{}.", second, format_speedup(1 / whole.ratio), first, mean);
}

/// "is 1.03× slower than Run 1", "is as fast as Run 1, within 5%", or that it is unclear.
std::string verdict_words(const Judgement& judged, const std::string& base, double threshold) {
  if (judged.change == Change::same) {
    return fmt::format("is as fast as {}, within {:g}%", base, 100 * threshold);
  }
  return judged.change == Change::unclear
             ? fmt::format("is not clearly faster or slower than {}: {}", base, judged.finding())
             : fmt::format("is {} than {}", format_speedup(1 / judged.ratio), base);
}

/// The changed kernel's own ratio, each network's first total, and others that are slower. Returns
/// whether there was a verdict.
bool add_headlines(const Run& a, const Run& b, const Comparison& comparison,
                   std::size_t most_totals, std::vector<std::string>& out) {
  const std::string first = run_title(a.info);
  const std::string second = run_title(b.info);
  bool has_verdict = comparison.of_kernels.has_value();
  if (has_verdict) {
    out.push_back(
        fmt::format("In {}, the kernel {} {}.", second, listed(comparison.kernels),
                    verdict_words(*comparison.of_kernels, "in " + first, comparison.threshold)));
  }
  std::set<std::string> said;
  for (const TotalChange& total : comparison.totals) {
    const bool is_first =
        said.size() < most_totals && said.insert(total.network + total.dtype()).second;
    const bool is_news =
        total.is_gated && total.change() == Change::slower && out.size() < 2 * most_totals;
    if (!is_first && !is_news) {
      continue;
    }
    has_verdict = has_verdict || total.judgement;
    const std::string marks = marks_of(total);
    out.push_back(
        total.judgement
            ? fmt::format("In {}, {}{} {} ({}{}).", second,
                          total.is_step ? "a training step of " : "", total.title(),
                          verdict_words(*total.judgement, "in " + first, comparison.threshold),
                          times_text(total), marks.empty() ? "" : "; " + marks)
            : fmt::format("The totals of {} are not compared, since {}.", total.title(),
                          total.obstacle));
  }
  return has_verdict;
}

/// Of the first total, those that have clearly changed, by the time that they gained or lost.
void add_changed_layers(const TotalChange& total, std::vector<std::string>& out) {
  std::vector<std::string> layers;
  for (const LayerChange& layer : total.layers) {
    if (layer.change == Change::slower || layer.change == Change::faster) {
      layers.push_back(fmt::format("{} ({})", layer.label, format_change(layer.change_us)));
    }
  }
  if (!layers.empty()) {
    out.push_back(
        fmt::format("Of its layers, {} clearly changed: {}.", layers.size(), listed(layers)));
  }
}

/// Null if no row has changed so.
const ComparisonRow* most_changed(const Comparison& comparison, Change change) {
  const ComparisonRow* most = nullptr;
  for (const ComparisonRow& row : comparison.rows) {
    if (row.change() == change &&
        (most == nullptr ||
         (row.judgement->ratio > most->judgement->ratio) == (change == Change::slower))) {
      most = &row;
    }
  }
  return most;
}

void add_changed_cases(const Comparison& comparison, std::vector<std::string>& out) {
  const std::size_t matched = comparison.rows.size() - comparison.count(Change::unmatched);
  for (const Change change : {Change::slower, Change::faster}) {
    if (const ComparisonRow* const most = most_changed(comparison, change);
        most != nullptr && matched > 1) {
      const std::size_t count = comparison.count(change);
      out.push_back(fmt::format("{} of {} cases {} {}{} {} ({}).", count, matched,
                                count == 1 ? "is" : "are", name_of(change),
                                count == 1 ? ":" : ", most of all", most->name,
                                format_speedup(1 / most->judgement->ratio)));
    }
  }
  if (const std::size_t unclear =
          comparison.count(Change::unclear) - comparison.count(&ComparisonRow::disturbed);
      unclear > 0 && matched > 1) {
    out.push_back(
        fmt::format("For {} of {} cases, the noise allows no verdict.", unclear, matched));
  }
  if (const std::size_t unmatched = comparison.count(Change::unmatched);
      unmatched > 0 && matched > 0) {
    out.push_back(fmt::format("{} {} a time in one of the runs.", counted(unmatched, "case"),
                              unmatched == 1 ? "lacks" : "lack"));
  }
}

void add_new_failures(const Run& b, const Comparison& comparison, std::vector<std::string>& out) {
  std::vector<ComparisonRow> failed;
  std::ranges::copy_if(comparison.rows, std::back_inserter(failed), &ComparisonRow::newly_failed);
  if (!failed.empty()) {
    out.push_back(fmt::format("{} {}{} in {}: {}. The first reason is: {}.",
                              counted(failed.size(), "case"), failed[0].a ? "newly " : "",
                              failed.size() == 1 ? "fails" : "fail", run_title(b.info),
                              listed(names_of(failed, &ComparisonRow::name), 2),
                              b.results[*failed[0].b]->verdict.reason));
  }
}

void add_comparison_figures(const Run& a, const Run& b, const Comparison& comparison, bool is_alone,
                            std::vector<KeyFigure>& out) {
  const std::string sides = fmt::format("run {} against run {}", b.info.id, a.info.id);
  if (const std::size_t failed = comparison.count(&ComparisonRow::newly_failed); failed > 0) {
    out.push_back(
        {fmt::format("{} failed", failed), fmt::format("newly, in run {}", b.info.id), true});
  }
  const std::size_t before = out.size();
  if (comparison.of_kernels) {
    out.push_back(
        verdict_figure(*comparison.of_kernels, listed(comparison.kernels) + ", " + sides));
  }
  std::set<std::string> said;
  for (const TotalChange& total : comparison.totals) {
    if (total.judgement && (is_alone || out.size() == before) &&
        said.insert(total.network + total.dtype()).second) {
      const std::string marks = marks_of(total);
      out.push_back(verdict_figure(
          *total.judgement, fmt::format("{}: {}{}", is_alone ? total.title() : sides,
                                        times_text(total), marks.empty() ? "" : ", " + marks)));
    }
  }
  // A list of runs has room for the first alone.
  std::stable_partition(out.begin() + static_cast<std::ptrdiff_t>(before), out.end(),
                        [](const KeyFigure& figure) { return figure.alarms; });
  if (out.size() == before && comparison.geomean) {
    out.push_back(verdict_figure(*comparison.geomean, sides));
  }
  const std::size_t disturbed = comparison.count(&ComparisonRow::disturbed);
  for (const auto& [count, name] : {std::pair{comparison.count(Change::slower), "slower"},
                                    {comparison.count(Change::faster), "faster"},
                                    {disturbed, "disturbed"},
                                    {comparison.count(Change::unclear) - disturbed, "unclear"},
                                    {comparison.count(Change::same), "same"}}) {
    if (count > 0 && is_alone) {
      out.push_back(
          {fmt::format("{} {}", count, name), "of " + counted(comparison.rows.size(), "case")});
    }
  }
}

/// A slow-down that came with another algorithm is the one that the results themselves explain.
void advise_on_algorithms(const Run& a, const Run& b, const Comparison& comparison,
                          std::vector<std::string>& out) {
  const auto loss = [](const ComparisonRow& row) {
    return row.change() == Change::slower ? row.change_us : 0;
  };
  const auto costliest = std::ranges::max_element(comparison.rows, {}, loss);
  const ComparisonRow* const worst =
      costliest != comparison.rows.end() && loss(*costliest) > 0 ? &*costliest : nullptr;
  if (worst == nullptr || comparison.across_devices ||
      a.cases[*worst->a].key() != b.cases[*worst->b].key()) {
    return;
  }
  const std::string& before = a.results[*worst->a]->algorithm;
  const std::string& after = b.results[*worst->b]->algorithm;
  if (before != after && a.info.settings.device.plug_ins.find(a.cases[*worst->a].impl) == nullptr) {
    out.push_back(fmt::format("{} went from the algorithm {} to {}: look there first.", worst->name,
                              before, after));
  }
}

}  // namespace

KeyFigure verdict_figure(const Judgement& judged, const std::string& label) {
  const std::string speed = format_speedup(1 / judged.ratio);
  if (judged.change == Change::faster || judged.change == Change::slower) {
    return {speed, label, judged.change == Change::slower};
  }
  return judged.change == Change::same ? KeyFigure{"As fast", label}
                                       : KeyFigure{"Unclear", label + ": " + judged.finding()};
}

Answer answer_for(const RunComparisons& compared) {
  Answer answer;
  const Run& first = compared.runs.front();
  const bool is_one = compared.comparisons.size() == 1;
  for (std::size_t i = 0; const Comparison& comparison : compared.comparisons) {
    const Run& later = compared.runs[++i];
    add_new_failures(later, comparison, answer.findings);
    add_comparison_figures(first, later, comparison, is_one, answer.figures);
    if (!add_headlines(first, later, comparison, is_one ? 3 : 1, answer.findings)) {
      answer.findings.push_back(overall_sentence(first, later, comparison));
    }
    if (is_one) {
      const auto total = std::ranges::find_if(
          comparison.totals, [](const TotalChange& one) { return one.judgement.has_value(); });
      total == comparison.totals.end() ? add_changed_cases(comparison, answer.findings)
                                       : add_changed_layers(*total, answer.findings);
      advise_on_algorithms(first, later, comparison, answer.advice);
    }
  }
  answer.figures.resize(std::min(answer.figures.size(), most_figures));
  return answer;
}

}  // namespace opscope
