#include "engine/app/commit.h"

#include <algorithm>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/import/kernels/kernel_files.h"
#include "engine/supervisor/process/program_output.h"

namespace opscope {

std::string commit_of(const PlugIns& plug_ins, const std::stop_token& stop) {
  const auto kernel = std::ranges::find_if_not(plug_ins.files, &PlugIn::is_shipped);
  try {
    if (kernel == plug_ins.files.end() || read_plug_in(kernel->path).hash != kernel->hash) {
      return "";
    }
    const auto git = [&](std::vector<std::string> words) {
      words.insert(words.begin(), {"git", "--no-optional-locks", "--literal-pathspecs", "-c",
                                   "core.fsmonitor=false", "-C",
                                   std::filesystem::path(kernel->path).parent_path()});
      return lines_from(words, stop);
    };
    const std::string commit = join(git({"rev-parse", "--short=12", "HEAD"}));
    std::vector<std::string> status{"status", "--porcelain", "--ignored", "--", kernel->path};
    for (const auto& [path, text] : kernel->companions) {
      status.push_back(path);
    }
    return git(status).empty() ? commit : commit + "-dirty";
  } catch (const InputError&) {
    return "";  // There is no git, or the folder is in no repository.
  }
}

}  // namespace opscope
