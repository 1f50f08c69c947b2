#include "engine/catalog/user_presets.h"

#include <fmt/format.h>

#include <set>

#include "engine/base/files.h"
#include "engine/base/names.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/import/layer_list.h"
#include "engine/import/preset_file.h"
#include "engine/import/shape_file.h"
#include "engine/model/operator.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

/// opscope/presets in the user's XDG data folder.
fs::path user_preset_folder() {
  return data_folder() / "presets";
}

bool is_built_in(const std::string& name) {
  return std::ranges::count(builtin_presets(), name, &Preset::name) > 0;
}

/// By their names, which are in lower case.
std::map<std::string, fs::path> user_files() {
  std::map<std::string, fs::path> files;
  try {
    for (const fs::directory_entry& entry : fs::directory_iterator(user_preset_folder())) {
      if (entry.path().extension() == ".json") {
        files[to_lower(entry.path().stem().string())] = entry.path();
      }
    }
  } catch (const std::runtime_error&) {
    return {};  // There is no such folder, or no home to have it in.
  }
  return files;
}

Preset read_user_preset(const std::string& name, const fs::path& file) {
  if (is_built_in(name)) {
    throw InputError(file.string() + ": a built-in preset has that name");
  }
  Preset preset = read_shape_file(file);
  preset.name = name;
  return preset;
}

std::string checked_name(std::string_view given) {
  constexpr std::size_t longest = 64;
  std::string name = to_lower(trim(given));
  std::ranges::replace(name, ' ', '-');
  if (name.empty() || name.size() > longest || name.front() == '.' || name.front() == '-' ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_.") != std::string::npos) {
    throw InputError(
        fmt::format("a preset's name is up to {} letters, digits, dots and dashes, not {}", longest,
                    in_quotes(given)));
  }
  if (is_built_in(name)) {
    throw InputError(in_quotes(name) + " is a built-in preset; choose another name");
  }
  return name;
}

}  // namespace

PresetShelf all_presets() {
  PresetShelf shelf{builtin_presets()};
  for (const auto& [name, file] : user_files()) {
    try {
      shelf.presets.emplace_back(read_user_preset(name, file)).group = users_group.name;
    } catch (const InputError& error) {
      shelf.problems.emplace_back(error.what());
    }
  }
  return shelf;
}

Preset find_preset(std::string_view name) {
  const std::string wanted = to_lower(name);
  if (is_built_in(wanted)) {
    return find_named(builtin_presets(), wanted, "preset", &Preset::name);
  }
  std::vector<std::string> names = names_of(builtin_presets(), &Preset::name);
  const std::map<std::string, fs::path> files = user_files();
  std::ranges::transform(files, std::back_inserter(names),
                         [](const auto& file) { return file.first; });
  return read_user_preset(wanted, files.at(find_named(names, name, "preset")));
}

bool is_user_preset(std::string_view name) {
  return user_files().contains(to_lower(name));
}

Preset preset_of_cases(std::string_view name, std::span<const Case> cases, bool pins_impls) {
  Preset preset{.name = checked_name(name), .title = std::string(trim(name))};
  std::vector<std::string> sources;
  std::set<std::string> seen;
  for (const Case& one : cases) {
    if (one.problem.op->is_defined()) {
      throw InputError(fmt::format("a preset never runs code, and so cannot have your op {}",
                                   one.problem.op->name));
    }
    const std::string key = pins_impls ? one.key() : one.problem.key() + one.variant.key();
    if (!one.origin.is_aside && seen.insert(key + ' ' + one.place()).second) {
      const bool is_named = one.name != one.problem.label();
      preset.layers.push_back(
          {is_named ? one.name : "", one.count, parse_key_fields(key), one.fill, one.origin});
      add_once(sources, one.preset.empty() ? "typed shapes" : one.preset);
    }
  }
  preset.source = join(sources);
  preset.description = counted(preset.layers.size(), "saved problem") + '.';
  hoist_defaults(preset);
  return preset;
}

fs::path save_user_preset(const Preset& preset, bool replace) {
  fs::path file = is_user_preset(preset.name) ? user_files().at(preset.name)
                                              : user_preset_folder() / (preset.name + ".json");
  if (!replace && is_user_preset(preset.name)) {
    throw InputError(
        fmt::format("there is a preset {} already, in {}", in_quotes(preset.name), file.string()));
  }
  std::error_code shown_by_the_write;
  fs::create_directories(file.parent_path(), shown_by_the_write);
  write_file(file, format_preset(preset));
  return file;
}

void delete_user_preset(std::string_view name) {
  if (!is_user_preset(name)) {
    throw InputError(
        fmt::format("there is no preset {} in {}", in_quotes(name), user_preset_folder().string()));
  }
  const fs::path file = user_files().at(to_lower(name));
  if (std::error_code error; !fs::remove(file, error)) {
    throw InputError(fmt::format("cannot delete {}: {}", file.string(), error.message()));
  }
}

}  // namespace opscope
