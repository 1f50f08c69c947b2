#pragma once

#include <map>

#include "engine/model/origin.h"
#include "engine/model/result.h"

namespace opscope {

/// A network as a real runtime runs it, to be set beside the sum of its layers.
struct WholeModel {
  std::string network;
  std::string dtype;  ///< Of its sum. Empty if that has several.
  // It is an ONNX file, or else a config.
  std::string onnx_path;
  std::map<std::string, std::int64_t> dimensions;
  std::int64_t batch = 0;  ///< 0 for the file's own.
  std::string config;
  std::optional<ModelPhase> phase;

  // What became of it.
  std::string runtime;
  std::string version;
  std::vector<Round> rounds;  ///< The calm ones, or all if it is disturbed. None if it has no time.
  bool disturbed = false;
  std::string reason;  ///< Why it has no time.
};

}  // namespace opscope
