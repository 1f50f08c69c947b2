#pragma once

#include "engine/document/arrangement.h"
#include "engine/document/chart.h"

namespace opscope {

/// With the cases that the listing shows, in its order and its groups. Sums that stand for no one
/// case are filtered by their own labels, and sorted by their own values.
Chart arrange(Chart chart, const Listing& listing, const RowSubjects& cases);

/// The finest grouping that brings a long chart of bars onto one slide. None if it fits as it is,
/// or if no grouping does that.
Grouping grouping_for_a_slide(const Chart& chart, const RowSubjects& cases);

}  // namespace opscope
