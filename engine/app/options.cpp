#include "engine/app/options.h"

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <csignal>
#include <iostream>
#include <limits>
#include <ranges>

#include "engine/app/completion.h"
#include "engine/base/files.h"
#include "engine/base/names.h"
#include "engine/catalog/quick_version.h"
#include "engine/catalog/studies.h"
#include "engine/import/kernels/kernel_files.h"
#include "engine/model/run.h"
#include "engine/model/set_up/fill.h"
#include "engine/supervisor/machines.h"
#include "engine/supervisor/servers/ssh.h"
#include "kernels/cpu/instruction_set.h"

namespace opscope {
namespace {

using Words = std::vector<std::string>;

/// `kind` stands for the value in the help.
template <class Value = std::string, class Read>
CLI::Option* add_value(CLI::App& app, const std::string& flag, const char* kind,
                       const std::string& help, const Read& read) {
  return app.add_option_function<Value>(flag, read, help)->type_name(kind);
}

/// Calls `read` for each of the option's words.
CLI::Option* add_each(CLI::App& app, const std::string& flag, const char* kind,
                      const std::string& help,
                      const std::function<void(const std::string&)>& read) {
  return add_value<Words>(app, flag, kind, help,
                          [read](const Words& words) { std::ranges::for_each(words, read); });
}

/// Read by `parse_integer`, since CLI11 takes 010 for eight and clips what overflows.
void add_seed(CLI::App& app, const std::string& flag, std::int64_t& seed, std::int64_t low,
              const std::string& help) {
  const auto read = [flag, low, &seed](const Words& words) {
    for (const std::string& word : words) {
      seed = parse_integer(word, flag, low, std::numeric_limits<std::int64_t>::max());
    }
    return true;
  };
  app.add_option(flag, CLI::callback_t(read), help)->type_name("N");
}

void add_seconds(CLI::App& app, const std::string& flag, double& stored, double low, double high,
                 const std::string& help) {
  add_value<double>(app, flag, "SECONDS", help, [=, &stored](double seconds) {
    if (std::isnan(seconds) || seconds < low || seconds > high) {
      throw InputError(
          fmt::format("{} must be from {} to {} seconds, not {}", flag, low, high, seconds));
    }
    stored = seconds;
  });
}

void add_size(CLI::App& app, const std::string& flag, std::int64_t& bytes,
              const std::string& help) {
  std::map<std::string, double> units{{"", 1}, {"b", 1}};
  double factor = 1;
  for (const std::string prefix : {"k", "m", "g", "t", "p", "e"}) {
    factor *= 1024;
    for (const char* ending : {"", "b", "i", "ib"}) {
      units[prefix + ending] = factor;
    }
  }
  // CLI11's own units round a number with a fraction to six digits.
  const auto store = [flag, units, &bytes](const std::string& text) {
    const std::string lower = to_lower(text);
    char* rest = nullptr;
    const double number = std::strtod(lower.c_str(), &rest);
    const auto unit = units.find(std::string(trim(rest)));
    const double size = rest == lower.c_str() || unit == units.end() ? -1 : number * unit->second;
    if (!std::isfinite(size) || size < 0 || size > 0x1p60) {
      throw InputError(fmt::format("{} must be a size such as 512MiB or 1.5GiB, up to 1EiB, not {}",
                                   flag, in_quotes(text)));
    }
    bytes = static_cast<std::int64_t>(std::ceil(size));
  };
  add_value(app, flag, "SIZE", help, store);
}

void add_series(CLI::App& app, const std::string& flag, std::vector<std::int64_t>& sizes,
                const std::string& help) {
  add_each(app, flag, "LIST", help, [flag, &sizes](const std::string& text) {
    std::ranges::copy(parse_series(text, flag, 1, max_dimension), std::back_inserter(sizes));
  });
}

void add_list(CLI::App& app, const std::string& flag, Words& words, const std::string& help) {
  app.add_option(flag, words, help)->delimiter(',')->type_name("LIST");
}

void add_model_options(CLI::App& app, ModelChoices& model) {
  add_series(app, "--prompt", model.prompts,
             fmt::format("A model's prompt, in tokens (default {})", default_prompt));
  add_series(app, "--context", model.contexts,
             fmt::format("The tokens before a model's decode step (default {})", default_context));
  add_list(app, "--phase", model.phases, "Of a model, only prefill or only decode");
  add_list(app, "--weights", model.weights, "The linears' weights, such as bf16,q8_0,q4_k");
  add_series(app, "--tensor-parallel", model.gpus,
             "Time one GPU's share of a model that this many share");
}

void add_kernel_options(CLI::App& app, RunOptions& options) {
  PlugIns& plug_ins = options.settings.device.plug_ins;
  add_each(app, "--kernel", "FILE",
           "A kernel of your own: a .py, .c, .cpp, .cu or .so file; repeatable",
           [&plug_ins](const std::string& file) { plug_ins.add(read_plug_in(with_home(file))); })
      ->allow_extra_args(false);
  add_each(app, "--define", "FILE",
           "An op of your own: a .py file with its reference, or a KernelBench problem; repeatable",
           [&plug_ins](const std::string& file) {
             plug_ins.add_definition(read_definition(with_home(file)));
           })
      ->allow_extra_args(false);
  add_each(app, "--tune", "NAME=VALUES",
           "A parameter of your kernel to search over: BLOCK=16:128:x2; repeatable",
           [&plug_ins](const std::string& text) { parse_tuning(text, plug_ins.tuning); })
      ->allow_extra_args(false);
  add_value(app, "--python", "PROGRAM",
            "The interpreter for definitions, Python kernels and torch (default: python3)",
            [&](const std::string& program) {
              plug_ins.python = lasting_program(program, options.host);
            });
  app.add_option("--kernel-flags", plug_ins.flags, "More flags for a kernel's compiler")
      ->type_name("FLAGS");
}

}  // namespace

void add_variant_options(CLI::App& app, Choices& choices) {
  add_list(app, "--dtype", choices.dtypes, "Input types, such as f32,s8");
  add_list(app, "--out-dtype", choices.out_dtypes, "For s8 conv_fwd: s32, or s8 to requantize");
  add_list(app, "--layout", choices.layouts,
           "Layouts: nchw, nhwc, or native for the one that the library likes best");
  add_list(app, "--impl", choices.impls,
           "Implementations, such as onednn, or simd for opscope's own kernels");
}

void add_selection_options(CLI::App& app, RunOptions& options) {
  Selection& selection = options.selection;
  add_each(app, "--preset", "LIST", "Presets; see `opscope presets`",
           [&selection](const std::string& name) { selection.presets.push_back({name}); })
      ->delimiter(',');
  app.add_option(
      "--shape", selection.shapes,
      "A key, which may have ranges, a benchdnn descriptor or a line of a log; repeatable");
  app.add_option("--shapes", options.shape_files,
                 "An ONNX model, a Hugging Face config, a GGUF file, a PyTorch trace, a CSV table, "
                 "a log or a "
                 "preset file; - is standard input")
      ->type_name("FILE");
  add_each(app, "--dim", "NAME=SIZE", "A size for a model's dynamic dimension; repeatable",
           [&options](const std::string& text) { parse_dimension(text, options.dimensions); });
  add_each(
      app, "--sweep", "NAME=VALUES",
      "Run over a field, threads or fill: c=16:512:16, n=1:256:x2; repeatable",
      [&selection](const std::string& text) { selection.sweeps.push_back(parse_sweep(text)); });
  app.add_flag("--best", selection.tries_every_configuration,
               "Try every dtype, layout and implementation, and rank them");
  app.add_flag_callback(
      "--fills", [&selection] { selection.sweeps.push_back(fill_sweep()); },
      "Try input data from zeros to normal");
  app.add_flag("--neighbours,--neighbors", selection.tries_neighbours,
               "Also try each case with padded channels, and in other layouts and dtypes");
  const auto make_quick = [&options] {
    options.selection.is_quick = true;
    options.settings.max_time_s = quick_time_s;  // --max-time is read later, and so overrides it.
  };
  app.add_flag_callback("--quick", make_quick,
                        "A first look at long presets, with small batches and brief sampling");
  app.add_flag("--training", selection.training,
               "Add each op's gradients, and give the time of a training step");
  app.add_flag("--quantize", selection.quantizes,
               "Count quantizing in a network's s8 total, and not beside it");
  add_list(app, "--op", selection.choices.ops, "Ops, such as conv_fwd,conv_bwd_data");
  add_variant_options(app, selection.choices);
  add_list(app, "--tag", selection.choices.tags,
           "Of a preset with tagged layers, only these, such as short");
  add_series(app, "--batch", selection.batches,
             "Batch sizes or ranges, in place of each shape's own");
  add_model_options(app, selection.model);
  app.add_option("--filter", selection.filter, "Keep the cases whose name or key matches")
      ->type_name("REGEX");
}

void parse_variable(std::string_view text, std::map<std::string, std::string>& environment) {
  const auto is_allowed = [](unsigned char letter) {
    return std::isalnum(letter) != 0 || letter == '_';
  };
  // What follows the name may be a secret, so it is not repeated, even after another mark than =.
  const std::string name(text.substr(0, text.find_first_of("=:;, \t")));
  const bool is_name = !name.empty() && std::ranges::all_of(name, is_allowed);
  if (!is_name || !text.substr(name.size()).starts_with('=')) {
    throw InputError("an environment variable must be given as NAME=VALUE, and " + in_quotes(name) +
                     (is_name ? " has no = after it" : " is no name"));
  }
  environment[name] = text.substr(name.size() + 1);
}

void add_worker_options(CLI::App& app, RunOptions& options) {
  DeviceOptions& device = options.settings.device;
  add_value(app, "--isa", "NAME", "Hold the CPU to sse4, avx2 or avx512",
            [&](const std::string& name) {
              device.isa = find_named(cpu::instruction_sets, name, "instruction set");
            });
  add_value(app, "--onednn", "DIR", "Measure with the oneDNN in this folder",
            [&](const std::string& folder) { device.onednn = lasting_path(folder, options.host); });
  add_each(app, "--env", "NAME=VALUE",
           "Set a variable for the processes that run kernels; repeatable",
           [&device](const std::string& text) { parse_variable(text, device.environment); })
      ->allow_extra_args(false);
  add_seconds(app, "--timeout", device.timeout_s, min_timeout_s, max_timeout_s,
              "The longest for one launch or planning step (default: by the case's size)");
  add_kernel_options(app, options);
}

void add_server_options(CLI::App& app, RunOptions& options) {
  const auto set_host = [&options](const std::string& name) {
    require_host_name(name);
    options.host = name;
  };
  CLI::Option* const host =
      add_value(app, "--host", "[USER@]NAME", "Measure on this server, over ssh", set_host)
          ->trigger_on_parse();  // Other options depend on it.
  app.add_flag("--deploy", options.deploys,
               "Copy opscope into your cache there if it lacks this version")
      ->needs(host);
}

void add_device_option(CLI::App& app, RunOptions& options) {
  app.add_option("--device", options.device, "cpu or cuda:N (default: the first GPU, else cpu)");
  add_worker_options(app, options);
}

void add_settings_options(CLI::App& app, RunOptions& options) {
  RunSettings& settings = options.settings;
  const auto set_threads = [&options](const std::string& text) {
    const std::vector<std::int64_t> counts = parse_series(text, "--threads", 1, max_threads);
    if (counts.size() == 1) {
      options.settings.device.threads = static_cast<int>(counts.front());
    } else {
      options.selection.sweeps.push_back(parse_sweep("threads=" + text));
    }
  };
  add_value(app, "--threads", "LIST", "CPU threads (default: one per core); several are a sweep",
            set_threads);
  add_seconds(app, "--max-time", settings.max_time_s, min_max_time_s, max_max_time_s,
              "Sampling time per case (default 1)");
  app.add_flag(
      "--explore", options.explores,
      "Time every algorithm that the library has for each case, or every combination of --tune");
  app.add_option("--label", options.label, "A name for the run in the history");
  add_value(app, "--fill", "TEXT", "Input data: " + join(names_of(all_fills(), &Fill::name)),
            [&](const std::string& name) { settings.fill = find_fill(name).name; });
  add_value(app, "--cache", "MODE",
            "hot (the default), or cold to empty the caches before each launch",
            [&](const std::string& name) {
              settings.cache = find_named(cache_modes, name, "cache mode");
            });
  add_seed_options(app, settings);
  add_baseline_option(app, settings);
  add_size(app, "--workspace-limit", settings.device.workspace_limit,
           "The most scratch memory for an algorithm, such as 0 or 256MiB (default 1GiB, or a "
           "quarter of a GPU's memory up to 16GiB)");
  add_size(app, "--memory-budget", settings.memory_budget,
           "The most host memory for the run; a case that needs more is skipped");
}

void add_run_options(CLI::App& app, RunOptions& options) {
  app.add_flag("--end-to-end", options.selection.times_whole_models,
               "Also time each whole model in ONNX Runtime or in transformers");
  add_value(app, "--commit", "TEXT",
            "The commit of the code that is measured (default: that of the kernel's folder)",
            [&options](const std::string& text) { options.commit = text; });
}

void add_seed_options(CLI::App& app, RunSettings& settings) {
  add_seed(app, "--seed", settings.seed, 0, "Seed of the input data (default 1)");
  add_seed(app, "--check-seed", settings.check_seed, 1,
           "A result's check_seed, to repeat its check (default: a fresh one)");
}

void add_baseline_option(CLI::App& app, RunSettings& settings) {
  add_value(app, "--baseline-impl", "NAME", "Set every other implementation against this one",
            [&](const std::string& name) { settings.baseline_impl = to_lower(name); });
}

void add_history_option(CLI::App& app, RunOptions& options) {
  app.add_option("--db", options.history, "The history (default: in the XDG data folder)")
      ->type_name("FILE");
}

std::optional<int> parse_arguments(CLI::App& app, int argc, const char* const* argv) {
  app.set_version_flag("--version", fmt::format("{} {}", app.get_name(), opscope_version()));
  if (argc > 1 && std::string_view(argv[1]) == "--complete") {  // For resources/completion.
    for (const std::string& word : completions(app, {argv + 2, argv + argc})) {
      std::cout << word << '\n';
    }
    return exit_ok;
  }
  // CLI11 wants them in reverse, and would take the next word as the value of `--name=`.
  Words words;
  for (const std::string_view word : std::span(argv, argc).subspan(1) | std::views::reverse) {
    const bool has_empty_value = word.starts_with("--") && word.ends_with('=') &&
                                 word.find_first_of("= ") == word.size() - 1;
    if (has_empty_value) {
      words.emplace_back();
    }
    words.emplace_back(word.substr(0, word.size() - (has_empty_value ? 1 : 0)));
  }
  try {
    app.parse(std::move(words));
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? exit_ok : exit_bad_input;
  }
  return std::nullopt;
}

int report_errors(std::string_view name, const std::function<int()>& program) {
  std::signal(SIGXFSZ, SIG_IGN);  // A file-size limit is then an error that can be reported.
  try {
    return program();
  } catch (const Stopped&) {
    return exit_stopped;
  } catch (const std::exception& error) {
    std::cerr << name << ": " << printable(error.what()) << '\n';
    return dynamic_cast<const InputError*>(&error) ? exit_bad_input : exit_failed;
  }
}

}  // namespace opscope
