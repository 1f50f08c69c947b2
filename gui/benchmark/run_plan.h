#pragma once

#include "engine/app/request.h"

namespace opscope::gui {

/// A run that answers a question about a layer.
enum class Study : std::uint8_t { neighbours, algorithms, configurations, fills };

/// What Run would do, before its cases are listed. That can take a second, and so is left to
/// another thread.
struct RunPlan {
  RunRequest base;  ///< With no cases.
  Selection selection;

  // These throw an InputError.
  RunRequest request() const;
  /// The cases, the time and the memory. It offers the quick version of a long run, and says where
  /// a setting overrides a typed shape.
  std::string estimate() const;
};

}  // namespace opscope::gui
