#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string_view>

#include "kernels/dtype.h"

namespace opscope {

/// How weights are stored: as plain elements, or in blocks of codes with a scale.
struct WeightType {
  std::string_view name;
  Dtype element = Dtype::u8;  ///< Of the tensor that holds them.
  /// A block holds this many weights in this many bytes.
  std::int64_t length = 1;
  std::int64_t bytes = size_of(element);

  // The rest is for blocks.
  std::int64_t header_bytes = 0;  ///< The scale's, if they come first. The rest may be any bytes.
  std::int64_t number = 0;        ///< What a user's kernel finds in the field `weights`.
  void (*decode)(const std::uint8_t* block, std::span<double> weights) = nullptr;
  /// Turns drawn bytes, in which 128 stands for 0, into a block of weights within about ±1.
  void (*make)(std::span<std::uint8_t> block, std::uint64_t random) = nullptr;
  std::int64_t trailer_bytes = 0;  ///< The scale's, if they come last.
};

/// A problem's element types.
struct Types {
  Dtype input = Dtype::f32;
  const WeightType* weights = nullptr;  ///< Points into their table. Null for the input's type.
  std::optional<Dtype> output;          ///< Of the first output. Empty for the op's usual one.
};

}  // namespace opscope
