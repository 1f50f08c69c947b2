#pragma once

#include <optional>
#include <string>

#include "engine/base/json.h"
#include "engine/report/csv.h"
#include "engine/report/records.h"

// For the files that write records.h's documents.
namespace opscope::records {

using Json = nlohmann::ordered_json;

inline std::string dump(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

template <class Range, class Convert>
Json array_of(const Range& items, const Convert& convert) {
  Json array = Json::array();
  for (const auto& item : items) {
    array.push_back(convert(item));
  }
  return array;
}

inline std::string encode_list(const char* name, const Json& records, Encoding encoding) {
  return encoding == Encoding::csv ? to_csv(records) : dump({{name, records}});
}

Json run_record(const RunInfo& info);

/// The date, host, instruction set and library version, with `suffix` after each name. All but the
/// date are empty without a case.
Json set_up_record(const Run& run, std::optional<std::size_t> position, const std::string& suffix);

}  // namespace opscope::records
