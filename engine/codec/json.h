#pragma once

// The model's types as JSON, for the history and for the messages between processes.

#include "engine/base/json.h"
#include "engine/codec/fields.h"

namespace opscope {

/// On one line. Bytes that are not UTF-8 are replaced.
std::string json_text(const nlohmann::json& value);
/// JSON writes a number that is not finite as null, which reads as NaN.
double number_from(const nlohmann::json& value);
Metrics metrics_from(const nlohmann::json& figures);

// Reading throws one of the library's exceptions, or std::runtime_error, for malformed input.
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot stand in parentheses.
#define OPSCOPE_HAS_JSON(Type)                           \
  void to_json(nlohmann::json& json, const Type& value); \
  void from_json(const nlohmann::json& json, Type& value);
// NOLINTEND(bugprone-macro-parentheses)
OPSCOPE_HAS_JSON(Dtype)
OPSCOPE_HAS_JSON(DeviceInfo)
OPSCOPE_HAS_JSON(DefinitionInfo)
OPSCOPE_HAS_JSON(PlugIns)
OPSCOPE_HAS_JSON(TunedParameter)
OPSCOPE_HAS_JSON(DeviceOptions)
OPSCOPE_HAS_JSON(RunSettings)
OPSCOPE_HAS_JSON(Footprint)
OPSCOPE_HAS_JSON(TensorSpec)
OPSCOPE_HAS_JSON(Question)
OPSCOPE_HAS_JSON(Pairing)
OPSCOPE_HAS_JSON(PlugIn)
OPSCOPE_HAS_JSON(ModelPhase)
OPSCOPE_HAS_JSON(Shard)
OPSCOPE_HAS_JSON(Warning)
OPSCOPE_HAS_JSON(Round)
OPSCOPE_HAS_JSON(Result)
OPSCOPE_HAS_JSON(WholeModel)

// The exports write these alike.

template <class Json>
void to_json(Json& json, const ErrorMap& errors) {
  json = {{"wrong", errors.wrong},   {"compared", errors.compared}, {"elements", errors.elements},
          {"region", errors.region}, {"examples", errors.examples}, {"pictures", Json::array()}};
  for (const auto& [title, rows] : errors.pictures) {
    json["pictures"].push_back({{"title", title}, {"rows", rows}});
  }
}
void from_json(const nlohmann::json& json, ErrorMap& errors);

template <class Json>
void to_json(Json& json, const Trial& trial) {
  json = {{"combination", trial.combination},
          {"status", name_of(trial.status)},
          {"reason", trial.reason},
          {"us", trial.us},
          {"visits", trial.visits}};
}

inline void from_json(const nlohmann::json& json, Trial& trial) {
  trial = {json.at("combination"), parse_status(json.at("status").get<std::string>()),
           json.at("reason"), json.at("us"), json.at("visits")};
}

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
