#include "engine/supervisor/session.h"

#include <algorithm>

#include "engine/base/byte_lock.h"
#include "engine/base/text.h"
#include "engine/measure/budget.h"
#include "engine/model/operator.h"
#include "engine/supervisor/workers/worker_device.h"

namespace opscope {
namespace {

/// Tells all opscopes on this machine, whatever their history, that the device is in use. The lock
/// is on the folder for temporary files itself, so it leaves nothing behind.
class DeviceClaim {
 public:
  explicit DeviceClaim(const DeviceInfo& device) {
    // A GPU's number depends on CUDA_VISIBLE_DEVICES.
    const std::string name = device.uuid.empty() ? device.id : device.uuid;
    try {
      lock_.emplace(std::filesystem::temp_directory_path(),
                    static_cast<std::int64_t>(stable_hash("opscope " + name) >> 2U));
    } catch (const std::system_error&) {
      lock_.reset();  // A run is worth more than this warning.
    }
  }

  bool is_shared() const { return lock_ && lock_->is_shared(); }

 private:
  std::optional<ByteLock> lock_;
};

class LocalSession final : public Session {
 public:
  LocalSession(std::shared_ptr<Device> device, RunSettings settings, std::stop_token stop)
      : device_(std::move(device)),
        settings_(std::move(settings)),
        stop_(std::move(stop)),
        claim_(device_->info()) {}
  LocalSession(const LocalSession&) = delete;
  LocalSession& operator=(const LocalSession&) = delete;
  ~LocalSession() override {
    std::ranges::for_each(device_->info().defined, &Operator::forget_answers);
  }

  int threads() const override { return device_->threads(); }
  bool is_shared() const override { return claim_.is_shared(); }

  std::vector<std::string> algorithms(const Case& one) override {
    return device_->algorithms(one.problem, one.impl);
  }

  Ceilings measure_ceilings(const std::vector<Dtype>& dtypes) override {
    return device_->measure_ceilings(dtypes,
                                     memory_budget(settings_, device_->free_memory()).single);
  }

  bool measure(std::span<const Case> cases, const RunObserver& observer) override {
    return measure_cases(*device_, cases, settings_, observer, stop_);
  }

  bool measure_paired(const PairedPlan& plan, const PairedObserver& observer) override {
    const auto open = [&](const Side& side) {
      return open_in_workers(side.device, side.settings.device, stop_);
    };
    return opscope::measure_paired(open, plan, observer, stop_);
  }

 private:
  std::shared_ptr<Device> device_;
  RunSettings settings_;
  std::stop_token stop_;
  DeviceClaim claim_;
};

}  // namespace

std::unique_ptr<Session> session_on(std::shared_ptr<Device> device, const RunSettings& settings,
                                    const std::stop_token& stop) {
  return std::make_unique<LocalSession>(std::move(device), settings, stop);
}

}  // namespace opscope
