#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <ostream>
#include <string>

#include "engine/base/errors.h"
#include "engine/model/result.h"
#include "tests/support/support.h"

namespace opscope {

inline std::ostream& operator<<(std::ostream& stream, Status status) {
  return stream << name_of(status);
}

namespace test {

using testing::ElementsAre;
using testing::HasSubstr;

/// The message of the exception that `action` throws.
template <class Error = InputError, class Action>
std::string refusal(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.what();
  }
  return "(it was accepted)";
}

}  // namespace test
}  // namespace opscope
