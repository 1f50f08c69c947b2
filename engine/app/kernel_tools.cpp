#include "engine/app/kernel_tools.h"

#include <algorithm>
#include <set>

#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/catalog/example_kernel.h"
#include "engine/import/kernels/kernel_files.h"
#include "engine/measure/odd_shapes.h"
#include "engine/ops/table.h"
#include "engine/supervisor/workers/worker_device.h"

namespace opscope {
namespace {

void write_new_file(const std::filesystem::path& file, const std::string& text) {
  if (std::error_code unread; std::filesystem::exists(file, unread)) {
    throw InputError(file.string() + " is there already, and is left as it is");
  }
  write_file(file, text);
}

}  // namespace

std::vector<GoldenCase> shipped_golden_cases() {
  const std::filesystem::directory_iterator folder(library_folder() / "golden");
  const std::set<std::filesystem::path> files(begin(folder), end(folder));
  std::vector<GoldenCase> cases;
  std::ranges::transform(files, std::back_inserter(cases), read_golden);
  return cases;
}

void write_example_kernel(const std::string& op, const std::filesystem::path& file) {
  write_new_file(file, language_of(op) ? example_kernel(read_definition(op), file)
                                       : example_kernel(find_operator(op), file));
}

void write_example_definition(const std::filesystem::path& file) {
  definition_name(file);
  write_new_file(file, example_definition());
}

std::vector<Verification> verify_plug_ins(const DeviceInfo& info, const RunSettings& settings,
                                          const Selection& wanted, const std::stop_token& stop,
                                          const TellStep& tell) {
  const std::vector<std::string>& dtypes = wanted.choices.dtypes;
  const std::vector<Case> named =
      wanted.shapes.empty()
          ? std::vector<Case>()
          : select_cases(
                {.shapes = wanted.shapes,
                 .choices = {.dtypes = dtypes,
                             .impls = names_of(settings.device.plug_ins.files, &PlugIn::name)}},
                info);
  std::vector<Dtype> asked(dtypes.size());
  std::ranges::transform(dtypes, asked.begin(), parse_dtype);
  const std::vector<GoldenCase> golden = shipped_golden_cases();
  const std::unique_ptr<Device> device = open_in_workers(info, settings.device, stop);
  std::vector<Verification> rows;
  try {
    for (const Case& one : named) {
      tell(one.key());
      rows.push_back({one.problem.key(), one.impl, measure_briefly(*device, one, settings, stop)});
    }
  } catch (const Stopped&) {
    return rows;
  }
  for (const ImplementationInfo& impl : info.implementations) {
    // Beside a kernel, a definition's reference has nothing to add.
    const bool is_spared = !impl.is_users && impl.name == reference_plug_in &&
                           !settings.device.plug_ins.user_kernel_names().empty();
    if (impl.is_plug_in && !is_spared && !stop.stop_requested()) {
      std::ranges::move(verify_plug_in(*device, impl, golden, asked, settings, stop, tell),
                        std::back_inserter(rows));
    }
  }
  if (stop.stop_requested()) {
    return rows;
  }
  if (rows.empty()) {
    throw InputError("the kernel takes none of those dtypes");
  }
  if (std::ranges::all_of(rows, [](const Verification& row) {
        return row.verdict.status == Status::unsupported;
      })) {
    throw InputError("nothing was verified, since the kernel takes none of the cases: " +
                     rows.front().verdict.reason + ". Name a shape that it takes");
  }
  return rows;
}

}  // namespace opscope
