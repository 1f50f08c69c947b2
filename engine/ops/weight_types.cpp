#include "engine/ops/weight_types.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>

#include "engine/base/names.h"
#include "kernels/random.h"

namespace opscope {
namespace {

double f16_scale(const std::uint8_t* block) {
  Half scale;
  std::memcpy(&scale.bits, block, sizeof(scale.bits));
  return static_cast<double>(scale);
}

void decode_q8_0(const std::uint8_t* block, std::span<double> weights) {
  const double scale = f16_scale(block);
  for (std::size_t i = 0; i < weights.size(); ++i) {
    weights[i] = scale * static_cast<std::int8_t>(block[2 + i]);
  }
}

void decode_q4_0(const std::uint8_t* block, std::span<double> weights) {
  const double scale = f16_scale(block);
  for (std::size_t i = 0; i < 16; ++i) {
    weights[i] = scale * ((block[2 + i] & 15) - 8);
    weights[16 + i] = scale * ((block[2 + i] >> 4) - 8);
  }
}

void decode_q4_k(const std::uint8_t* block, std::span<double> weights) {
  const std::uint8_t* const small = block + 4;
  for (std::size_t j = 0; j < 8; ++j) {
    const int scale = j < 4 ? small[j] & 63 : (small[j + 4] & 15) + small[j - 4] / 64 * 16;
    const int minimum = j < 4 ? small[j + 4] & 63 : small[j + 4] / 16 + small[j] / 64 * 16;
    const double step = f16_scale(block) * scale;
    const double least = -f16_scale(block + 2) * minimum;
    const std::uint8_t* const codes = block + 16 + j / 2 * 32;
    for (std::size_t i = 0; i < 32; ++i) {
      weights[32 * j + i] = least + step * (codes[i] >> (j % 2 * 4) & 15);
    }
  }
}

void decode_q6_k(const std::uint8_t* block, std::span<double> weights) {
  const double scale = f16_scale(block + 208);
  for (std::size_t first = 0; first < weights.size(); first += 16) {
    const double step = scale * static_cast<std::int8_t>(block[192 + first / 16]);
    const std::size_t half = first / 128;
    const std::size_t rest = first % 128;
    for (std::size_t i = 0; i < 16; ++i) {
      const int low = block[64 * half + rest % 64 + i] >> (rest / 64 * 4) & 15;
      const int high = block[128 + 32 * half + rest % 32 + i] >> (rest / 32 * 2) & 3;
      weights[first + i] = step * (16 * high + low - 32);
    }
  }
}

void decode_mxfp4(const std::uint8_t* block, std::span<double> weights) {
  static constexpr std::array<double, 16> values{0, 0.5,  1,  1.5,  2,  3,  4,  6,
                                                 0, -0.5, -1, -1.5, -2, -3, -4, -6};
  const auto scale = std::bit_cast<double>(std::uint64_t{1023U - 127U + block[0]} << 52U);
  for (std::size_t i = 0; i < 16; ++i) {
    weights[i] = scale * values[block[1 + i] & 15];
    weights[16 + i] = scale * values[block[1 + i] >> 4];
  }
}

void flip_bits(std::span<std::uint8_t> bytes, std::uint8_t bits) {
  std::ranges::for_each(bytes, [=](std::uint8_t& byte) { byte ^= bits; });
}

/// From 1 to 2 times 2 to the `power`.
void make_scale(std::uint8_t* place, int power, bool is_signed, std::uint64_t random) {
  const auto scale = static_cast<std::uint16_t>((is_signed ? random % 2 << 15 : 0) |
                                                (15 + power) << 10 | random % 256 << 2);
  std::memcpy(place, &scale, sizeof(scale));
}

template <std::uint8_t Flip, int Power, bool IsSigned>
void make_scaled_block(std::span<std::uint8_t> block, std::uint64_t random) {
  flip_bits(block, Flip);
  make_scale(block.data(), Power, IsSigned, random);
}

/// A block's small scales are random whatever the fill, or nearly all would be alike.
void make_small_scales(std::span<std::uint8_t> bytes, std::uint64_t random) {
  const std::array bits{random_bits(random, 1), random_bits(random, 2)};
  std::memcpy(bytes.data(), bits.data(), bytes.size());
}

void make_q4_k(std::span<std::uint8_t> block, std::uint64_t random) {
  make_scaled_block<0x08, -11, false>(block, random);
  make_scale(&block[2], -8, false, random >> 8U);
  make_small_scales(block.subspan(4, 12), random);
}

void make_q6_k(std::span<std::uint8_t> block, std::uint64_t random) {
  flip_bits(block.first(128), 0x80);
  flip_bits(block.subspan(128, 64), 0x2A);
  make_small_scales(block.subspan(192, 16), random);
  make_scale(&block[208], -13, true, random);
}

void make_mxfp4(std::span<std::uint8_t> block, std::uint64_t random) {
  block[0] = static_cast<std::uint8_t>(122 + random % 3);
}

constexpr std::array weight_types{
    WeightType{"f32", Dtype::f32},
    WeightType{"f16", Dtype::f16},
    WeightType{"bf16", Dtype::bf16},
    WeightType{"f8", Dtype::f8},
    WeightType{"q8_0", Dtype::u8, 32, 34, 2, 8, decode_q8_0, make_scaled_block<0x80, -8, false>},
    WeightType{"q4_0", Dtype::u8, 32, 18, 2, 4, decode_q4_0, make_scaled_block<0x08, -4, true>},
    WeightType{"q6_k", Dtype::u8, 256, 210, 0, 14, decode_q6_k, make_q6_k, 2},
    WeightType{"q4_k", Dtype::u8, 256, 144, 4, 12, decode_q4_k, make_q4_k},
    WeightType{"mxfp4", Dtype::u8, 32, 17, 1, 39, decode_mxfp4, make_mxfp4},
};

}  // namespace

std::vector<std::string> weight_names() {
  std::vector<std::string> names = names_of(weight_types, &WeightType::name);
  names.insert(names.begin(), "float");
  return names;
}

const WeightType* find_weight_type(std::string_view name) {
  const auto number = parse_enum<std::size_t>(weight_names(), name, "weight format");
  return number == 0 ? nullptr : &weight_types.at(number - 1);
}

bool names_a_dtype(std::string_view weights) {
  const WeightType* const type = find_weight_type(weights);
  return type != nullptr && type->length == 1;
}

}  // namespace opscope
