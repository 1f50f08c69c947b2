#include "engine/model/result.h"

#include <array>

#include "engine/base/names.h"

namespace opscope {
namespace {

constexpr std::array<std::string_view, 6> status_names{"ok",          "inexact", "wrong",
                                                       "unsupported", "skipped", "error"};

}  // namespace

std::string_view name_of(Status status) {
  return status_names.at(static_cast<std::size_t>(status));
}

Status parse_status(std::string_view name) {
  return parse_enum<Status>(status_names, name, "status");
}

void Round::require_whole() const {
  const auto is_whole = [&](const std::vector<float>& values) {
    return values.empty() || values.size() == times_us.size();
  };
  if (times_us.empty() || !is_whole(probes_us) || !is_whole(waits_us)) {
    throw std::runtime_error("a round's samples are damaged");
  }
}

std::optional<Clocks> Result::clocks() const {
  std::optional<Clocks> worst;
  for (const Round& round : rounds) {
    keep_worst(worst, round.clocks);
  }
  return worst;
}

bool has_lasted(const Result& result) {
  return !result.provisional || result.rounds.size() >= least_calm_rounds;
}

bool met_busy_device(const Result& result) {
  return has_lasted(result) && (result.disturbed || result.waited_share > busy_waited_share);
}

}  // namespace opscope
