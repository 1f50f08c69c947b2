#include "engine/supervisor/workers/kernel_build.h"

#include <fmt/format.h>
#include <omp.h>
#include <re2/re2.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wordexp.h>

#include <atomic>
#include <future>
#include <set>

#include "engine/backends/nvidia/installation.h"
#include "engine/base/files.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/import/kernels/kernel_companions.h"
#include "engine/import/kernels/kernel_files.h"
#include "engine/supervisor/process/program_output.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;
using Words = std::vector<std::string>;

/// As a shell splits them, but no command is run.
Words words_of(const std::string& text, std::string_view what) {
  wordexp_t expanded{};
  if (wordexp(text.c_str(), &expanded, WRDE_NOCMD) != 0) {
    throw InputError(
        fmt::format("{} {} has an open quote, a command or an unquoted one of |&;<>(){{}}", what,
                    in_quotes(text)));
  }
  const std::unique_ptr<wordexp_t, void (*)(wordexp_t*)> owner(&expanded, wordfree);
  return {expanded.we_wordv, expanded.we_wordv + expanded.we_wordc};
}

fs::path kernel_folder(const PlugIn& plug_in) {
  const fs::path folder =
      cache_folder() / "kernels" / fmt::format("{:016x}", stable_hash(plug_in.path + plug_in.hash));
  if (std::error_code error; !fs::create_directories(folder, error) && error) {
    throw InputError(fmt::format("cannot make {}: {}", folder.string(), error.message()));
  }
  return folder;
}

/// The compiler, and the flags that every kernel gets.
Words usual_command(Language language, const DeviceOptions& options,
                    std::span<const DeviceInfo> devices) {
  const auto compiler = [&](const char* variable, const std::string& usual) {
    const char* const inherited = std::getenv(variable);
    const std::string otherwise = inherited && *inherited != '\0' ? inherited : shell_word(usual);
    const auto given = options.environment.find(variable);
    return words_of(given == options.environment.end() ? otherwise : given->second, variable);
  };
  if (language != Language::cuda) {
    Words command = language == Language::c ? compiler("CC", "cc") : compiler("CXX", "c++");
    command.insert(command.end(), {language == Language::c ? "-std=gnu17" : "-std=gnu++20", "-O3",
                                   "-march=native", "-fopenmp", "-fPIC"});
    return command;
  }
  Words command = compiler("CUDACXX", nvidia::cuda_tool("nvcc"));
  command.insert(command.end(), {"-O3", "-Xcompiler=-fPIC"});
  for (const DeviceInfo& device : devices) {
    if (device.usable() && device.record.contains("compute_capability")) {
      std::string number = device.record.at("compute_capability");
      std::erase(number, '.');
      add_once(command, fmt::format("-gencode=arch=compute_{0},code=sm_{0}", number));
    }
  }
  return command;
}

/// Returns all that the compiler printed.
Words compile(const PlugIn& plug_in, Words command, const DeviceOptions& options,
              const std::stop_token& stop) {
  constexpr int not_found = 127;
  constexpr std::size_t most_errors = 3;
  const std::string compiler = command.at(0);
  // Its input ends once its keeper has started, or we have died, and then it cannot write a line.
  command.insert(command.begin(),
                 {"/bin/sh", "-c", R"(read end; echo && LC_ALL=C exec "$@" 2>&1)", "sh"});
  ProgramOutput output = output_of(command, stop, options.environment);
  std::erase(output.lines, "");
  if (output.status == 0) {
    return std::move(output.lines);
  }
  if (WIFEXITED(output.status) && WEXITSTATUS(output.status) == not_found) {
    throw InputError(
        fmt::format("{} needs the compiler {}, which is not on the PATH", plug_in.path, compiler));
  }
  Words errors;
  for (const std::string& line : output.lines) {
    const auto has = [&](const char* part) { return line.find(part) != std::string::npos; };
    if (errors.size() < most_errors && (has(" error: ") || has(" fatal ") || has("ld: "))) {
      errors.emplace_back(trim(line));
    }
  }
  if (errors.empty() && !output.lines.empty()) {
    errors.push_back(output.lines.back());
  }
  throw InputError(fmt::format("{} does not compile: {}", plug_in.name, join(errors, "; ")));
}

/// So that messages and __FILE__ name the user's file, and not its copy.
std::string line_directive(const std::string& path) {
  std::string escaped;
  for (const unsigned char letter : path) {
    const bool is_plain = letter >= ' ' && letter != '"' && letter != '\\';
    escaped +=
        is_plain ? std::string(1, static_cast<char>(letter)) : fmt::format("\\{:03o}", letter);
  }
  return "#line 1 \"" + escaped + "\"\n";
}

/// Writes the kernel and its headers below `folder`, as they lay below the root. Returns the
/// kernel.
fs::path lay_out(const PlugIn& plug_in, const fs::path& folder) {
  const fs::path home = ("/" / fs::path(plug_in.path)).parent_path();
  // A header that a flag also leads to must be one file, so the originals serve while they can.
  const bool are_as_stored = read_companions(plug_in) == plug_in.companions;
  const fs::path root = folder / (are_as_stored ? "alone" : "with-headers");
  const auto write = [&](const std::string& name, const std::string& shown,
                         const std::string& text) {
    const fs::path copy = root / (home / name).lexically_normal().relative_path();
    fs::create_directories(copy.parent_path());
    write_file(copy, line_directive(shown) + text + '\n');
    return copy;
  };
  for (const auto& [name, text] : are_as_stored ? Companions() : plug_in.companions) {
    write(name, (home / name).lexically_normal(), text);
  }
  // Its name must differ from that of any file which it includes.
  return write("source-" + folder.filename().string() +
                   to_lower(fs::path(plug_in.path).extension().string()),
               plug_in.path, plug_in.source);
}

/// nvcc has it in a later line.
std::string version_among(const Words& lines) {
  const auto found = std::ranges::find_if(
      lines, [](const std::string& line) { return line.find(", release ") != std::string::npos; });
  if (found != lines.end()) {
    return *found;
  }
  return lines.empty() ? "" : lines.front();
}

/// Each file outside `folder` in a rule for make.
Words headers_among(const Words& rule, const fs::path& folder) {
  // A space within a name has a backslash before it.
  static const RE2 word(R"(((?:\\ |[^ \\])+))", RE2::Latin1);
  Words headers;
  for (const std::string& line : rule) {
    re2::StringPiece rest(line);
    for (std::string name; RE2::FindAndConsume(&rest, word, &name);) {
      std::erase(name, '\\');
      if (std::error_code absent;
          !name.starts_with(folder.string()) && fs::is_regular_file(name, absent)) {
        headers.push_back(name);
      }
    }
  }
  return headers;
}

std::string times_of_change(const Words& files) {
  std::string stamps;
  for (const std::string& name : files) {
    std::error_code absent;
    stamps +=
        fmt::format("{} {}\n", name, fs::last_write_time(name, absent).time_since_epoch().count());
  }
  return stamps;
}

/// A hash of those `headers` that are neither stored with the kernel nor opscope's. Empty if there
/// are none.
std::string mark_of_other_headers(const PlugIn& plug_in, const Words& headers) {
  constexpr std::int64_t max_header_bytes = 256 * mebibyte;
  std::set<fs::path> seen{fs::weakly_canonical(installation_root() / "include/opscope/kernel.h")};
  for (const auto& [name, text] : plug_in.companions) {
    seen.insert(fs::weakly_canonical(fs::path(plug_in.path).parent_path() / name));
  }
  std::string hashes;
  for (const std::string& name : headers) {
    if (seen.insert(fs::canonical(name)).second) {
      hashes += std::to_string(stable_hash(read_file(name, max_header_bytes)));
    }
  }
  return hashes.empty() ? "" : fmt::format(", headers {:016x}", stable_hash(hashes));
}

/// The user's own file where there is one, so that it finds the libraries beside it.
std::string ready_library(const PlugIn& plug_in) {
  const std::string bytes = library_bytes(plug_in);
  if (plug_in.library.empty()) {
    return plug_in.path;
  }
  const fs::path copy = kernel_folder(plug_in) / "kernel.so";
  write_file(copy, bytes);
  return copy;
}

/// A compiler only warns, and then takes the source's own value.
void require_macros_kept(const Words& printed, const Tuning& tuning) {
  for (const TunedParameter& parameter : tuning) {
    const RE2 warning("[\"']" + parameter.name + "[\"'] (macro )?redefined");
    if (std::ranges::any_of(
            printed, [&](const std::string& line) { return RE2::PartialMatch(line, warning); })) {
      throw InputError(fmt::format(
          "the source defines {0} itself, so it cannot be tuned. Put that line after #ifndef {0}",
          parameter.name));
    }
  }
}

BuiltKernel build_each(const Words& combinations,
                       const std::function<BuiltKernel(const std::string&)>& build) {
  std::vector<BuiltKernel> built(combinations.size());
  Words errors(combinations.size());
  std::atomic<std::size_t> next = 0;
  const auto work = [&] {
    for (std::size_t i = next++; i < combinations.size(); i = next++) {
      try {
        built[i] = build(combinations[i]);
      } catch (const InputError& error) {
        errors[i] = error.what();
      }
    }
  };
  std::vector<std::future<void>> compilers(omp_get_num_procs());
  std::ranges::generate(compilers, [&] { return std::async(std::launch::async, work); });
  std::ranges::for_each(compilers, [](std::future<void>& one) { one.get(); });

  const auto first = std::ranges::find(errors, "");
  if (first == errors.end()) {
    throw InputError(errors.front());
  }
  BuiltKernel all = built[first - errors.begin()];
  for (std::size_t i = 0; i < combinations.size(); ++i) {
    (errors[i].empty() ? all.libraries : all.compile_errors)[combinations[i]] =
        built[i].library + errors[i];
  }
  return all;
}

}  // namespace

BuiltKernel build_kernel(const PlugIn& plug_in, const Tuning& tuning, const DeviceOptions& options,
                         std::span<const DeviceInfo> devices, const std::stop_token& stop) {
  const Language language = plug_in.language();
  if (language == Language::library) {
    return {ready_library(plug_in), "a shared library"};
  }
  const fs::path folder = kernel_folder(plug_in);
  const fs::path source = lay_out(plug_in, folder);

  const Words usual = usual_command(language, options, devices);
  const Words flags = words_of(options.plug_ins.flags, "--kernel-flags");
  const auto run = [&](const Words& step) {
    Words command = usual;
    command.insert(command.end(), {"-I" + source.parent_path().string(),
                                   "-I" + fs::path(plug_in.path).parent_path().string(),
                                   "-I" + (installation_root() / "include").string(), source});
    command.insert(command.end(), flags.begin(), flags.end());
    command.insert(command.end(), step.begin(), step.end());
    return compile(plug_in, command, options, stop);
  };
  const std::string version =
      version_among(compile(plug_in, {usual[0], "--version"}, options, stop));
  const std::string runtime(trim(version + ' ' + options.plug_ins.flags));
  const auto with_macros = [&](Words step, const std::string& combination) {
    for (const std::string& assignment : split(combination, ',')) {
      step.push_back("-D" + assignment);
    }
    // Or the combinations in one worker would share the statics of their inline functions.
    step.insert(
        step.end(), combination.empty() ? 0 : 1,
        language == Language::cuda ? "-Xcompiler=-fvisibility=hidden" : "-fvisibility=hidden");
    return step;
  };
  const bool has_other_headers =
      std::ranges::any_of(flags, [](const std::string& flag) { return flag.starts_with("-I"); });
  const auto build = [&](const std::string& combination) {
    const auto headers = [&](const char* flag) {
      return headers_among(run(with_macros({flag}, combination)), folder);
    };
    const std::string own =
        runtime + (has_other_headers ? mark_of_other_headers(plug_in, headers("-MM")) : "");
    const std::string recipe = devices.front().name + own + join(usual) + join(flags) +
                               combination + times_of_change(headers("-M"));
    const fs::path library = folder / fmt::format("{:016x}.so", stable_hash(recipe));
    if (!fs::exists(library)) {
      const fs::path draft = folder / fmt::format("{}.part", gettid());
      require_macros_kept(run(with_macros({"-shared", "-o", draft, "-lm"}, combination)), tuning);
      fs::rename(draft, library);
    }
    return BuiltKernel{library, own};
  };
  return tuning.empty() ? build("") : build_each(combinations_of(tuning), build);
}

}  // namespace opscope
