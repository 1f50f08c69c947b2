#pragma once

#include <unistd.h>

#include <string>

#include "engine/measure/runner.h"

namespace opscope {

/// A progress bar on standard error. It shows nothing unless that is a terminal, and removes
/// itself.
class ProgressLine {
 public:
  /// `step` is the word for what `Progress::round` counts.
  explicit ProgressLine(const char* step = "round") : step_(step) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine() { clear(); }

  void clear() const;

  void show(const Progress& progress, const std::string& case_name) const;

 private:
  const char* step_;
  bool on_terminal_ = isatty(STDERR_FILENO) != 0;
};

}  // namespace opscope
