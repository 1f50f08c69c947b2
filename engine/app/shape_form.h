#pragma once

#include <string>
#include <vector>

#include "engine/model/set_up/device_info.h"

// What an editor of shapes shows, for any op.
namespace opscope {

struct FormField {
  std::string name;
  std::string example;   ///< For a size that must be given.
  std::string standard;  ///< For one that need not.
};

/// The fields of one kind, one for each axis.
struct FormRow {
  std::string label;
  std::vector<FormField> fields;
};

bool can_have_depth(const Operator& op);
std::vector<FormRow> shape_form(const Operator& op, bool with_depth);

struct ShapeOutcome {
  bool is_possible = false;
  std::string text;  ///< Its output's size, its FLOPs and its memory, or why it is impossible.
};

ShapeOutcome explain_shape(const std::string& key, const DeviceInfo& device);

}  // namespace opscope
