#include "engine/import/kernels/kernel_companions.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/base/units.h"

namespace opscope {
namespace {

namespace fs = std::filesystem;

/// The files that a source may mean. Most of them do not exist.
using Guesses = std::vector<fs::path>;

Guesses included_by(const std::string& source, const fs::path& folder, const fs::path& root) {
  static const RE2 include(R"((?m)^[ \t]*#[ \t]*include[ \t]*["<]([^">\n\0]+))", RE2::Latin1);
  Guesses files;
  re2::StringPiece rest(source);
  for (std::string name; RE2::FindAndConsume(&rest, include, &name);) {
    if (!name.starts_with('/')) {
      files.insert(files.end(), {folder / name, root / name});
    }
  }
  return files;
}

/// `import a.b` runs the package a too, and in `from a import b`, b may be a module.
Guesses imported_by(const std::string& source, const fs::path& folder, const fs::path& root) {
  static const RE2 statement(
      R"((?m)(?:^|[;:])[ \t]*(?:from[ \t]+(\.*)([\w.]*)[ \t]+)?import\b[ \t]*(\([^)]*|(?:\\\r?\n|[^\n;#])*))",
      RE2::Latin1);
  static const RE2 dotted_name(R"(([\w.]+)(?:\s+as\s+\w+)?)", RE2::Latin1);
  Guesses files;
  const auto descend = [&](fs::path place, const std::string& name) {
    for (const std::string& part : split(name, '.')) {
      place /= part;
      files.insert(files.end(), {place / "__init__.py", place.string() + ".py"});
    }
    return place;
  };
  re2::StringPiece rest(source);
  for (std::string dots, package, names;
       RE2::FindAndConsume(&rest, statement, &dots, &package, &names);) {
    fs::path start = dots.empty() ? root : folder;
    for (std::size_t up = 1; up < dots.size(); ++up) {
      start = start.parent_path();
    }
    start = descend(start, package);
    re2::StringPiece list(names);
    for (std::string name; RE2::FindAndConsume(&list, dotted_name, &name);) {
      descend(start, name);
    }
  }
  return files;
}

}  // namespace

Companions read_companions(const PlugIn& kernel) {
  const auto uses = kernel.language() == Language::python ? imported_by : included_by;
  const fs::path root = fs::path(kernel.path).parent_path();
  Companions found;
  std::int64_t bytes = 0;
  for (Guesses waiting = uses(kernel.source, root, root); !waiting.empty();) {
    const fs::path file = waiting.back().lexically_normal();
    const std::string name = file.lexically_relative(root);
    waiting.pop_back();
    if (std::error_code absent;
        file == kernel.path || found.contains(name) || !fs::is_regular_file(file, absent)) {
      continue;
    }
    const std::string& text = found[name] =
        without_byte_order_mark(read_file(file, max_companion_bytes));
    bytes += std::ssize(text);
    if (bytes > max_companion_bytes) {
      throw InputError(fmt::format(
          "the headers or modules beside {} are past the limit of {}. Move a large library out of "
          "that folder, and name it with --kernel-flags=-I or PYTHONPATH",
          kernel.path, format_bytes(max_companion_bytes)));
    }
    std::ranges::move(uses(text, file.parent_path(), root), std::back_inserter(waiting));
  }
  return found;
}

}  // namespace opscope
