#pragma once

#include <array>
#include <span>
#include <string>
#include <vector>

#include "engine/import/models/transformer.h"

namespace opscope {

/// Timings that somebody else published, for other hardware. They are shown, and never stored.
struct Published {
  std::string name;
  std::vector<std::array<double, 3>>
      ms;  ///< For each layer: forward, data gradient, weight gradient.
};

struct Preset {
  std::string name;
  std::string title;
  std::string description;
  std::string source;  ///< Whose shapes these are.
  std::string fill;    ///< Empty for the default.
  Choices defaults;
  std::vector<Layer> layers;
  std::vector<Published> published;
  std::vector<std::string> left_out;  ///< What an import found and will not time.
  /// If it has one, `layers` are those for the default choices, and a selection makes its own.
  std::optional<Transformer> model;
  std::string model_config;  ///< The JSON that `model` was read from.
  /// Of one that was read from an ONNX file: its absolute path, and the sizes that were given.
  std::string onnx_path;
  std::map<std::string, std::int64_t> dimensions;
  std::string group;    ///< Of a built-in one: "start", "classic", "vision" or "language".
  std::string summary;  ///< A few words, for a list.
  Operators defined;    ///< The user's ops that it may name. No file can give it any.

  /// Its own, or the first of the preset's that is of its family. Throws an InputError.
  const Operator& usual_op(const Layer& layer) const;

  /// Every op that it can be run with: all of its default ops' families, and those of its layers.
  std::vector<std::string> possible_ops() const;
  std::vector<std::string> default_ops() const;
};

std::vector<std::string> tags_of(std::span<const Preset> presets);

}  // namespace opscope
