// Reported times beside a bare oneDNN loop. The two take turns in one process: after each of the
// runner's rounds, the bare loop makes as many launches.

#include <fmt/format.h>

#include <dnnl.hpp>
#include <random>

#include "engine/app/options.h"
#include "engine/backends/cpu/thread_team.h"
#include "engine/base/stopwatch.h"
#include "engine/base/units.h"
#include "engine/ops/convolution/conv_fields.h"
#include "engine/statistics/statistics.h"
#include "engine/supervisor/workers/worker_device.h"
#include "tests/support/in_process.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

/// A forward f32 convolution as oneDNN's own examples run one. It shares no code with the back end.
class BareConvolution {
 public:
  explicit BareConvolution(const ConvShape& shape) {
    const auto any = [](const dnnl::memory::dims& dims) {
      return dnnl::memory::desc(dims, dnnl::memory::data_type::f32, dnnl::memory::format_tag::any);
    };
    const auto describe =
        [&](const auto&... operation) -> dnnl::convolution_forward::primitive_desc {
#if DNNL_VERSION_MAJOR == 2
      return {dnnl::convolution_forward::desc(operation...), engine_};
#else
      return {engine_, operation...};
#endif
    };
    const auto chosen =
        describe(dnnl::prop_kind::forward_inference, dnnl::algorithm::convolution_direct,
                 any(input_dims(shape)), any(filter_dims(shape)), any(output_dims(shape)),
                 per_axis(shape, &ConvAxis::stride), per_axis(shape, &ConvAxis::pad_begin),
                 per_axis(shape, &ConvAxis::pad_end));
    primitive_ = dnnl::convolution_forward(chosen);
    arguments_ = {{DNNL_ARG_SRC, random_memory(chosen.src_desc())},
                  {DNNL_ARG_WEIGHTS, random_memory(chosen.weights_desc())},
                  {DNNL_ARG_DST, random_memory(chosen.dst_desc())}};
  }

  /// The median time per launch of `samples` loops of `launches`, after one to warm up.
  double median_us(std::int64_t samples, std::int64_t launches) {
    std::vector<float> times;
    for (std::int64_t sample = 0; sample <= samples; ++sample) {
      const Stopwatch watch;
      for (std::int64_t i = 0; i < launches; ++i) {
        primitive_.execute(stream_, arguments_);
      }
      stream_.wait();
      times.push_back(static_cast<float>(watch.microseconds() / static_cast<double>(launches)));
    }
    return median({times.begin() + 1, times.end()});
  }

 private:
  dnnl::memory random_memory(const dnnl::memory::desc& desc) {
    const dnnl::memory memory(desc, engine_);
    std::generate_n(static_cast<float*>(memory.get_data_handle()), desc.get_size() / sizeof(float),
                    [this] { return std::uniform_real_distribution<float>(-1, 1)(random_); });
    return memory;
  }

  std::minstd_rand random_;
  dnnl::engine engine_{dnnl::engine::kind::cpu, 0};
  dnnl::stream stream_{engine_};
  dnnl::primitive primitive_;
  std::unordered_map<int, dnnl::memory> arguments_;
};

void compare() {
  constexpr int repeats = 16;
  const DeviceInfo cpu = find_device("cpu");
  const std::unique_ptr<Device> device = open_in_workers(cpu, {}, {});
  const Selection selection{.presets = {{"quick"}},
                            .shapes = {"mb1ic32ih14oc32kh3", "mb1ic64ih28oc64kh3"}};
  std::vector<double> ratios;
  fmt::print("{:26} {:>9} {:>9} {:>7}\n", "Layer", "Reported", "Bare", "Ratio");
  for (const Case& one : select_cases(selection, cpu)) {
    std::vector<float> reported;
    std::vector<float> bare;
    std::vector<float> paired;
    for (int i = 0; i < repeats; ++i) {
      BareConvolution peer(to_conv_shape(one.problem.shape));  // Both sides get fresh memory.
      const auto take_turn = [&](std::size_t, const Result& result) {
        const Round& round = result.rounds.back();
        const ThreadTeam team(result.threads);  // As in the worker.
        reported.push_back(static_cast<float>(median(round.times_us)));
        bare.push_back(
            static_cast<float>(peer.median_us(std::ssize(round.times_us), round.launches)));
        paired.push_back(reported.back() / bare.back());
      };
      measure(*device, {one}, {.max_time_s = 0.2}, {take_turn});
    }
    ratios.push_back(median(paired));
    fmt::print("{:26} {:>9} {:>9} {:7.3f}\n", one.name, format_time(median(reported)),
               format_time(median(bare)), ratios.back());
  }
  fmt::print(
      "Median of {} paired rounds each: geomean {:.3f}, from {:.3f} to {:.3f}. Target: within "
      "2%.\n",
      repeats * rounds_per_case, geometric_mean(ratios), std::ranges::min(ratios),
      std::ranges::max(ratios));
}

}  // namespace
}  // namespace opscope::test

int main() {
  return opscope::report_errors("bench_bare_loop", [] {
    opscope::test::compare();
    return 0;
  });
}
