#include "tests/support/support.h"

#include <fmt/format.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstdlib>

#include "engine/base/files.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "tests/support/in_process.h"

namespace opscope::test {

namespace fs = std::filesystem;

fs::path data_path(const std::string& name) {
  const char* const moved = std::getenv("OPSCOPE_TEST_DATA");  // As in the bundle.
  return fs::path(moved ? moved : OPSCOPE_TEST_DATA) / name;
}

std::vector<fs::path> golden_files(const std::string& prefix) {
  std::vector<fs::path> files;
  for (const fs::directory_entry& entry : fs::directory_iterator(data_path("golden"))) {
    const fs::path& file = entry.path();
    if (file.filename().string().starts_with(prefix)) {
      files.push_back(file);
    }
  }
  std::ranges::sort(files);
  return files;
}

std::vector<std::string> texts_of(const std::vector<Warning>& warnings) {
  return names_of(warnings, &Warning::text);
}

std::string slurp(const fs::path& path) {
  return read_file(path, gibibyte);
}

Case make_case(const std::string& shape) {
  return select_cases({.shapes = {shape}}, find_device("cpu")).front();
}

Run measure(Device& device, const std::vector<Case>& cases, const RunSettings& settings,
            const RunObserver& observer, const std::stop_token& stop) {
  Run run = make_run(device, cases, settings, "");
  RunObserver keeping = observer;
  keeping.on_result = [&](std::size_t position, const Result& result) {
    run.set_result(position, result);
    observer.on_result(position, result);
  };
  const bool whole = measure_cases(device, cases, settings, keeping, stop);
  run.info.state = whole ? RunState::finished : RunState::stopped;
  return run;
}

fs::path TempFolder::write(const std::string& name, const std::string& content) const {
  fs::create_directories((path() / name).parent_path());
  write_file(path() / name, content);
  return path() / name;
}

Outcome shell(const TempFolder& folder, const std::string& command) {
  const std::string script = fmt::format(
      "cd '{0}'; export PATH='{1}':$PATH XDG_DATA_HOME='{0}/data' XDG_CONFIG_HOME='{0}/config' "
      "XDG_CACHE_HOME='{0}/cache'; "
      "({2}) >.out 2>.err",
      folder.path().string(), OPSCOPE_PROGRAMS, command);
  const int status = std::system(script.c_str());
  return {WEXITSTATUS(status), slurp(folder / ".out"), slurp(folder / ".err")};
}

}  // namespace opscope::test
