#include "engine/report/csv.h"

#include <csv.h>

#include <nlohmann/json.hpp>

#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/report/json.h"

namespace opscope {
namespace {

using records::Json;

std::string text_field(std::string text) {
  text = printable_lines(text);
  if (!text.empty() && std::string_view("=+-@\t\r").find(text.front()) != std::string_view::npos) {
    text.insert(0, "'");
  }
  std::string field(2 * text.size() + 2, '\0');
  field.resize(csv_write(field.data(), field.size(), text.data(), text.size()));
  return field;
}

std::string field(const Json& value) {
  if (value.is_string()) {
    return text_field(value.get<std::string>());
  }
  if (value.is_array()) {
    const auto text = [](const Json& item) {
      return item.is_string() ? item.get<std::string>()
                              : item.dump(-1, ' ', false, Json::error_handler_t::replace);
    };
    return text_field(join(names_of(value, text), "; "));
  }
  const std::string text = value.dump();
  return text == "null" ? "" : text;  // Also for NaN and infinity.
}

}  // namespace

std::string to_csv(const Json& records) {
  std::vector<std::string> columns;
  std::vector<std::vector<std::string>> rows;
  for (const Json& record : records) {
    std::vector<std::string>& row = rows.emplace_back();
    const auto put = [&](const std::string& name, const Json& value) {
      const std::size_t column = add_once(columns, name);
      row.resize(columns.size());
      row[column] = field(value);
    };
    for (const auto& [name, value] : record.items()) {
      if (!value.is_object()) {
        put(name, value);
        continue;
      }
      for (const auto& [inner_name, inner_value] : value.items()) {
        put(inner_name, inner_value);
      }
    }
  }
  std::string text = rows.empty() ? "" : join(columns, ",") + '\n';
  for (std::vector<std::string>& row : rows) {
    row.resize(columns.size());
    text += join(row, ",") + '\n';
  }
  return text;
}

}  // namespace opscope
