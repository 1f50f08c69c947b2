#pragma once

#include <cstdint>

namespace opscope {

enum class ChannelFunction : std::uint8_t { add, mul, batch_norm };

/// A function of x[n, c, size] and of vectors that have a value for each channel.
struct ChannelShape {
  ChannelFunction function = ChannelFunction::add;
  std::int64_t n = 1;
  std::int64_t c = 1;
  std::int64_t size = 1;
  float eps = 0;  ///< Of the norm.
};

/// An addition and a multiplication have only the first.
template <class T>
struct ChannelVectors {
  const T* first = nullptr;
  const T* bias = nullptr;
  const T* mean = nullptr;
  const T* variance = nullptr;
};

}  // namespace opscope
