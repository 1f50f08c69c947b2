#pragma once

#include <qcustomplot.h>

#include "engine/model/result.h"

namespace opscope::gui {

/// Every sample of one result, round by round, with the median as a line.
class SamplesPlot : public QCustomPlot {
 public:
  SamplesPlot();

  /// `result` must be timed.
  void show_samples(const Result& result);
};

}  // namespace opscope::gui
