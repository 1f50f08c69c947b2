#include "engine/import/kernels/kernel_files.h"

#include <fmt/format.h>

#include <charconv>

#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/import/kernels/kernel_companions.h"

namespace opscope {
namespace {

std::string file_hash(std::string_view content) {
  return fmt::format("{:016x}", stable_hash(content));
}

}  // namespace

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

PlugIns read_again(PlugIns now) {
  for (PlugIn& file : now.files) {
    file = file.is_torch() ? file : read_plug_in(file.path);
  }
  return now;
}

PlugIns for_a_server(PlugIns packed) {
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

}  // namespace opscope
