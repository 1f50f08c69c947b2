#include <fmt/format.h>

#include <array>

#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/history/history.h"

namespace opscope {

std::string describe_import(const ImportSummary& runs) {
  constexpr std::array words{"added", "merged into one that was here", "known already",
                             "left out while being measured"};
  const auto describe = [&](const auto& entry) {
    return counted(entry.second, "run") + ' ' + words.at(static_cast<std::size_t>(entry.first));
  };
  return runs.empty() ? "it has no runs" : join(names_of(runs, describe));
}

ImportSummary import_history(const std::filesystem::path& source,
                             const std::filesystem::path& target, const std::stop_token& stop) {
  if (std::error_code error; !std::filesystem::exists(source, error)) {
    throw InputError(fmt::format("cannot import {}: there is no such file", source.string()));
  }
  History from(source, History::Access::read);
  const std::vector<RunInfo> runs = from.list();
  if (runs.empty()) {
    throw InputError(fmt::format(
        "cannot import {0}: it has no runs. If it is a copy, they may be in the -wal file that lay "
        "beside the original; copy that to {0}-wal",
        source.string()));
  }
  History into(target, History::Access::write);
  ImportSummary summary;
  for (std::size_t i = runs.size(); i > 0 && !stop.stop_requested(); --i) {
    ++summary[into.import(from.load(runs[i - 1].id))];
  }
  return summary;
}

}  // namespace opscope
