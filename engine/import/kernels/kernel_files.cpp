#include "engine/import/kernels/kernel_files.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <charconv>

#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/import/kernels/kernel_companions.h"
#include "engine/import/sweep.h"
#include "engine/ops/table.h"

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

std::string definition_name(const std::filesystem::path& file) {
  if (language_of(file) != Language::python) {
    throw InputError("a definition's file must end in .py, not " + in_quotes(file.string()));
  }
  std::string name = plug_in_name(file);
  std::ranges::replace_if(name, [](char letter) { return letter == '-' || letter == '.'; }, '_');
  if (contains(names_of(all_operators(), &Operator::name), name)) {
    throw InputError(file.string() + " has the name of a built-in op, so rename it");
  }
  return name;
}

PlugIn read_definition(const std::filesystem::path& file) {
  std::string name = definition_name(file);
  PlugIn definition = read_plug_in(file);
  definition.name = std::move(name);
  return definition;
}

bool looks_like_a_definition(const std::string& source) {
  const auto has_line = [&](const std::string& start) {
    return RE2::PartialMatch(source, RE2("(?m)^(?:" + start + ")\\b", RE2::Latin1));
  };
  return (has_line("inputs|sizes") && has_line("def reference|reference")) ||
         (has_line("class Model") && has_line("def get_inputs") &&
          !has_line("class ModelNew|ModelNew"));
}

void parse_tuning(std::string_view text, Tuning& tuning) {
  const std::size_t equals = text.find('=');
  const std::string name(trim(text.substr(0, equals)));
  if (equals == std::string_view::npos || !RE2::FullMatch(name, R"([A-Za-z_]\w*)")) {
    throw InputError("a parameter to tune is NAME=VALUES, such as BLOCK=16:128:x2, not " +
                     in_quotes(text));
  }
  if (contains(names_of(tuning, &TunedParameter::name), name)) {
    throw InputError(name + " is tuned twice");
  }
  TunedParameter parameter{name};
  for (const std::int64_t value :
       parse_series(text.substr(equals + 1), name, -max_dimension, max_dimension)) {
    if (parameter.values.size() <= most_combinations) {
      add_once(parameter.values, value);
    }
  }
  if (std::max<std::size_t>(combinations_of(tuning).size(), 1) * parameter.values.size() >
      most_combinations) {
    throw InputError(
        fmt::format("the tuning is past the limit of {} combinations", most_combinations));
  }
  tuning.push_back(std::move(parameter));
}

Tuning tuning_named_in(const PlugIn& kernel, Tuning tuning) {
  if (tuning.empty()) {
    return tuning;
  }
  std::string code = kernel.source;
  for (const auto& [name, text] : kernel.companions) {
    code += '\n' + text;
  }
  const bool is_python = kernel.language() == Language::python;
  const std::string comment = is_python ? "#.*" : R"(//.*|/\*(?s:.*?)\*/)";
  RE2::GlobalReplace(&code, RE2(R"(("[^"\n]*"|'[^'\n]*')|)" + comment, RE2::Latin1), R"(\1 )");
  std::erase_if(tuning, [&](const TunedParameter& parameter) {
    return !RE2::PartialMatch(code,
                              RE2("\\b" + RE2::QuoteMeta(parameter.name) + "\\b", RE2::Latin1));
  });
  return tuning;
}

PlugIns read_again(PlugIns now) {
  for (PlugIn& file : now.definitions) {
    file = read_definition(file.path);
  }
  for (PlugIn& file : now.files) {
    file = file.is_shipped() ? file : read_plug_in(file.path);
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
