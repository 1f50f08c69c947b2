#include <fmt/format.h>

#include "engine/app/self_test/self_test.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/document/table.h"
#include "engine/render/json.h"
#include "engine/render/terminal.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

constexpr std::array<std::string_view, 6> verdict_names{"not reached", "left out", "passed",
                                                        "cut short",   "missed",   "failed"};

std::string headline_of(const SelfTestReport& report) {
  const auto has = [&](StepVerdict verdict) {
    return std::ranges::count(report.steps, verdict, &StepReport::verdict) > 0;
  };
  if (report.has_failed()) {
    return "FAILED";
  }
  if (has(StepVerdict::not_reached) || has(StepVerdict::cut_short)) {
    return "Unfinished, with no failure";
  }
  if (!has(StepVerdict::passed) && !has(StepVerdict::missed)) {
    return "Nothing could be tested";
  }
  return has(StepVerdict::missed) ? "No failure, but missed targets" : "Passed";
}

}  // namespace

std::string_view name_of(StepVerdict verdict) {
  return verdict_names.at(static_cast<std::size_t>(verdict));
}

bool SelfTestReport::has_failed() const {
  return std::ranges::count(steps, StepVerdict::failed, &StepReport::verdict) > 0;
}

std::string SelfTestReport::summary() const {
  using enum StepVerdict;
  std::vector<std::string> counts;
  for (const StepVerdict verdict : {failed, missed, passed, cut_short, left_out, not_reached}) {
    if (const auto count = std::ranges::count(steps, verdict, &StepReport::verdict); count > 0) {
      counts.push_back(fmt::format("{} {}", count, name_of(verdict)));
    }
  }
  return fmt::format(
      "{} on {} ({}), after {}. Steps: {}.{}", headline_of(*this), device.id, device.name,
      format_duration(seconds), join(counts),
      device.id == "cpu" ? " This is a rehearsal, and says nothing of any GPU." : "");
}

std::string verdicts_text(const SelfTestReport& report) {
  Table table{
      {{"step", "Step"}, {"verdict", "Verdict"}, {"time", "Time", true}, {"finding", "Finding"}}};
  for (const StepReport& step : report.steps) {
    table.rows.push_back({{step.name},
                          {std::string(name_of(step.verdict))},
                          {step.seconds > 0 ? format_duration(step.seconds) : ""},
                          {shortened(step.finding, 160)}});
  }
  return printable(report.summary()) + "\n\n" + to_text(table);
}

std::string verdicts_page(const SelfTestReport& report) {
  std::string page = verdicts_text(report) + "\n== The machine\n";
  for (const MachineRecord& facts : {report.device.record, report.device.system}) {
    for (const auto& [name, value] : facts) {
      page += printable(fact_title(name) + ": " + value) + '\n';
    }
  }
  for (const StepReport& step : report.steps) {
    page += fmt::format("\n== {} ({}): {}\n", step.title, step.name, name_of(step.verdict));
    for (const std::string& line : step.details) {
      page += printable(line) + '\n';
    }
  }
  return page;
}

std::string encode_self_test(const SelfTestReport& report, Encoding encoding) {
  const auto record = [&](const StepReport& step) {
    return records::Json{{"step", step.name},          {"title", step.title},
                         {"device", report.device.id}, {"verdict", name_of(step.verdict)},
                         {"seconds", step.seconds},    {"finding", step.finding},
                         {"details", step.details}};
  };
  return records::encode_list("steps", records::array_of(report.steps, record), encoding);
}

}  // namespace opscope
