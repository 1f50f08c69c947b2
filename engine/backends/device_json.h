#pragma once

#include <nlohmann/json.hpp>

#include "engine/backends/ceilings.h"
#include "engine/backends/clocks.h"

// The history and the exports write what a device reports alike.
namespace opscope {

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
  json = {{"gflops", ceilings.gflops}, {"levels", Json::array()}};
  for (const auto& [name, bytes, gbps] : ceilings.levels) {
    json["levels"].push_back({{"name", name}, {"bytes", bytes}, {"gbps", gbps}});
  }
}

inline void from_json(const nlohmann::json& json, Ceilings& ceilings) {
  json.at("gflops").get_to(ceilings.gflops);
  for (const nlohmann::json& level : json.at("levels")) {
    ceilings.levels.push_back({level.at("name"), level.at("bytes"), level.at("gbps")});
  }
}

}  // namespace opscope
