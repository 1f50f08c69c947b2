#pragma once

#include "engine/catalog/selection.h"
#include "engine/model/pairing.h"

namespace opscope {

/// What one selection means on the two sides of an A/B comparison.
struct MatchedCases {
  Sides<std::vector<Case>> cases;  ///< Each is set against the other side's at the same position.
  std::size_t left_out = 0;        ///< Cases that only one side has.
};

/// Each side's own lists of dtypes, layouts and implementations replace the selection's. Every case
/// meets the most similar one of its layer on the other side. Throws an InputError.
MatchedCases select_sides(const Selection& selection, const Sides<Choices>& own,
                          const Sides<DeviceInfo>& devices);

}  // namespace opscope
