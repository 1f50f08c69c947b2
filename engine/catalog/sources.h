#pragma once

#include "engine/catalog/selection.h"

namespace opscope {

/// Of a typed shape, and of a filter.
inline constexpr std::size_t max_text_length = 1000;

/// A preset with what the selection says of it alone.
struct Source {
  std::shared_ptr<const Preset> preset;
  std::vector<std::string> ops;
  std::vector<Sweep> sweeps;
  std::string context;           ///< For an error.
  bool adds_gradients = false;   ///< For training, unless it is a recording that has its own.
  bool quantizes_aside = false;  ///< Its networks' s8 layers get a case for quantizing their input.
};

/// One for each of the selection's presets and typed shapes. A model has the layers for the
/// selection's choices. Throws an InputError.
std::vector<Source> sources_of(const Selection& selection, const Operators& defined = {});

}  // namespace opscope
