#pragma once

// The JSON library. It is included only through this file, so that all code converts values alike.

#include <limits>
#include <nlohmann/json.hpp>
#include <optional>

namespace nlohmann {

template <class T>
struct adl_serializer<std::optional<T>> {
  template <class Json>
  static void to_json(Json& text, const std::optional<T>& value) {
    text = value ? Json(*value) : Json();
  }
  static void from_json(const json& text, std::optional<T>& value) {
    value = text.is_null() ? std::nullopt : std::optional(text.get<T>());
  }
};

/// The library would cast a number that does not fit.
template <class T>
  requires std::is_integral_v<T> || std::is_enum_v<T>
struct adl_serializer<T> {
  template <class Json>
  static void to_json(Json& text, T value) {
    nlohmann::to_json(text, value);
  }

  template <class Json>
  static void from_json(const Json& text, T& value) {
    using Limits =  // NOLINTNEXTLINE(modernize-type-traits): the check mistakes the inner type.
        std::numeric_limits<typename std::conditional_t<std::is_enum_v<T>, std::underlying_type<T>,
                                                        std::type_identity<T>>::type>;
    const long double number = text.is_number() ? text.template get<long double>() : 0;
    if (number < Limits::min() || number > Limits::max()) {
      throw Json::out_of_range::create(406, "the number " + text.dump() + " is out of range",
                                       &text);
    }
    nlohmann::from_json(text, value);
  }
};

}  // namespace nlohmann
