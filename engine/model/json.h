#pragma once

// The model's types as JSON, for the history and for the messages between processes. The exports
// have fields of their own, which are a promise to users, in report/records.h.

#include "engine/base/json.h"
#include "engine/model/ceilings.h"
#include "engine/model/device_info.h"
#include "engine/model/pairing.h"
#include "engine/model/result.h"
#include "engine/model/settings.h"

namespace opscope {

/// On one line. Bytes that are not UTF-8 are replaced.
std::string json_text(const nlohmann::json& value);
/// JSON writes a number that is not finite as null, which reads as NaN.
double number_from(const nlohmann::json& value);

// Reading throws one of the library's exceptions, or std::runtime_error, for malformed input.
void to_json(nlohmann::json& json, Dtype value);
void from_json(const nlohmann::json& json, Dtype& value);
void to_json(nlohmann::json& json, const DeviceInfo& value);
void from_json(const nlohmann::json& json, DeviceInfo& value);
void to_json(nlohmann::json& json, const DeviceOptions& value);
void from_json(const nlohmann::json& json, DeviceOptions& value);
void to_json(nlohmann::json& json, const RunSettings& value);
void from_json(const nlohmann::json& json, RunSettings& value);
void to_json(nlohmann::json& json, const Footprint& value);
void from_json(const nlohmann::json& json, Footprint& value);
void to_json(nlohmann::json& json, const TensorSpec& value);
void from_json(const nlohmann::json& json, TensorSpec& value);
void to_json(nlohmann::json& json, const Question& value);
void from_json(const nlohmann::json& json, Question& value);
void to_json(nlohmann::json& json, const Pairing& value);
void from_json(const nlohmann::json& json, Pairing& value);
void to_json(nlohmann::json& json, const PlugIn& value);
void from_json(const nlohmann::json& json, PlugIn& value);
void to_json(nlohmann::json& json, const ErrorMap& value);
void from_json(const nlohmann::json& json, ErrorMap& value);
void to_json(nlohmann::json& json, const Round& value);
void from_json(const nlohmann::json& json, Round& value);
void to_json(nlohmann::json& json, const Result& value);
void from_json(const nlohmann::json& json, Result& value);

// The exports write these two alike.

template <class Json>
void to_json(Json& json, const Clocks& clocks) {
  json = {{"sm_mhz", clocks.sm_mhz},
          {"max_sm_mhz", clocks.max_sm_mhz},
          {"memory_mhz", clocks.memory_mhz},
          {"power_w", clocks.power_w},
          {"temperature_c", clocks.temperature_c},
          {"throttles", clocks.throttles}};
}

inline void from_json(const nlohmann::json& json, Clocks& clocks) {
  clocks = {json.at("sm_mhz"),        json.at("max_sm_mhz"),
            json.at("memory_mhz"),    json.at("power_w"),
            json.at("temperature_c"), json.at("throttles").get<std::vector<std::string>>()};
}

template <class Json>
void to_json(Json& json, const Ceilings& ceilings) {
  json = {
      {"gflops", ceilings.gflops}, {"levels", Json::array()}, {"disturbed", ceilings.disturbed}};
  for (const auto& [name, bytes, gbps] : ceilings.levels) {
    json["levels"].push_back({{"name", name}, {"bytes", bytes}, {"gbps", gbps}});
  }
}

inline void from_json(const nlohmann::json& json, Ceilings& ceilings) {
  json.at("gflops").get_to(ceilings.gflops);
  ceilings.disturbed = json.value("disturbed", false);
  for (const nlohmann::json& level : json.at("levels")) {
    ceilings.levels.push_back({level.at("name"), level.at("bytes"), level.at("gbps")});
  }
}

}  // namespace opscope
