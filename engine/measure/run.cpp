#include "engine/measure/run.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/utsname.h>

#include <array>
#include <random>

#include "engine/base/names.h"

namespace opscope {
namespace {

constexpr std::array<std::string_view, 4> state_names{"running", "finished", "stopped",
                                                      "interrupted"};

std::string random_uuid() {
  std::random_device random;
  return fmt::format("{:08x}{:08x}{:08x}{:08x}", random(), random(), random(), random());
}

}  // namespace

std::string_view name_of(RunState state) {
  return state_names.at(static_cast<std::size_t>(state));
}

RunState parse_run_state(std::string_view name) {
  return parse_enum<RunState>(state_names, name, "run state");
}

std::string_view opscope_version() {
  return OPSCOPE_VERSION;
}

void Run::set_result(std::size_t position, Result result) {
  std::optional<Result>& place = results.at(position);
  const auto failed = [&] { return place && is_failure(place->verdict.status) ? 1 : 0; };
  info.results += place ? 0 : 1;
  info.failures -= failed();
  place = std::move(result);
  info.failures += failed();
}

Run make_run(const Device& device, std::vector<Case> cases, const RunSettings& settings,
             std::string label) {
  Run run;
  run.info = {.uuid = random_uuid(),
              .label = std::move(label),
              .started_at = utc_now(),
              .device = device.info().id,
              .device_name = device.info().name,
              .settings = settings,
              .machine = device.info().record,
              .cases = std::ssize(cases)};
  run.info.settings.device.threads = device.threads();
  run.info.machine["opscope"] = opscope_version();
  if (utsname system{}; uname(&system) == 0) {
    run.info.machine["host"] = system.nodename;
    run.info.machine["os"] =
        fmt::format("{} {} {}", system.sysname, system.release, system.machine);
  }
  for (const Case& one : cases) {
    if (!one.preset.empty()) {
      add_once(run.info.presets, one.preset);
    }
  }
  run.results.resize(cases.size());
  run.cases = std::move(cases);
  return run;
}

std::string utc_now() {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)));
}

}  // namespace opscope
