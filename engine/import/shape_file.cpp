#include "engine/import/shape_file.h"

#include <fmt/format.h>

#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/import/logs/call_finder.h"
#include "engine/import/onnx/layers.h"
#include "engine/import/preset_file.h"
#include "engine/import/shape_log.h"
#include "engine/import/shape_table.h"
#include "engine/import/trace/trace_layers.h"

namespace opscope {
namespace {

bool has_suffix(const std::filesystem::path& path, std::string_view suffix) {
  return to_lower(path.extension().string()) == suffix;
}

Preset read_text(std::string_view text, const std::filesystem::path& path) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  text.remove_prefix(text.starts_with(byte_order_mark) ? byte_order_mark.size() : 0);
  if (text.substr(0, 100).find('\0') != std::string_view::npos) {
    throw InputError(
        "it is not UTF-8 text. Save a table as UTF-8, and end a model's name in .onnx");
  }
  // Every model's config has this name, so its folder's says more.
  const std::string folder =
      std::filesystem::absolute(path).lexically_normal().parent_path().filename().string();
  const std::string name =
      path.filename() == "config.json" && !folder.empty() ? folder : path.stem().string();
  if (trace_import::is_trace(text)) {
    return trace_import::read_trace_text(text, name);
  }
  if (has_suffix(path, ".json") ||
      (trim(text).starts_with('{') && (text.find("\"layers\"") != std::string_view::npos ||
                                       text.find("\"model_type\"") != std::string_view::npos))) {
    return parse_preset(name, text);
  }
  const bool is_named_a_table = has_suffix(path, ".csv") || has_suffix(path, ".tsv");
  const std::optional<TablePlace> table = find_shape_table(text, is_named_a_table);
  if (table && (is_named_a_table || find_calls(text_around(text, *table), path).empty())) {
    return read_shape_table(*table, name);
  }
  Preset log = read_shape_log(text, name, path);
  if (table) {
    log.left_out.push_back(
        fmt::format("the table at line {}, which is read only from a file without commands",
                    table->header.number()));
  }
  return log;
}

}  // namespace

Preset read_shape_text(std::string_view text, const std::string& name) {
  return in_context(name, [&] {
    if (std::ssize(text) > max_text_bytes) {
      throw InputError("it is larger than the limit of " + format_bytes(max_text_bytes));
    }
    return read_text(text, name);
  });
}

// NOLINTNEXTLINE(misc-no-recursion): once, from a model's folder to its config.
Preset read_shape_file(const std::filesystem::path& path, const DimensionSizes& sizes) {
  if (has_suffix(path, ".onnx")) {
    return in_context(path.string(), [&] { return onnx_import::read_layers(path, sizes); });
  }
  if (path == "-") {
    return read_shape_text(read_file("/dev/stdin", max_text_bytes), "standard input");
  }
  if (std::error_code absent; std::filesystem::is_regular_file(path / "config.json", absent)) {
    return read_shape_file(path / "config.json", sizes);
  }
  if (trace_import::is_trace_file(path)) {
    return in_context(path.string(), [&] { return trace_import::read_trace_file(path); });
  }
  const std::string text = read_file(path, max_text_bytes);
  return in_context(path.string(), [&] { return read_text(text, path); });
}

std::vector<std::string> dynamic_dimensions(const std::filesystem::path& path, bool with_batch) {
  if (!has_suffix(path, ".onnx")) {
    return {};
  }
  return in_context(path.string(),
                    [&] { return onnx_import::read_dimension_names(path, with_batch); });
}

void parse_dimension(std::string_view text, DimensionSizes& sizes) {
  const std::size_t equals = text.rfind('=');
  if (equals == std::string_view::npos) {
    throw InputError("a dimension is NAME=SIZE, not " + in_quotes(text));
  }
  const std::string name(trim(text.substr(0, equals)));
  sizes[name] = parse_integer(trim(text.substr(equals + 1)), name, 0, max_dimension);
}

}  // namespace opscope
