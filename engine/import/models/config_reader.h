#pragma once

#include <fmt/format.h>

#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/import/models/families.h"

namespace opscope::model_import {

using Config = nlohmann::ordered_json;

/// A config's fields by Llama's names, with its family's defaults. One that is null has no value.
class ConfigReader {
 public:
  explicit ConfigReader(Config config, const Family& family = {}, bool is_nested = false);

  bool mentions(const std::string& name) const { return config_.contains(spelling(name)); }
  bool has(const std::string& name) const { return mentions(name) && !at(name).is_null(); }
  /// Whether it is there, and neither false, 0 nor empty.
  bool is_set(const std::string& name) const;
  /// Whether the family has such a field at all.
  bool heeds(const std::string& name) const { return defaults_.contains(name); }
  /// Whether the family has such a switch, and it is off.
  bool turns_off(const std::string& name) const { return heeds(name) && !is_set(name); }

  std::int64_t number(const std::string& name, std::int64_t low, std::int64_t standard) const;
  /// The first of these that has a value. Throws an InputError if none has.
  std::int64_t size(const std::vector<std::string>& names) const;
  std::string word(const std::string& name, const std::string& standard) const {
    return to_lower(value(name, standard));
  }
  /// Empty unless it is an object.
  ConfigReader part(const std::string& name) const {
    return ConfigReader(has(name) && at(name).is_object() ? at(name) : Config::object());
  }

  template <class T>
  T value(const std::string& name, const T& standard) const {
    try {
      return has(name) ? at(name).get<T>() : standard;
    } catch (const Config::exception&) {
      throw InputError(fmt::format("{} cannot be {}", spelling(name), in_quotes(at(name).dump())));
    }
  }

  /// The family's own name for it, if the config has that.
  std::string spelling(const std::string& name) const;

 private:
  const Config& at(const std::string& name) const { return config_.at(spelling(name)); }

  Config defaults_;
  Config names_;
  Config config_;
};

}  // namespace opscope::model_import
