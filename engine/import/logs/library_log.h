#pragma once

#include <functional>

#include "engine/import/logged_call.h"

// The logs, commands and results of cuBLASLt, cuDNN, hipBLASLt, rocBLAS, TunableOp and ggml.
namespace opscope {

/// Finds their calls among a text's lines.
class LibraryLines {
 public:
  /// `times` is 0 for a call that is only said to exist.
  using Found = std::function<void(std::string_view call, std::int64_t times)>;

  explicit LibraryLines(Found found) : found_(std::move(found)) {}

  /// Returns whether the line is one of theirs.
  bool take(std::string_view line);
  /// At the end of a text.
  void finish();

 private:
  bool take_cudnn_line(std::string_view line);
  bool take_results_line(std::string_view line);

  Found found_;
  std::string cudnn_call_;            ///< So far.
  std::vector<std::string> columns_;  ///< Of the results that may follow.
  char separator_ = ',';
};

/// Throws Unsupported, or an InputError that names the field at fault.
LoggedCall parse_library_call(std::string_view call);

/// Whether it begins as one of their own CSV files, which are no tables of shapes.
bool is_library_csv(std::string_view text);

}  // namespace opscope
