#pragma once

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

#include "engine/backends/device.h"
#include "engine/model/operator.h"

namespace opscope::test {

inline Tensor reference_output(const Problem& problem, const Tensors& inputs) {
  Tensor output(problem.first_output());
  std::vector<std::int64_t> indices(output.spec().size());
  std::iota(indices.begin(), indices.end(), 0);
  const std::vector<Expected> expected = problem.op->expected(problem, inputs, {}, indices, 0);
  for (const std::int64_t i : indices) {
    output.set(i, expected[i].value);
  }
  return output;
}

/// A device that answers with the reference and reports scripted times, to test the measuring
/// method without a clock.
class ScriptedDevice : public Device {
 public:
  struct Launch {
    const Problem& problem;
    std::size_t candidate;
  };

  std::function<double(const Launch&)> launch_us = [](const Launch&) { return 1000.0; };
  std::function<bool(const Launch&)> is_faulty = [](const Launch&) { return false; };
  std::function<double()> probe_us = [] { return 50.0; };
  /// How long the next batch of launches waits for a CPU.
  std::function<double()> wait_us = [] { return 0.0; };
  int usual_threads = 1;
  std::size_t candidates = 1;
  std::vector<std::size_t> reserves;  ///< The number of candidates in each later tier.
  std::int64_t kernel_bytes = 0;

  std::map<std::size_t, std::int64_t> launches;  ///< By candidate.
  int loads = 0;
  int resident = 0;
  int most_resident = 0;
  double first_input = 0;  ///< Of the last load.

  const DeviceInfo& info() const override { return info_; }
  int threads() const override { return threads_ > 0 ? threads_ : usual_threads; }
  void use_threads(int count) override { threads_ = count; }
  std::int64_t free_memory() const override { return 0; }
  std::optional<double> pace_probe_us() override { return probe_us(); }
  std::optional<double> take_wait_us() override { return std::exchange(waited_us_, 0); }
  double evict_caches() override { return 1000; }
  std::unique_ptr<Kernel> plan(const Problem& problem, std::string_view /*impl*/) override {
    return std::make_unique<ScriptedKernel>(*this, problem);
  }

 private:
  class ScriptedKernel : public Kernel {
   public:
    ScriptedKernel(ScriptedDevice& device, Problem problem)
        : device_(device), problem_(std::move(problem)) {}
    ~ScriptedKernel() override { device_.resident -= answer_ ? 1 : 0; }

    Footprint footprint() const override { return {device_.kernel_bytes}; }
    void load(const Tensors& inputs) override {
      device_.resident += answer_ ? 0 : 1;
      device_.most_resident = std::max(device_.most_resident, device_.resident);
      device_.first_input = inputs[0].at(0);
      ++device_.loads;
      answer_ = reference_output(problem_, inputs);
    }
    std::size_t candidates() const override { return device_.candidates + reserves_; }
    bool add_reserves() override {
      if (tiers_added_ == device_.reserves.size()) {
        return false;
      }
      reserves_ += device_.reserves[tiers_added_++];
      return true;
    }
    void select(std::size_t candidate) override { candidate_ = candidate; }
    Algorithm algorithm() const override { return {"candidate " + std::to_string(candidate_)}; }
    void poison_output(std::size_t /*number*/, std::uint8_t /*byte*/) override {}
    double time_launches(std::int64_t count) override {
      device_.launches[candidate_] += count;
      device_.waited_us_ = device_.wait_us();
      return static_cast<double>(count) * device_.launch_us({problem_, candidate_}) +
             device_.waited_us_;
    }
    Tensor read_output(std::size_t /*number*/) override {
      return device_.is_faulty({problem_, candidate_}) ? Tensor(problem_.first_output())
                                                       : answer_->clone();
    }

   private:
    ScriptedDevice& device_;
    Problem problem_;
    std::size_t candidate_ = 0;
    std::size_t tiers_added_ = 0;
    std::size_t reserves_ = 0;
    std::optional<Tensor> answer_;
  };

  int threads_ = 0;
  double waited_us_ = 0;
  DeviceInfo info_{.id = "cpu", .name = "Scripted", .nominal_flops = 1e9};
};

}  // namespace opscope::test
