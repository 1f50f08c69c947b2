#include "engine/model/set_up/tuning.h"

#include <fmt/format.h>

#include <charconv>

#include "engine/base/text.h"

namespace opscope {

std::string TunedParameter::text() const {
  return fmt::format("{}={}", name, fmt::join(values, ","));
}

std::vector<std::string> combinations_of(const Tuning& tuning) {
  std::vector<std::string> all(tuning.empty() ? 0 : 1);
  for (const auto& [name, values] : tuning) {
    std::vector<std::string> longer;
    for (const std::string& start : all) {
      for (const std::int64_t value : values) {
        longer.push_back(fmt::format("{}{}{}={}", start, start.empty() ? "" : ",", name, value));
      }
    }
    all = std::move(longer);
  }
  return all;
}

Tuning parameters_in(std::string_view combination) {
  Tuning parameters;
  for (const std::string& piece : split(combination, ',')) {
    const std::size_t equals = piece.find('=');
    std::int64_t value = 0;
    if (equals == std::string::npos ||
        std::from_chars(piece.data() + equals + 1, piece.data() + piece.size(), value).ec !=
            std::errc()) {
      return {};
    }
    parameters.push_back({piece.substr(0, equals), {value}});
  }
  return parameters;
}

}  // namespace opscope
