#pragma once

#include <span>

#include "engine/document/chart.h"
#include "engine/model/result.h"

// The samples of one case. Of one result each round is a series, and of several each result.
namespace opscope {

struct NamedResult {
  std::string name;
  const Result* result;  ///< It has a time, and all its samples.
};

Chart samples_chart(const std::string& title, std::span<const NamedResult> results);
Chart distribution_chart(const std::string& title, std::span<const NamedResult> results);
/// The lowest that a GPU reported in each round.
Chart clocks_chart(const std::string& title, std::span<const NamedResult> results);

}  // namespace opscope
