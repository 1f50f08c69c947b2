#include "engine/ops/weight_types.h"

#include <algorithm>
#include <array>
#include <cstring>

#include "engine/base/names.h"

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

/// The scale is from 1 to 2 times 2 to the `Power`, and of either sign if `IsSigned`.
template <std::uint8_t Flip, int Power, bool IsSigned>
void make_scaled_block(std::span<std::uint8_t> block, std::uint64_t random) {
  std::ranges::for_each(block, [](std::uint8_t& byte) { byte ^= Flip; });
  const auto scale = static_cast<std::uint16_t>((IsSigned ? random % 2 << 15 : 0) |
                                                (15 + Power) << 10 | random % 256 << 2);
  std::memcpy(block.data(), &scale, sizeof(scale));
}

constexpr std::array weight_types{
    WeightType{"f32", Dtype::f32},
    WeightType{"f16", Dtype::f16},
    WeightType{"bf16", Dtype::bf16},
    WeightType{"f8", Dtype::f8},
    WeightType{"q8_0", Dtype::u8, 32, 34, 2, 8, decode_q8_0, make_scaled_block<0x80, -8, false>},
    WeightType{"q4_0", Dtype::u8, 32, 18, 2, 4, decode_q4_0, make_scaled_block<0x08, -4, true>},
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
