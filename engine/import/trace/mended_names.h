#pragma once

#include <streambuf>
#include <string>

namespace opscope::trace_import {

/// A trace's text, with its events' names made into JSON. The profiler writes those of Python's
/// functions as they are, with bare quotes, backslashes and bytes that are no UTF-8.
class MendedNames final : public std::streambuf {
 public:
  explicit MendedNames(std::streambuf& source) : source_(source) {}

 private:
  int_type underflow() override;

  std::streambuf& source_;
  std::string lines_;
  std::string unfinished_line_;
};

}  // namespace opscope::trace_import
