#include "engine/ops/image_fields.h"

#include <map>

namespace opscope {

std::string image_field_label(const std::string& field) {
  static const std::map<std::string, std::string> words{
      {"n", "Batch"},           {"c", "Channels"}, {"k", "Filters"},
      {"d", "Input"},           {"h", "Input"},    {"w", "Input"},
      {"t", "Window"},          {"r", "Window"},   {"s", "Window"},
      {"stride", "Stride"},     {"pad", "Pad"},    {"pad_end", "Trailing pad"},
      {"dilation", "Dilation"}, {"out", "Output"}, {"groups", "Groups"}};
  const bool is_of_axis = field.ends_with("_d") || field.ends_with("_h") || field.ends_with("_w");
  const std::string stem = field.substr(0, field.size() - (is_of_axis ? 2 : 0));
  return words.contains(stem) ? words.at(stem) : stem;
}

}  // namespace opscope
