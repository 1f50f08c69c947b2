#pragma once

#include <deque>
#include <filesystem>
#include <functional>

#include "engine/import/logged_call.h"

namespace opscope {

/// One of the different calls in a log. Since a log says the same few things many times, each is
/// parsed only once.
struct FoundCall {
  std::function<LoggedCall()> parse;
  std::string place;       ///< Where it first stands: "line 3".
  std::int64_t times = 0;  ///< 0 if it was only prepared, and never ran.
};

/// In the order in which they first appear, those of included files too. Throws an InputError if
/// the text or what it includes is past a limit.
std::deque<FoundCall> find_calls(std::string_view text, const std::filesystem::path& file);

}  // namespace opscope
