#pragma once

#include "engine/base/json.h"
#include "engine/model/set_up/settings.h"
#include "engine/model/whole_model.h"
#include "engine/protocol/channel.h"
#include "engine/supervisor/process/child.h"

namespace opscope {

/// Times whole models in a Python worker, a round at a time. Between rounds the worker is paused.
class ModelTimer {
 public:
  /// Loads the models, for `threads` on the CPU. Throws an InputError that says what to install,
  /// and Stopped. A model that cannot be run only gets its `reason`.
  ModelTimer(const std::vector<WholeModel>& models, const DeviceInfo& device, int threads,
             const RunSettings& settings, const std::stop_token& stop);

  /// Takes the rounds that are due when the run has got this far. The last is due at 1.
  void keep_up_with(double fraction);
  /// As far as they have got.
  std::vector<WholeModel> results() const;

 private:
  /// Throws std::runtime_error with the worker's reason, and Stopped.
  nlohmann::json ask(const nlohmann::json& request);

  std::vector<WholeModel> models_;
  double round_s_;
  double patience_s_;
  int rounds_ = 0;
  std::unique_ptr<Child> child_;
  Channel channel_;
};

}  // namespace opscope
