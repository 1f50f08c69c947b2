#pragma once

#include <string>

namespace opscope {

/// A shell assignment that sets `d` to where this build goes in a server's cache. The folder is
/// named by the contents of the programs, so that builds never mix.
std::string script_naming_the_folder();

}  // namespace opscope
