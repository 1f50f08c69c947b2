#include "engine/app/self_test/evidence.h"

#include <fmt/format.h>

#include <fstream>

#include "engine/app/self_test/deadline.h"
#include "engine/app/self_test/programs.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "engine/codec/json.h"
#include "engine/measure/autotune.h"
#include "engine/measure/odd_shapes.h"
#include "engine/report/results/details.h"
#include "engine/report/results/error_report.h"
#include "engine/supervisor/workers/worker_device.h"

namespace opscope::self_test {
namespace {

namespace fs = std::filesystem;

constexpr std::int64_t most_tensor_bytes = 32 << 10;
constexpr std::streamoff most_log_bytes = 100'000;

std::string account_of(const Failure& failure, const Case& one, const Verdict& verdict) {
  Run run = make_run(failure.device, 0, {one}, failure.settings, "");
  run.set_result(0, {verdict});
  return printable_lines(fmt::format(
      "{}\n{}: {}\n{}To repeat it: {}\n", one.key(), name_of(verdict.status), verdict.reason,
      verdict.errors ? errors_text(*verdict.errors) : "", repeat_command(run, std::array{0UL})));
}

nlohmann::json values_of(const Tensor& tensor) {
  std::vector<double> values(tensor.spec().size());
  for (std::size_t i = 0; i < values.size(); ++i) {
    values[i] = tensor.at(static_cast<std::int64_t>(i));
  }
  return {{"name", tensor.spec().name},
          {"dtype", tensor.spec().dtype},
          {"shape", tensor.spec().dims},
          {"data", values}};
}

/// Launches the case while NVIDIA's libraries keep logs.
void write_tensors(const Failure& failure, const Case& one, const fs::path& folder,
                   const std::stop_token& stop) {
  DeviceOptions options = failure.settings.device;
  options.environment.insert({{"CUDNN_LOGLEVEL_DBG", "3"},
                              {"CUDNN_LOGDEST_DBG", folder / "cudnn.log"},
                              {"CUBLASLT_LOG_LEVEL", "5"},
                              {"CUBLASLT_LOG_FILE", folder / "cublaslt.log"}});
  const std::unique_ptr<Device> device = open_in_workers(failure.device, options, stop);
  const Problem& problem = one.problem;
  const std::unique_ptr<Kernel> kernel =
      device->plan_algorithm(problem, one.impl, one.variant.algorithm);
  const Tensors inputs = make_inputs(problem, default_fill(), failure.settings.seed);
  kernel->load(inputs);
  // A failure is that of the fastest candidate.
  if (!choose_algorithm(*kernel, [] { return Verdict{Status::ok}; }, stop)) {
    throw Stopped();
  }
  const Tensors outputs = launch_poisoned(*kernel, problem).outputs;
  if (problem.bytes() > most_tensor_bytes) {
    return;
  }
  nlohmann::json tensors{{"key", one.key()}, {"algorithm", kernel->algorithm().name}};
  for (const Tensor& input : inputs) {
    tensors["inputs"].push_back(values_of(input));
  }
  for (const Tensor& output : outputs) {
    const std::string suffix = &output == outputs.data() ? "" : '_' + output.spec().name;
    tensors["got" + suffix] = values_of(output);
    auto& wanted = tensors["expected" + suffix];
    for (const Expected& expected :
         expected_at(problem, inputs, {}, output.spec(), every_index(output.spec()), stop)) {
      wanted.push_back(expected.value);
    }
  }
  write_file(folder / "tensors.json", json_text(tensors));
}

void keep_ends_of_logs(const fs::path& folder) {
  for (const fs::directory_entry& entry : fs::directory_iterator(folder)) {
    if (entry.path().extension() == ".log" && entry.file_size() > most_log_bytes) {
      std::string end(most_log_bytes, ' ');
      std::ifstream(entry.path())
          .seekg(-most_log_bytes, std::ios::end)
          .read(end.data(), most_log_bytes);
      write_file(entry.path(), end);
    }
  }
}

}  // namespace

void gather_evidence(const Failure& failure, const fs::path& folder, double seconds,
                     const std::stop_token& stop) {
  fs::create_directories(folder);
  std::string text = account_of(failure, failure.failed, failure.verdict);
  const Deadline deadline(seconds, stop);
  const auto try_to = [&](const char* aim, const std::function<void()>& work) {
    write_file(folder / "failure.txt", text);
    try {
      work();
    } catch (const Stopped&) {
      text += fmt::format("\nThere was no time left to {}.\n", aim);
    } catch (const std::exception& error) {
      text += printable_lines(fmt::format("\nThe attempt to {} ended: {}\n", aim, error.what()));
    }
  };
  Case smallest = failure.failed;
  try_to("find a smaller shape", [&] {
    const auto device = open_in_workers(failure.device, failure.settings.device, deadline.token());
    std::optional<Verdict> last;
    const auto fails = [&](const Problem& problem) {
      Case one = smallest;
      one.problem = problem;
      const Verdict verdict = measure_briefly(*device, one, failure.settings, deadline.token());
      if (is_failure(verdict.status)) {
        smallest = one;
        last = verdict;
      }
      return is_failure(verdict.status);
    };
    shrink(smallest.problem, fails, seconds / 2);
    text +=
        last ? "\nThe smallest shape found that fails too:\n" + account_of(failure, smallest, *last)
             : "\nNo smaller shape was found that fails.\n";
  });
  try_to("keep its tensors", [&] { write_tensors(failure, smallest, folder, deadline.token()); });
  if (failure.device.id != "cpu" && failure.settings.device.plug_ins.files.empty()) {
    try_to("run compute-sanitizer", [&] {
      const std::vector<std::string> run{"run",     "--profile",   "--device", failure.device.id,
                                         "--shape", smallest.key()};
      if (const std::optional<ProgramOutput> output =
              sanitized("memcheck", run, deadline.token())) {
        write_file(folder / "sanitizer.log", join(output->lines, "\n"));
      }
    });
  }
  write_file(folder / "failure.txt", text);
  keep_ends_of_logs(folder);
}

}  // namespace opscope::self_test
