#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "engine/base/files.h"
#include "engine/catalog/selection.h"
#include "engine/measure/runner.h"
#include "engine/model/run.h"

namespace opscope::test {

std::filesystem::path data_path(const std::string& name);
/// The golden files whose names start with `prefix`, sorted.
std::vector<std::filesystem::path> golden_files(const std::string& prefix);
std::vector<std::string> texts_of(const std::vector<Warning>& warnings);
std::string slurp(const std::filesystem::path& path);

/// The first case that a key or descriptor means on the CPU.
Case make_case(const std::string& shape);

/// Measures the cases with no history.
Run measure(Device& device, const std::vector<Case>& cases, const RunSettings& settings,
            const RunObserver& observer = {}, const std::stop_token& stop = {});

class TempFolder : public ScratchFolder {
 public:
  std::filesystem::path operator/(const std::string& name) const { return path() / name; }
  /// Makes the folders on the way.
  std::filesystem::path write(const std::string& name, const std::string& content) const;
};

struct Outcome {
  int status = 0;
  std::string out;
  std::string err;
};

/// Runs a shell command in `folder`, with our programs on the PATH and the XDG folders inside it.
Outcome shell(const TempFolder& folder, const std::string& command);

}  // namespace opscope::test
