#pragma once

#include <array>
#include <span>

#include "engine/model/problem.h"

namespace opscope {

enum class Grouping : std::uint8_t { none, layer, kind, op, batch, preset };

/// For a menu, in the same order.
inline constexpr std::array<std::string_view, 6> grouping_titles{
    "Nothing", "Layer, over its batches", "Kind of layer", "Op", "Batch", "Preset"};

/// The case that each row of a table is about.
using RowCases = std::span<const Case* const>;

/// The name of each case's group.
std::vector<std::string> group_names(RowCases cases, Grouping grouping);

}  // namespace opscope
