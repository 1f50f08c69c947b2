#pragma once

#include <string>

namespace opscope {

/// For a menu: "nhwc: channels last". A name that needs no explaining comes back as it is.
std::string with_meaning(const std::string& name);

}  // namespace opscope
