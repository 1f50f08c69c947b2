#include "engine/base/names.h"
#include "engine/codec/json.h"
#include "engine/report/listings/device_notes.h"
#include "engine/report/records.h"
#include "engine/report/results/result_records.h"

namespace opscope {

using records::array_of;
using records::dump;
using records::encode_list;
using records::Json;

std::string encode_devices(std::span<const DeviceInfo> devices, Encoding encoding) {
  const auto record = [](const DeviceInfo& device) {
    return Json{{"id", device.id},
                {"name", device.name},
                {"available", device.usable()},
                {"reason", device.unavailable},
                {"dtypes", names_of(device.dtypes, [](Dtype dtype) { return name_of(dtype); })},
                {"implementations", names_of(device.implementations, &ImplementationInfo::name)},
                {"machine", device.record},
                {"missing", names_of(device.lacks, &Lack::what)},
                {"commands", commands_for({&device, 1})},
                {"has_driver", device.has_driver},
                {"has_card", device.has_card}};
  };
  return encode_list("devices", array_of(devices, record), encoding);
}

std::string encode_presets(std::span<const Preset> presets, Encoding encoding) {
  const auto record = [](const Preset& preset) {
    return Json{{"name", preset.name},
                {"title", preset.title},
                {"description", preset.description},
                {"source", preset.source},
                {"ops", preset.default_ops()},
                {"layers", preset.layers.size()},
                {"group", preset.group}};
  };
  return encode_list("presets", array_of(presets, record), encoding);
}

std::string encode_cases(std::span<const Case> cases, Encoding encoding,
                         const std::vector<std::string>& left_out) {
  const Json list = array_of(cases, case_record);
  return encoding == Encoding::csv ? to_csv(list) : dump({{"cases", list}, {"left_out", left_out}});
}

std::string encode_run_list(std::span<const RunInfo> runs, Encoding encoding) {
  // CSV spreads objects out, where these would take the columns of the machine's record.
  const auto csv_record = [](const RunInfo& info) {
    const auto assignment = [](const auto& entry) { return entry.first + '=' + entry.second; };
    Json record = run_record(info);
    for (const char* name :
         {"onednn", "env", "timeout_s", "python", "kernel_flags", "baseline_impl", "check_seed"}) {
      record["settings"].erase(name);
    }
    record.erase("host");
    record["versions"] = names_of(info.versions, assignment);
    record.update(Json{{"server", info.host},
                       {"onednn_folder", info.settings.device.onednn},
                       {"env", names_of(info.settings.device.environment, assignment)},
                       {"timeout_s", info.settings.device.timeout_s}});
    return record;
  };
  return encode_list(
      "runs", encoding == Encoding::csv ? array_of(runs, csv_record) : array_of(runs, run_record),
      encoding);
}

std::string encode_verifications(std::span<const Verification> rows, Encoding encoding) {
  const auto record = [&](const Verification& row) {
    Json own{{"name", row.name},
             {"impl", row.impl},
             {"status", name_of(row.verdict.status)},
             {"reason", row.verdict.reason}};
    if (encoding == Encoding::json && row.verdict.errors) {
      own["errors"] = *row.verdict.errors;
    }
    return own;
  };
  return encode_list("results", array_of(rows, record), encoding);
}

std::string encode_import(const ImportSummary& summary, Encoding encoding) {
  Json record = Json::object();
  for (const auto& [name, outcome] : {std::pair{"added", ImportOutcome::added},
                                      {"merged", ImportOutcome::merged},
                                      {"known", ImportOutcome::known},
                                      {"live", ImportOutcome::live}}) {
    record[name] = summary.contains(outcome) ? summary.at(outcome) : 0;
  }
  return encoding == Encoding::csv ? to_csv(Json::array({record})) : dump(record);
}

}  // namespace opscope
