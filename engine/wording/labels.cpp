#include "engine/wording/labels.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bitset>
#include <ctime>
#include <filesystem>
#include <map>
#include <numeric>

#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/model/operator.h"
#include "engine/model/result.h"
#include "engine/model/set_up/overrides.h"
#include "engine/ops/table.h"

namespace opscope {

namespace {

std::array<std::string, 5> aspects_of(const Case& one) {
  return {one.problem.op->name, one.problem.dtype_label(), std::string(name_of(one.problem.layout)),
          one.impl, one.variant.label()};
}

void append_word(std::string& label, std::string_view word) {
  label.append(label.empty() || word.empty() ? "" : " ").append(word);
}

/// With `keeps_choices`, the dtype, layout and implementation need only differ somewhere.
std::vector<std::string> telling_words(std::span<const Case> cases, bool keeps_choices) {
  struct Differences {
    const Case* first;
    std::bitset<5> aspects;
  };
  const auto differences = [](const Case& one, const Case& other) {
    const auto ours = aspects_of(one);
    const auto theirs = aspects_of(other);
    std::bitset<5> differ;
    for (std::size_t aspect = 0; aspect < ours.size(); ++aspect) {
      differ[aspect] = ours[aspect] != theirs[aspect];
    }
    return differ;
  };
  constexpr std::bitset<5> choices(0b01110);
  std::map<std::string_view, Differences> by_name;
  std::bitset<5> anywhere;
  for (const Case& one : cases) {
    Differences& own = by_name.try_emplace(one.name, Differences{&one}).first->second;
    own.aspects |= differences(one, *own.first);
    anywhere |= keeps_choices ? differences(one, cases.front()) & choices : 0;
  }
  return names_of(cases, [&](const Case& one) {
    const std::bitset<5> told = by_name.at(one.name).aspects | anywhere;
    std::string words;
    for (std::size_t aspect = 0; const std::string& word : aspects_of(one)) {
      append_word(words, told[aspect++] ? word : "");
    }
    return plain_words(words);
  });
}

MetricInfo metric_info(const std::string& name) {
  for (const Operator* op : all_operators()) {
    for (const MetricInfo& info : op->metric_infos()) {
      if (info.name == name) {
        return info;
      }
    }
  }
  return name == energy_metric ? MetricInfo{name, "Energy a launch", " J"}
                               : MetricInfo{name, name, ""};
}

}  // namespace

std::string case_label(const Case& one) {
  std::string label;
  for (const std::string& aspect : aspects_of(one)) {
    append_word(label, aspect);
  }
  return label;
}

VariantLabels variant_labels(std::span<const Case> cases, std::span<const std::size_t> positions) {
  std::vector<std::array<std::string, 5>> aspects(positions.size());
  std::ranges::transform(positions, aspects.begin(),
                         [&](std::size_t i) { return aspects_of(cases[i]); });
  VariantLabels labels{std::vector<std::string>(positions.size())};
  // Names like "max 1x3x64x64" have said the op already.
  const bool names_tell_op = std::ranges::all_of(positions, [&](std::size_t position) {
    const std::string_view op = cases[position].problem.op->name;
    return cases[position].name.starts_with(std::string(op.substr(0, op.find('_'))) + ' ') &&
           cases[position].problem.op->is_light;
  });
  for (std::size_t aspect = names_tell_op ? 1 : 0; !aspects.empty() && aspect < aspects[0].size();
       ++aspect) {
    const std::string& first = aspects.front()[aspect];
    if (std::ranges::all_of(aspects, [&](const auto& own) { return own[aspect] == first; })) {
      append_word(labels.common, first);
      continue;
    }
    for (std::size_t i = 0; i < positions.size(); ++i) {
      append_word(labels.each[i], aspects[i][aspect]);
    }
  }
  return labels;
}

VariantLabels variant_labels(std::span<const Case> cases) {
  std::vector<std::size_t> positions(cases.size());
  std::iota(positions.begin(), positions.end(), 0);
  return variant_labels(cases, positions);
}

std::vector<std::string> short_variants(std::span<const Case> cases) {
  return telling_words(cases, true);
}

std::vector<std::string> distinct_names(std::span<const Case> cases) {
  std::vector<std::string> names = telling_words(cases, false);
  for (std::size_t i = 0; i < cases.size(); ++i) {
    names[i] = trim(cases[i].name + ' ' + names[i]);
  }
  return names;
}

std::string VariantLabels::plain_common() const {
  std::vector<std::string> words = split(common, ' ');
  std::erase(words, name_of(Layout::native));
  return plain_words(join(words, " "));
}

std::string plain_words(std::string_view label) {
  static const std::map<std::string, std::string> plain{{"native", "library's layout"},
                                                        {"float", "as the dtype"},
                                                        {"simd", "opscope's kernel"},
                                                        {"simd-q8", "opscope's 8-bit kernel"},
                                                        {"cuda", "opscope's CUDA kernel"}};
  std::string text;
  for (const std::string& word : split(label, ' ')) {
    append_word(text, plain.contains(word) ? plain.at(word) : word);
  }
  return text;
}

std::string output_sizes(const Problem& problem) {
  const auto sizes = [](const TensorSpec& spec) {
    return spec.dims.empty() ? "1" : fmt::to_string(fmt::join(spec.dims, "×"));
  };
  return join(names_of(problem.outputs(), sizes), " and ");
}

double gflops(const Problem& problem, double us) {
  return problem.flops() / us / 1e3;
}

double gbytes_per_second(const Problem& problem, double us) {
  return static_cast<double>(problem.bytes()) / us / 1e3;
}

std::string fact_title(const std::string& name) {
  static const std::map<std::string, std::string> titles{
      {"compute_capability", "Compute capability"},
      {"cpu", "CPU"},
      {"cublaslt", "cuBLASLt"},
      {"cuda_driver", "The driver's CUDA"},
      {"cuda_runtime", "CUDA runtime"},
      {"cudnn", "cuDNN"},
      {"driver", "Driver"},
      {"gpu", "GPU"},
      {"host", "Host"},
      {"isa", "oneDNN's instruction set"},
      {"logical_cpus", "Logical CPUs"},
      {"max_clock_mhz", "Top clock in MHz"},
      {"max_memory_clock_mhz", "Top memory clock in MHz"},
      {"mig_instance", "MIG instance"},
      {"multiprocessors", "Multiprocessors"},
      {"nvrtc", "NVRTC"},
      {"onednn", "oneDNN"},
      {"os", "System"},
      {"pace_probe", "Test loop that tracks the machine's speed"},
      {"simd", "Instruction set of opscope's kernels"}};
  const std::string plug_in = name.substr(name.find(':') + 1);
  if (name == kernel_fact(plug_in) || name == definition_fact(plug_in) ||
      name == runtime_fact(plug_in)) {
    return (name == runtime_fact(plug_in) ? "Runtime of " : "Hash of ") + plug_in;
  }
  return titles.contains(name) ? titles.at(name) : name;
}

std::string format_interval(const Timing& timing) {
  const TimeUnit unit = time_unit_for(timing.median_us);
  return fmt::format("{} – {} {}", format_number(timing.low_us / unit.us),
                     format_number(timing.high_us / unit.us), unit.name);
}

double noise(const Timing& timing) {
  return (timing.high_us - timing.low_us) / 2 / timing.median_us;
}

std::string run_title(const RunInfo& info) {
  return fmt::format("Run {}{}", info.id, info.label.empty() ? "" : " “" + info.label + "”");
}

std::string what_was_run(const RunInfo& info) {
  std::vector<std::string> kernels;
  for (const PlugIn* file : info.settings.device.plug_ins.user_files()) {
    kernels.push_back(std::filesystem::path(file->path).filename());
  }
  if (kernels.empty()) {
    return info.presets.empty() ? "typed shapes" : join(info.presets);
  }
  return join(kernels) + (info.presets.empty() ? "" : " on " + join(info.presets));
}

std::string state_label(const RunInfo& info) {
  std::string label(name_of(info.state));
  if (info.shards.size() == 1) {
    label += fmt::format(", shard {} of {}", info.shards.front().number, info.shard_count);
  } else if (!info.shards.empty()) {
    label += fmt::format(", {} of {} shards", info.shards.size(), info.shard_count);
  }
  if (info.pairing) {
    label += info.pairing->side == "a" ? ", side A" : ", side B";
  }
  return label;
}

std::string device_label(const RunInfo& info) {
  const int threads = info.settings.device.threads;
  return info.device_name + (info.host.empty() ? "" : " of " + info.host) +
         (threads > 0 ? ", " + counted(threads, "thread") : "");
}

std::string local_time(const std::string& utc) {
  std::tm parts{};
  if (!strptime(utc.c_str(), "%Y-%m-%dT%H:%M:%SZ", &parts)) {
    return utc;
  }
  return fmt::format("{:%Y-%m-%d %H:%M}", fmt::localtime(timegm(&parts)));
}

std::string status_counts(const Run& run) {
  std::map<Status, int> counts;
  int disturbed = 0;
  for (const std::optional<Result>& result : run.results) {
    if (result) {
      ++counts[result->verdict.status];
      disturbed += result->disturbed ? 1 : 0;
    }
  }
  std::vector<std::string> parts = names_of(counts, [](const auto& count) {
    return fmt::format("{} {}", count.second, name_of(count.first));
  });
  if (const std::int64_t left = run.info.cases - run.info.results; left > 0) {
    parts.push_back(
        fmt::format("{} {}", left, run.info.state == RunState::running ? "to go" : "not measured"));
  }
  return join(parts) + (disturbed > 0 ? fmt::format("; {} disturbed", disturbed) : "");
}

std::string run_summary(const Run& run) {
  const DeviceOptions& options = run.info.settings.device;
  std::string set_up = options.isa.empty() ? "" : ", held to " + options.isa;
  if (!options.onednn.empty() && run.info.machine.contains("onednn")) {
    set_up += ", oneDNN " + run.info.machine.at("onednn");
  }
  const Variables overrides = overridden_variables();
  for (const auto& [name, value] : options.environment) {
    const bool is_overridden = overrides.contains(name) && overrides.at(name) != value;
    set_up +=
        printable(fmt::format(", {}={}{}", name, value, is_overridden ? " (overridden)" : ""));
  }
  const std::string common = variant_labels(run.cases).plain_common();
  return fmt::format("{}, {}{}{}: {}, {}", local_time(run.info.started_at),
                     common.empty() ? "" : common + " on ", device_label(run.info), set_up,
                     state_label(run.info), status_counts(run));
}

std::string metric_title(const std::string& name) {
  return metric_info(name).title;
}

std::string format_metric(const std::string& name, double value) {
  const std::string unit = metric_info(name).unit;
  return format_number(unit == "%" ? 100 * value : value) + unit;
}

std::string with_meaning(const std::string& name) {
  static const std::map<std::string, const char*> meanings{
      {"native", "the layout that the library likes best"},
      {"nchw", "channels first"},
      {"nhwc", "channels last"},
      {"onednn", "the oneDNN library"},
      {"onednn-unfused", "oneDNN, with bias and ReLU as separate ops"},
      {"simd", "opscope's own kernels"},
      {"simd-q8", "opscope's own kernels, with inputs rounded to 8 bits"},
      {"cudnn", "the cuDNN library"},
      {"cudnn-unfused", "cuDNN, with bias and ReLU as separate ops"},
      {"cublas", "the cuBLASLt library"},
      {"cuda", "opscope's own GPU kernels"},
      {"torch", "PyTorch"},
      {"reference", "your definition's own code"},
      {"compiled", "the same through torch.compile"},
      {"f32", "32-bit floats"},
      {"tf32", "32-bit floats, multiplied with 11 bits"},
      {"f16", "16-bit floats"},
      {"bf16", "16-bit floats with the range of f32"},
      {"f8", "8-bit floats"},
      {"s8", "8-bit integers (INT8)"},
      {"u8", "unsigned 8-bit integers"},
      {"s16", "16-bit integers"},
      {"s32", "32-bit integers"},
      {"q8_0", "8 bits, in ggml's blocks"},
      {"q4_0", "4 bits, in ggml's blocks"},
      {"q6_k", "6 bits, in ggml's blocks of 256"},
      {"q4_k", "4 bits, in ggml's blocks of 256"},
      {"mxfp4", "4-bit floats, as in gpt-oss"},
      {"prefill", "reading the prompt"},
      {"decode", "making one more token"}};
  if (name == "float") {
    return "The same as the dtype";
  }
  return meanings.contains(name) ? name + ": " + meanings.at(name) : name;
}

}  // namespace opscope
