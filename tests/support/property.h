#pragma once

#include <fmt/format.h>
#include <gtest/gtest.h>
#include <rapidcheck.h>

#include <sstream>

#include "engine/ops/convolution/conv_fields.h"

namespace opscope::test {

/// Checks a RapidCheck property on `trials` inputs from a fixed seed.
template <class Property>
void check_property(int trials, const Property& property) {
  rc::detail::TestParams params;
  params.seed = 20261225;
  params.maxSuccess = trials;
  const rc::detail::TestResult result =
      rc::detail::checkTestable(property, rc::detail::TestMetadata(), params);
  std::ostringstream message;
  rc::detail::printResultMessage(result, message);
  EXPECT_TRUE(result.template is<rc::detail::SuccessResult>()) << message.str();
}

/// Inside a property: a number from `low` to `high`.
inline std::int64_t pick(std::int64_t low, std::int64_t high) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange(low, high + 1));
}

template <class T>
T pick_from(const std::vector<T>& choices) {
  return choices[pick(0, std::ssize(choices) - 1)];
}

/// Inside a property: a small, odd convolution.
inline ConvShape pick_conv_shape(Dtype dtype = Dtype::f32) {
  const std::int64_t groups = pick(1, 3);
  ConvShape shape{pick(1, 3), groups * pick(1, 9), groups * pick(1, 9), groups, pick(0, 3) == 0};
  for (std::size_t i = shape.is_3d ? 0 : 1; i < shape.axes.size(); ++i) {
    ConvAxis& axis = shape.axes[i];
    axis = {1, pick(1, 3), pick(1, 3), pick(1, 2), pick(0, 2), pick(0, 2)};
    axis.in = std::max<std::int64_t>(axis.span() - axis.pad_begin - axis.pad_end, 1) + pick(0, 6);
    axis.upscale = dtype == Dtype::s16 && pick(0, 3) == 0 ? pick(2, 3) : 1;
  }
  return shape;
}

}  // namespace opscope::test
