#pragma once

#include <SQLiteCpp/SQLiteCpp.h>
#include <SQLiteCpp/VariadicBind.h>
#include <fmt/format.h>

#include <bit>
#include <cmath>

#include "engine/base/text.h"
#include "engine/codec/json.h"

namespace opscope::rows {

// Values as SQLite's columns, by name. What is no number, text or list of samples is JSON.

static_assert(std::endian::native == std::endian::little, "samples are stored as they lie");

/// Reads fields from a statement's current row. NULL is NaN, or else an empty value.
struct RowReader {
  const SQLite::Statement& row;

  template <class T>
  T get(const char* name) const {
    const SQLite::Column column = row.getColumn(name);
    if constexpr (std::is_integral_v<T>) {
      return static_cast<T>(column.getInt64());
    } else if constexpr (std::is_same_v<T, double>) {
      return column.isNull() ? NAN : column.getDouble();
    } else if constexpr (std::is_same_v<T, std::optional<double>>) {
      return column.isNull() ? T() : column.getDouble();
    } else if constexpr (std::is_same_v<T, std::string>) {
      return column.getString();
    } else if constexpr (std::is_same_v<T, Status>) {
      return parse_status(column.getString());
    } else if constexpr (std::is_same_v<T, RunState>) {
      return parse_run_state(column.getString());
    } else if constexpr (std::is_same_v<T, std::vector<float>>) {
      T values(column.getBytes() / sizeof(float));
      std::copy_n(static_cast<const char*>(column.getBlob()), values.size() * sizeof(float),
                  reinterpret_cast<char*>(values.data()));
      return values;
    } else if constexpr (std::is_same_v<T, Metrics>) {
      return metrics_from(get<nlohmann::json>(name));
    } else {
      return column.isNull() ? T() : nlohmann::json::parse(column.getString()).get<T>();
    }
  }

  template <class T>
  void operator()(const char* name, T& field) const {
    field = get<T>(name);
  }
};

/// Binds fields to a statement's parameters of the same names.
struct RowWriter {
  SQLite::Statement& row;

  template <class T>
  void operator()(const char* name, const T& field) const {
    const int index = row.getIndex((':' + std::string(name)).c_str());
    if constexpr (std::is_integral_v<T>) {
      row.bind(index, static_cast<std::int64_t>(field));
    } else if constexpr (std::is_same_v<T, double> || std::is_same_v<T, std::string>) {
      row.bind(index, field);
    } else if constexpr (std::is_same_v<T, std::optional<double>>) {
      row.bind(index, field.value_or(NAN));  // SQLite stores NaN as NULL.
    } else if constexpr (std::is_enum_v<T>) {
      row.bind(index, std::string(name_of(field)));
    } else if constexpr (std::is_same_v<T, std::vector<float>>) {
      row.bind(index, field.data(), static_cast<int>(field.size() * sizeof(float)));
    } else {
      row.bind(index, json_text(field));
    }
  }
};

/// Inserts into the columns `names`, and into one for each field of the types `Parts`.
template <class... Parts>
SQLite::Statement inserting(SQLite::Database& database, const char* table,
                            std::vector<std::string> names) {
  [[maybe_unused]] const auto add = [&](const auto& part) {
    visit_fields(part, [&](const char* name, const auto& /*field*/) { names.emplace_back(name); });
  };
  (add(Parts()), ...);
  return {database,
          fmt::format("INSERT INTO {} ({}) VALUES (:{})", table, join(names), join(names, ", :"))};
}

}  // namespace opscope::rows
