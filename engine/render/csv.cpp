#include "engine/render/csv.h"

#include <csv.h>

#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/render/json.h"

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

void CsvWriter::add(const Json& record, const Json& last) {
  std::vector<std::string> fields;
  const auto put = [&](const std::string& name, const Json& value) {
    const std::size_t column = add_once(columns_, name);
    fields.resize(columns_.size());
    fields[column] = field(value);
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
  Row& row = rows_.emplace_back(Row{join(fields, ","), fields.size()});
  last_columns_.clear();
  for (const auto& [name, value] : last.items()) {
    last_columns_.append(",").append(name);
    row.last_fields.append(",").append(field(value));
  }
}

std::string CsvWriter::text() const {
  std::string text = rows_.empty() ? "" : join(columns_, ",") + last_columns_ + '\n';
  for (const Row& row : rows_) {
    text.append(row.fields)
        .append(columns_.size() - row.count, ',')
        .append(row.last_fields)
        .append("\n");
  }
  return text;
}

std::string to_csv(const Json& records) {
  CsvWriter csv;
  for (const Json& record : records) {
    csv.add(record, Json::object());
  }
  return csv.text();
}

}  // namespace opscope
