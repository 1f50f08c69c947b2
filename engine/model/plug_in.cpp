#include "engine/model/plug_in.h"

#include <fmt/format.h>

#include <charconv>
#include <map>

#include "engine/base/files.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/kernel_companions.h"

namespace opscope {
namespace {

constexpr std::string_view kernel_fact_prefix = "kernel:";
constexpr std::string_view runtime_fact_prefix = "runtime:";

std::string file_hash(std::string_view content) {
  return fmt::format("{:016x}", stable_hash(content));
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

PlugIn read_plug_in(const std::filesystem::path& file) {
  const std::optional<Language> language = language_of(file);
  if (!language) {
    throw InputError(fmt::format("a kernel's file must end in .py, .c, .cpp, .cu or .so, not {}",
                                 in_quotes(file.string())));
  }
  const bool is_library = language == Language::library;
  std::string content = read_file(file, is_library ? gibibyte : max_kernel_source_bytes);
  PlugIn plug_in{plug_in_name(file), std::filesystem::absolute(file).lexically_normal(),
                 file_hash(content)};
  if (plug_in.name == torch_plug_in) {
    throw InputError(file.string() + " has the name of a built-in implementation, so rename it");
  }
  if (!is_library) {
    plug_in.source = without_byte_order_mark(content);
    plug_in.companions = read_companions(plug_in);
    for (const auto& [name, text] : plug_in.companions) {
      content += fmt::format("\n{} {}", name, file_hash(text));
    }
    plug_in.hash = file_hash(content);
  }
  return plug_in;
}

void PlugIns::add(PlugIn plug_in) {
  const auto same = std::ranges::find(files, plug_in.name, &PlugIn::name);
  if (same == files.end()) {
    files.push_back(std::move(plug_in));
  } else if (same->path == plug_in.path) {
    *same = std::move(plug_in);
  } else {
    throw InputError(fmt::format("{} and {} would both be called {}, so rename one", same->path,
                                 plug_in.path, plug_in.name));
  }
}

void PlugIns::add_torch_if_in(std::span<const std::string> names) {
  if (contains(names_of(names, to_lower), torch_plug_in)) {
    add({std::string(torch_plug_in)});
  }
}

const PlugIn* PlugIns::find(std::string_view name) const {
  const auto found = std::ranges::find(files, name, &PlugIn::name);
  return found == files.end() ? nullptr : &*found;
}

std::vector<std::string> PlugIns::own_names() const {
  std::vector<std::string> names = names_of(files, &PlugIn::name);
  std::erase(names, torch_plug_in);
  return names;
}

PlugIns PlugIns::read_again() const {
  PlugIns now = *this;
  for (PlugIn& file : now.files) {
    file = file.is_torch() ? file : read_plug_in(file.path);
  }
  return now;
}

PlugIns PlugIns::for_a_server() const {
  PlugIns packed = *this;
  std::int64_t total = 0;
  for (PlugIn& file : packed.files) {
    if (file.language() == Language::library) {
      const std::string bytes = library_bytes(file);
      total += std::ssize(bytes);
      if (total > max_sent_library_bytes) {
        throw InputError(fmt::format("{} is past the limit of {} of libraries for a server",
                                     file.path, format_bytes(max_sent_library_bytes)));
      }
      const std::span digits(reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size());
      file.library = fmt::format("{:02x}", fmt::join(digits, ""));
    }
  }
  return packed;
}

std::string library_bytes(const PlugIn& plug_in) {
  std::string bytes;
  for (std::size_t at = 0; at + 1 < plug_in.library.size(); at += 2) {
    std::uint8_t byte = 0;
    std::from_chars(&plug_in.library[at], &plug_in.library[at + 2], byte, 16);
    bytes += static_cast<char>(byte);
  }
  bytes = bytes.empty() ? read_file(plug_in.path, gibibyte) : bytes;
  if (file_hash(bytes) != plug_in.hash) {
    throw InputError(plug_in.path + " has changed since, and a history keeps no shared library");
  }
  return bytes;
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
