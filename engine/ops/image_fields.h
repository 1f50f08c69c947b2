#pragma once

#include <string>

namespace opscope {

/// The label of a field of an operator on images, the same for the fields of all axes.
std::string image_field_label(const std::string& field);

}  // namespace opscope
