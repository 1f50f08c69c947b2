#pragma once

#include <memory>
#include <stdexcept>
#include <stop_token>

#include "engine/measure/paired_runner.h"

namespace opscope {

/// The link to a server has failed. The message says how.
class ConnectionLost : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// One device, open for one run with its settings, on this machine or on a server. The functions of
/// one on a server may throw ConnectionLost.
class Session {
 public:
  virtual ~Session() = default;

  /// The CPU threads that compute; 0 on a GPU.
  virtual int threads() const = 0;
  /// The names of all of a library's algorithms for a case. Empty where there is no choice.
  virtual std::vector<std::string> algorithms(const Case& one) = 0;
  /// Empty if it is stopped.
  virtual Ceilings measure_ceilings(const std::vector<Dtype>& dtypes) = 0;
  /// As `measure_cases`.
  virtual bool measure(std::span<const Case> cases, const RunObserver& observer) = 0;
  /// As `measure_paired`, with fresh workers on this session's machine.
  virtual bool measure_paired(const PairedPlan& plan, const PairedObserver& observer) = 0;
  /// Whether another opscope on its machine is measuring on the device too.
  virtual bool is_shared() const = 0;
};

/// Here, on a device that is open already.
std::unique_ptr<Session> session_on(std::shared_ptr<Device> device, const RunSettings& settings,
                                    const std::stop_token& stop);

}  // namespace opscope
