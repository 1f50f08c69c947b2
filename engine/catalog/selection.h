#pragma once

#include <string>
#include <vector>

#include "engine/catalog/user_presets.h"
#include "engine/import/sweep.h"
#include "engine/model/set_up/device_info.h"

namespace opscope {

struct PresetChoice {
  std::string name;
  std::vector<std::string> ops;            ///< For this preset alone; empty for the selection's.
  std::shared_ptr<const Preset> imported;  ///< If it is not one to be found by its name.
};

/// What the user asked for. An empty list leaves the choice to each source.
///
/// A list replaces what a preset sets for all its layers, and what a shape's key says. Where a
/// preset sets the value layer by layer, the list picks among the layers instead.
struct Selection {
  std::vector<PresetChoice> presets;
  std::vector<std::string> shapes;  ///< Keys, descriptors or lines of a log.
  Choices choices;
  std::vector<std::int64_t> batches;
  std::string filter;  ///< A regular expression, searched for in names and keys.
  std::vector<Sweep> sweeps;
  bool training = false;  ///< Adds the gradients of each op that has some.

  /// Each dtype, layout and implementation that the device has, where no list names some.
  bool tries_every_configuration = false;
  /// For the presets that are models. Its weights are also those of any other `linear`.
  ModelChoices model;
  bool quantizes =
      false;  ///< A network's s8 total counts quantizing its inputs, which is else given beside it.
  bool times_whole_models = false;  ///< See `whole_models_of`.
  bool is_quick = false;            ///< Each preset in its quick version.
  bool tries_neighbours = false;    ///< Adds the `neighbours_of` each case.

  /// Whether it can leave out an implementation that covers one of its problems.
  bool picks_implementations() const { return !choices.impls.empty() || !filter.empty(); }
};

/// The cases that a selection means on a device, in a stable order. Throws an InputError for
/// anything unknown or impossible, and if there are no cases or more than `max_cases`.
std::vector<Case> select_cases(const Selection& selection, const DeviceInfo& device);

}  // namespace opscope
