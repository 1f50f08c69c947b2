#include "engine/import/models/config_reader.h"

#include "engine/model/shape.h"

namespace opscope::model_import {

ConfigReader::ConfigReader(Config config, const Family& family, bool is_nested)
    : defaults_(Config::parse(family.defaults)),
      names_(Config::parse(family.names)),
      config_(Config::parse(is_nested ? family.sizes : "{}")) {
  config_.update(defaults_);
  if (!config.is_object()) {
    throw InputError("a model's config must be an object");
  }
  for (auto& [name, given] : config.get_ref<Config::object_t&>()) {
    // A null turns a number off, and leaves a word at its default.
    if (!given.is_null() || !config_.contains(name) || !config_[name].is_string()) {
      config_[name] = std::move(given);
    }
  }
}

std::string ConfigReader::spelling(const std::string& name) const {
  const std::string own = names_.value(name, name);
  const bool is_given = config_.contains(own) && !config_.at(own).is_null();
  return is_given || !config_.contains(name) ? own : name;
}

bool ConfigReader::is_set(const std::string& name) const {
  return has(name) && !at(name).empty() && at(name) != false && at(name) != 0;
}

std::int64_t ConfigReader::number(const std::string& name, std::int64_t low,
                                  std::int64_t standard) const {
  if (!has(name)) {
    return standard;
  }
  const std::string text = at(name).is_primitive() ? at(name).dump() : "a list";
  // Programs write whole numbers as 28.0 too.
  return parse_integer(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text,
                       spelling(name), low, max_dimension);
}

std::int64_t ConfigReader::size(const std::vector<std::string>& names) const {
  for (const std::string& name : names) {
    if (has(name)) {
      return number(name, 1, 1);
    }
  }
  const auto spelt = [&](const std::string& name) { return spelling(name); };
  throw InputError("the config lacks " + join(names_of(names, spelt), " or "));
}

}  // namespace opscope::model_import
