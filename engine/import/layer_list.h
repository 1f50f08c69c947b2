#pragma once

#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>

#include "engine/base/errors.h"
#include "engine/import/logged_call.h"
#include "engine/import/preset.h"

namespace opscope {

/// Of something that is left out. A network that lacks anything `high` is incomplete.
enum class Cost : std::uint8_t { slight, high };

class TooManyLayers : public InputError {
 public:
  TooManyLayers();
};

/// Counts layers by how they are written, which finds too many long before reading them would.
class LayerTally {
 public:
  /// Throws TooManyLayers.
  void add(std::string_view text);

 private:
  std::unordered_set<std::size_t> hashes_;
};

/// Gathers what an importer finds.
class LayerList {
 public:
  /// Checks the layer, which must have an `op`, and merges it into an identical one. With
  /// `by_name`, only into one of the same name. Throws an InputError. A layer whose counts add up
  /// to 0 ends with a count of 1.
  void add(Layer layer, bool by_name = true);
  /// Its layers and what it leaves out, for a call that ran so many `times`.
  void add_call(LoggedCall call, std::int64_t times = 1);
  /// Something that will not be timed. It is listed once, with how often it came.
  void leave_out(const std::string& what, Cost cost = Cost::slight, std::int64_t count = 1);
  /// The operations of a layer that is left out, where they are known.
  void miss_flops(double flops) { missed_flops_ += flops; }
  bool empty() const { return layers_.empty(); }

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
  bool merges_by_name_ = true;
  double missed_flops_ = 0;
};

/// Of all its occurrences, with the op given. 0 if its fields are no shape.
double flops_of(const Layer& layer, const Operator& op);

/// Moves into the preset's defaults what all its layers say alike.
void hoist_defaults(Preset& preset);

}  // namespace opscope
