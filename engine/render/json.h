#pragma once

#include <string>

#include "engine/base/json.h"
#include "engine/render/csv.h"
#include "engine/render/encoding.h"

// For writing the documents that programs read.
namespace opscope::records {

using Json = nlohmann::ordered_json;

inline std::string dump(const Json& document) {
  return document.dump(2, ' ', false, Json::error_handler_t::replace) + '\n';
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

}  // namespace opscope::records
