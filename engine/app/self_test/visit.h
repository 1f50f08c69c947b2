#pragma once

#include "engine/app/options.h"
#include "engine/app/self_test/self_test.h"
#include "engine/backends/device.h"
#include "engine/model/run.h"

namespace opscope::self_test {

/// A case that was wrong or had an error, with all that it takes to run it again.
struct Failure {
  Case failed;
  Verdict verdict;
  DeviceInfo device;
  RunSettings settings;
};

/// One of our kernels on a speed target's case, and the library's case that PyTorch can repeat.
struct Contest {
  std::string target;
  double our_us = 0;
  Problem peer;
  double peer_us = 0;  ///< 0 if no library has timed it.
};

/// What lasts from one step to the next.
struct Visit {
  DeviceInfo device;
  std::string python;
  std::filesystem::path folder;  ///< It becomes the archive.
  std::vector<Failure> failures;
  std::vector<Contest> contests;

  std::filesystem::path history() const { return folder / "self-test.db"; }
};

/// What a step works with. Its functions throw Stopped once the time is up.
class Trial {
 public:
  enum class Algorithms : std::uint8_t {
    chosen,  ///< As in an ordinary run.
    each,    ///< Every candidate of our own kernels is a case.
    each_tuned,
  };

  Trial(Visit& visit, StepReport& report, std::stop_token stop)
      : visit_(visit), report_(report), stop_(std::move(stop)) {}

  Visit& visit() const { return visit_; }
  const std::stop_token& stop() const { return stop_; }
  bool is_rehearsal() const { return visit_.device.id == "cpu"; }
  template <class T>
  T either(T on_a_gpu, T on_the_cpu) const {
    return is_rehearsal() ? std::move(on_the_cpu) : std::move(on_a_gpu);
  }
  /// The implementation that has our own kernels.
  std::string own() const { return either("cuda", "simd"); }
  /// The 16-bit type that models use here; on the CPU, f32.
  std::string model_dtype() const;

  /// As `opscope run` would read them, for this device and this history.
  RunOptions parsed(const std::string& options) const;
  /// Measures and stores a run, and judges nothing. One that was cut short is returned as well.
  Run measure(const std::string& options, Algorithms algorithms = Algorithms::chosen);
  /// The same, but any case that is wrong, has an error or had to give up one of our candidates
  /// fails the step.
  Run check(const std::string& options, Algorithms algorithms = Algorithms::chosen);
  void judge(const Run& run, const DeviceInfo& info);
  void fail(Failure failure);
  void count_as_passed() { ++passed_; }

  /// The step gets the worst of its verdicts, with the first finding that came with that.
  void conclude(StepVerdict verdict, const std::string& finding);
  /// `passed` if it `holds` or this is a rehearsal, and otherwise `missed`.
  void expect(bool holds, const std::string& finding);
  void note(const std::string& line);
  /// Gives the step its verdict, if it has none yet.
  void end();

  /// The step's workers, without plug-ins. They keep the options of the first call.
  Device& device(const DeviceOptions& options = RunOptions().settings.device);

 private:
  std::vector<Case> expanded(const std::vector<Case>& cases, Algorithms algorithms);
  /// One of our candidates that failed, although the case has passed with another.
  std::optional<Failure> lost_candidate(Case one, const Result& result);

  Visit& visit_;
  StepReport& report_;
  std::stop_token stop_;
  std::shared_ptr<Device> device_;
  std::size_t passed_ = 0;  ///< Cases.
  std::size_t failed_ = 0;
};

}  // namespace opscope::self_test
