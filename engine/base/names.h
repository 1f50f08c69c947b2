#pragma once

#include <algorithm>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "engine/base/errors.h"
#include "engine/base/text.h"

namespace opscope {

/// What `make` makes of each item, as a `Made`.
template <class Made, class Range, class Make>
std::vector<Made> mapped(const Range& items, Make make) {
  std::vector<Made> all;
  all.reserve(std::size(items));
  for (const auto& item : items) {
    all.emplace_back(std::invoke(make, item));
  }
  return all;
}

template <class Range, class NameOf = std::identity>
std::vector<std::string> names_of(const Range& items, NameOf name_of = {}) {
  return mapped<std::string>(items, name_of);
}

/// The item called `name`, in any letter case. Otherwise an InputError lists the choices.
template <class Range, class NameOf = std::identity>
const auto& find_named(const Range& items, std::string_view name, std::string_view what,
                       NameOf name_of = {}) {
  const auto found = std::ranges::find(items, to_lower(name), name_of);
  if (found == std::end(items)) {
    throw InputError("unknown " + std::string(what) + " " + in_quotes(name) + "; choose from " +
                     join(names_of(items, name_of)));
  }
  return *found;
}

/// For an enum whose values count up from zero in the order of `names`.
template <class Enum, class Names>
Enum parse_enum(const Names& names, std::string_view name, std::string_view what) {
  return static_cast<Enum>(&find_named(names, name, what) - names.data());
}

template <class Range, class Value>
bool contains(const Range& items, const Value& value) {
  return std::ranges::find(items, value) != std::end(items);
}

/// Appends `value` unless it is there already, and returns its index.
template <class T>
std::size_t add_once(std::vector<T>& items, const T& value) {
  const auto index = static_cast<std::size_t>(std::ranges::find(items, value) - items.begin());
  if (index == items.size()) {
    items.push_back(value);
  }
  return index;
}

}  // namespace opscope
