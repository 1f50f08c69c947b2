#include "engine/render/drawing/series_styles.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "engine/base/text.h"

namespace opscope {
namespace {

// The first seven are Okabe and Ito's, which stay apart under colour blindness.
constexpr Colour sky = 0x56B4E9;
constexpr Colour orange = 0xE69F00;
constexpr Colour green = 0x009E73;
constexpr Colour pink = 0xCC79A7;
constexpr Colour blue = 0x0072B2;
constexpr Colour vermilion = 0xD55E00;
constexpr Colour grey = 0x999999;
constexpr Colour violet = 0x8A6FDF;
constexpr Colour lime = 0x9BC53D;
constexpr Colour brown = 0xA5713F;
constexpr Colour magenta = 0xD6338F;
constexpr Colour teal = 0x35C4C4;
constexpr Colour yellow = 0xDCCB2A;

/// No library has one of these, so a user's kernel stands out beside any.
constexpr std::array spare_colours{violet, magenta, brown, teal, yellow, pink};
constexpr std::array all_colours{sky,  orange, green,   pink, blue,   vermilion, violet,
                                 lime, brown,  magenta, teal, yellow, grey};

using NamedColour = std::pair<std::string_view, Colour>;

/// An earlier entry wins over a later one. "library's" is the native layout in plain words, and
/// "opscope's" our kernels.
constexpr auto named_colours = std::to_array<NamedColour>(
    {{"q4_0", brown},         {"q8_0", magenta},        {"f8", yellow},       {"f32", sky},
     {"s8", orange},          {"s8→s8", orange},        {"bf16", green},      {"f16", pink},
     {"s16", violet},         {"u8", vermilion},        {"s32", blue},        {"tf32", teal},
     {"onednn", blue},        {"onednn-unfused", blue}, {"opscope's", green}, {"cudnn", lime},
     {"cudnn-unfused", lime}, {"cublas", sky},          {"torch", vermilion}, {"nchw", blue},
     {"nhwc", orange},        {"library's", green},     {"faster", green},    {"slower", vermilion},
     {"same", sky},           {"unclear", grey}});

std::optional<Colour> colour_named_in(std::string name) {
  std::erase(name, ',');
  const std::vector<std::string> words = split(name, ' ');
  const auto* const found =
      std::ranges::find_first_of(named_colours, words, {}, &NamedColour::first);
  return found == named_colours.end() ? std::nullopt : std::optional(found->second);
}

using Uses = std::map<Colour, std::size_t>;

/// A single word, such as a kernel's name, gets the same one whenever that is free.
Colour least_used_colour(const std::string& name, Uses& uses) {
  if (!name.empty() && name.find(' ') == std::string::npos) {
    const std::uint64_t hash = stable_hash(name);
    for (std::size_t step = 0; step < spare_colours.size(); ++step) {
      if (const Colour colour = spare_colours[(hash + step) % spare_colours.size()];
          uses[colour] == 0) {
        return colour;
      }
    }
  }
  return *std::ranges::min_element(all_colours, {}, [&](Colour colour) { return uses[colour]; });
}

}  // namespace

std::vector<SeriesStyle> styles_for(std::span<const std::string> series) {
  std::vector<SeriesStyle> styles(series.size());
  Uses uses;
  for (const bool is_named : {true, false}) {
    for (std::size_t i = 0; i < series.size(); ++i) {
      if (const std::optional<Colour> named = colour_named_in(series[i]);
          named.has_value() == is_named) {
        const Colour colour = named ? *named : least_used_colour(series[i], uses);
        styles[i] = {colour, uses[colour]++, i};
      }
    }
  }
  return styles;
}

Colour blend(Colour from, Colour to, double share) {
  Colour mixed = 0;
  for (const unsigned shift : {0U, 8U, 16U}) {
    const double channel = std::lerp((from >> shift) & 0xFFU, (to >> shift) & 0xFFU, share);
    mixed |= static_cast<Colour>(std::lround(channel)) << shift;
  }
  return mixed;
}

}  // namespace opscope
