#include "engine/measure/tried_algorithms.h"

#include <algorithm>

#include "engine/base/names.h"
#include "engine/base/text.h"

namespace opscope {
namespace {

/// Each may cost a crash or a hang of its own.
constexpr std::size_t most_other_algorithms = 4;

}  // namespace

void TriedAlgorithms::add_failure(const Algorithm& failed) {
  descriptions_.push_back(failed.name);
  // One that was pinned names none.
  if (reserve_.empty()) {
    reserve_ = failed.reserve;
  }
}

void TriedAlgorithms::begin(const std::string& name) {
  descriptions_.push_back(name);
  if (name == reserve_) {
    reserve_.clear();
  }
}

std::vector<std::string> TriedAlgorithms::worth_trying(std::vector<std::string> offered) const {
  // A kernel's description has its algorithm's name as one of its words.
  std::erase_if(offered, [&](const std::string& name) {
    return name == reserve_ || std::ranges::any_of(descriptions_, [&](const std::string& tried) {
             return contains(split(tried, ' '), name);
           });
  });
  offered.resize(std::min(offered.size(), most_other_algorithms - (reserve_.empty() ? 0 : 1)));
  if (!reserve_.empty()) {
    offered.push_back(reserve_);
  }
  return offered;
}

}  // namespace opscope
