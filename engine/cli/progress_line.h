#pragma once

#include <unistd.h>

#include <string>

#include "engine/measure/runner.h"

namespace opscope {

/// A progress bar on standard error. It shows nothing unless that is a terminal, and removes
/// itself.
class ProgressLine {
 public:
  ProgressLine() = default;
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void clear() const;

  void show(const Progress& progress, const std::string& case_name) const;

 private:
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

}  // namespace opscope
