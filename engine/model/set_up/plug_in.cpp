#include "engine/model/set_up/plug_in.h"

#include <fmt/format.h>

#include "engine/base/names.h"

namespace opscope {
namespace {

constexpr std::string_view kernel_fact_prefix = "kernel:";
constexpr std::string_view runtime_fact_prefix = "runtime:";

void add_file(std::vector<PlugIn>& files, PlugIn file) {
  const auto same = std::ranges::find(files, file.name, &PlugIn::name);
  if (same == files.end()) {
    files.push_back(std::move(file));
  } else if (same->path == file.path) {
    *same = std::move(file);
  } else if (same->is_shipped() || file.is_shipped()) {
    throw InputError(same->path + file.path +
                     " has the name of a built-in implementation, so rename it");
  } else {
    throw InputError(fmt::format("{} and {} would both be called {}, so rename one", same->path,
                                 file.path, file.name));
  }
}

}  // namespace

std::optional<Language> language_of(const std::filesystem::path& file) {
  static const std::map<std::string, Language> by_suffix{
      {".py", Language::python}, {".c", Language::c},     {".cpp", Language::cpp},
      {".cc", Language::cpp},    {".cxx", Language::cpp}, {".cu", Language::cuda},
      {".so", Language::library}};
  const auto found = by_suffix.find(to_lower(file.extension().string()));
  return found == by_suffix.end() ? std::nullopt : std::optional(found->second);
}

Language PlugIn::language() const {
  return language_of(path).value_or(Language::python);
}

std::string plug_in_name(const std::filesystem::path& file) {
  std::string name = to_lower(file.stem().string());
  const auto is_foreign = [](unsigned char letter) {
    return letter >= 0x80 || (std::isalnum(letter) == 0 && letter != '-' && letter != '.');
  };
  std::ranges::replace_if(name, is_foreign, '_');
  return name;
}

void PlugIns::add(PlugIn plug_in) {
  add_file(files, std::move(plug_in));
}

void PlugIns::add_definition(PlugIn definition) {
  add_file(definitions, std::move(definition));
}

void PlugIns::add_shipped(std::span<const std::string> names) {
  const std::vector<std::string> wanted = names_of(names, to_lower);
  if (contains(wanted, torch_plug_in)) {
    add({std::string(torch_plug_in)});
  }
  if (!definitions.empty()) {
    add({std::string(reference_plug_in)});
  }
  if (!definitions.empty() && contains(wanted, compiled_plug_in)) {
    add({std::string(compiled_plug_in)});
  }
}

const PlugIn* PlugIns::find(std::string_view name) const {
  const auto found = std::ranges::find(files, name, &PlugIn::name);
  return found == files.end() ? nullptr : &*found;
}

std::vector<std::string> PlugIns::user_kernel_names() const {
  std::vector<std::string> names;
  for (const PlugIn& file : files) {
    if (!file.is_shipped()) {
      names.push_back(file.name);
    }
  }
  return names;
}

std::vector<const PlugIn*> PlugIns::user_files() const {
  std::vector<const PlugIn*> all;
  for (const std::vector<PlugIn>* list : {&definitions, &files}) {
    for (const PlugIn& file : *list) {
      if (!file.is_shipped()) {
        all.push_back(&file);
      }
    }
  }
  return all;
}

std::string definition_fact(std::string_view op) {
  return std::string("definition:").append(op);
}

std::string kernel_fact(std::string_view name) {
  return std::string(kernel_fact_prefix).append(name);
}

std::string runtime_fact(std::string_view name) {
  return std::string(runtime_fact_prefix).append(name);
}

bool is_fact_of_another(std::string_view fact, std::string_view impl) {
  return (fact.starts_with(kernel_fact_prefix) && fact != kernel_fact(impl)) ||
         (fact.starts_with(runtime_fact_prefix) && fact != runtime_fact(impl));
}

}  // namespace opscope
