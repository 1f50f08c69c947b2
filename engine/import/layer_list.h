#pragma once

#include <map>
#include <string>
#include <unordered_map>

#include "engine/import/preset.h"

namespace opscope {

/// Of something that is left out. A network that lacks anything `high` is incomplete.
enum class Cost : std::uint8_t { slight, high };

/// Gathers what an importer finds.
class LayerList {
 public:
  /// Checks the layer, which must have an `op`, and merges it into an identical one. With
  /// `by_name`, only into one of the same name. Returns its number. Throws an InputError.
  std::size_t add(Layer layer, bool by_name = true);
  /// As if layer number `number` had been added again, with this count.
  void repeat(std::size_t number, std::int64_t count);
  /// Something that will not be timed. It is listed once, with how often it came.
  void leave_out(const std::string& what, Cost cost = Cost::slight, std::int64_t count = 1);

  /// What all layers share becomes the preset's default, so that a selection can replace it.
  /// Throws an InputError, with `hint`, if there is no layer.
  Preset finish(const std::string& name, bool is_network, std::string_view hint) &&;
  /// Says that the layers are all that ran, and that no pass is missing.
  void mark_as_recording() { is_recording_ = true; }

 private:
  std::vector<Layer> layers_;
  std::unordered_map<std::string, std::size_t> numbers_;
  std::map<std::string, std::int64_t> left_out_;
  bool lacks_costly_work_ = false;
  bool is_recording_ = false;
};

/// Moves into the preset's defaults what all its layers say alike.
void hoist_defaults(Preset& preset);

}  // namespace opscope
