#include "engine/model/run.h"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <sys/utsname.h>

#include <array>
#include <random>

#include "engine/base/names.h"
#include "engine/model/set_up/workspace.h"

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

void Run::set_cases(std::vector<Case> planned) {
  cases = std::move(planned);
  results.assign(cases.size(), std::nullopt);
  info.cases = std::ssize(cases);
  info.results = info.failures = 0;
  info.presets.clear();
  for (const Case& one : cases) {
    if (!one.preset.empty()) {
      add_once(info.presets, one.preset);
    }
  }
}

void Run::take_results_of(const Run& other) {
  std::map<std::string, const Result*> fresh;
  for (std::size_t i = 0; i < other.cases.size(); ++i) {
    if (other.results[i]) {
      fresh[other.cases[i].key() + other.cases[i].fill] = &*other.results[i];
    }
  }
  for (std::size_t i = 0; i < cases.size(); ++i) {
    if (const auto found = fresh.find(cases[i].key() + cases[i].fill); found != fresh.end()) {
      set_result(i, *found->second);
    }
  }
}

std::string_view Run::status_at(std::optional<std::size_t> position) const {
  return result_at(position) ? name_of(result_at(position)->verdict.status) : "not measured";
}

const Result* Run::timed(std::optional<std::size_t> position) const {
  const Result* const result = result_at(position);
  return result && result->timing ? result : nullptr;
}

const Result* Run::trusted(std::optional<std::size_t> position) const {
  const Result* const result = timed(position);
  const bool is_fit =
      result != nullptr && !result->disturbed && !(info.pairing && met_busy_device(*result));
  return is_fit ? result : nullptr;
}

bool Run::failed(std::optional<std::size_t> position) const {
  return position && results[*position] && is_failure(results[*position]->verdict.status);
}

std::vector<Case> Run::cases_at(std::span<const std::size_t> positions) const {
  std::vector<Case> chosen(positions.size());
  std::ranges::transform(positions, chosen.begin(), [&](std::size_t i) { return cases[i]; });
  return chosen;
}

std::vector<std::size_t> Run::unfinished() const {
  std::vector<std::size_t> positions;
  for (std::size_t position = 0; position < results.size(); ++position) {
    if (!results[position] || results[position]->provisional) {
      positions.push_back(position);
    }
  }
  return positions;
}

void Run::set_result(std::size_t position, Result result) {
  std::optional<Result>& place = results.at(position);
  info.results += place ? 0 : 1;
  info.failures -= failed(position) ? 1 : 0;
  place = std::move(result);
  info.failures += failed(position) ? 1 : 0;
}

MachineRecord machine_facts() {
  MachineRecord facts{{"opscope", std::string(opscope_version())}};
  if (utsname system{}; uname(&system) == 0) {
    facts["host"] = system.nodename;
    facts["os"] = fmt::format("{} {} {}", system.sysname, system.release, system.machine);
  }
  return facts;
}

Run make_run(const DeviceInfo& device, int threads, std::vector<Case> cases,
             const RunSettings& settings, std::string label) {
  require_present(cases);
  Run run;
  run.info = {.uuid = random_uuid(),
              .label = std::move(label),
              .started_at = utc_now(),
              .device = device.id,
              .device_name = device.name,
              .settings = settings,
              .machine = device.record,
              .host = device.host};
  DeviceOptions& options = run.info.settings.device;
  options = with_workspace_limit(options, device);
  options.threads = threads;
  options.environment = concealed(options.environment);
  run.info.machine.insert(device.system.begin(), device.system.end());
  for (const ImplementationInfo& impl : device.implementations) {
    run.info.versions[impl.name] = impl.version;
    for (PlugIn& kernel : options.plug_ins.files) {
      if (kernel.name == impl.name) {
        kernel.ops = names_of(impl.coverage, [](const auto& covered) { return covered.first; });
      }
    }
  }
  run.set_cases(std::move(cases));
  return run;
}

std::string utc_now() {
  return fmt::format("{:%Y-%m-%dT%H:%M:%SZ}", fmt::gmtime(std::time(nullptr)));
}

std::vector<std::int64_t> sorted_places(const Run& run) {
  std::vector<std::int64_t> places;
  for (const Shard& shard : run.info.shards) {
    places.insert(places.end(), shard.places.begin(), shard.places.end());
  }
  std::ranges::sort(places);
  return places;
}

const Shard* shard_of(const Run& run, std::size_t position) {
  if (run.info.shards.size() < 2) {
    return nullptr;
  }
  const std::int64_t place = sorted_places(run).at(position);
  return &*std::ranges::find_if(run.info.shards, [&](const Shard& shard) {
    return std::ranges::binary_search(shard.places, place);
  });
}

}  // namespace opscope
