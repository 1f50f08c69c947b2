#pragma once

// The environment variables that a user sets for the workers. Any of them may be a secret, so only
// the values of those that tune a library are stored and shown.

#include <map>
#include <string>
#include <vector>

namespace opscope {

using Variables = std::map<std::string, std::string>;

bool may_be_secret(const std::string& name, const std::string& value);

/// With a mark such as "hidden:3fa9" in place of each value that may be a secret. Two values nearly
/// always get different marks, and 16 bits are too few to tell a value from.
Variables concealed(Variables variables);

bool is_concealed(const std::string& value);

/// Puts `value` in the place of the variable's mark, if it is the value that had that mark.
bool reveal(Variables& variables, const std::string& name, const std::string& value);

/// Reveals what this process's own environment has. Returns the names of the others.
std::vector<std::string> reveal_from_environment(Variables& variables);

}  // namespace opscope
