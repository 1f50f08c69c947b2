#include "engine/import/shape_file.h"

#include <fmt/format.h>
#include <iconv.h>

#include <fstream>
#include <sstream>

#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/base/json_survey.h"
#include "engine/base/names.h"
#include "engine/base/text.h"
#include "engine/import/logs/call_finder.h"
#include "engine/import/logs/library_log.h"
#include "engine/import/models/gguf_model.h"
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

/// As Windows' tools save "Unicode" text, with a byte order mark.
std::string from_utf16(std::string text) {
  const std::unique_ptr<void, int (*)(iconv_t)> decoder(iconv_open("UTF-8", "UTF-16"), iconv_close);
  std::string decoded(2 * text.size(), '\0');
  char* from = text.data();
  char* to = decoded.data();
  std::size_t left = text.size();
  std::size_t room = decoded.size();
  if (iconv(decoder.get(), &from, &left, &to, &room) != 0) {
    throw InputError("it begins as UTF-16 text, and is damaged or cut short");
  }
  decoded.resize(decoded.size() - room);
  return decoded;
}

/// Every model's config has one name, so its folder's says more. In Hugging Face's cache, that is
/// models--OWNER--NAME/snapshots/HASH.
std::string name_for(const std::filesystem::path& path) {
  const std::filesystem::path folder =
      std::filesystem::absolute(path).lexically_normal().parent_path();
  if (path.filename() != "config.json" || folder.filename().empty()) {
    return path.stem();
  }
  const std::string cached = folder.parent_path().parent_path().filename();
  return cached.starts_with("models--") ? cached.substr(cached.rfind("--") + 2)
                                        : folder.filename().string();
}

/// Of a model's folder, or of its folder in that cache.
std::filesystem::path config_in(const std::filesystem::path& folder) {
  constexpr std::int64_t longest_hash = 1024;
  std::error_code absent;
  const std::filesystem::path newest = folder / "refs" / "main";
  std::filesystem::path config = folder / "config.json";
  if (std::filesystem::is_regular_file(newest, absent)) {
    config = folder / "snapshots" / trim(read_file(newest, longest_hash)) / "config.json";
  }
  return std::filesystem::is_regular_file(config, absent)
             ? config
             : throw InputError(
                   folder.string() +
                   " is a folder without a config.json. For a GGUF model, name its file");
}

Preset read_text(std::string_view text, const std::filesystem::path& path) {
  if (text.starts_with("GGUF")) {
    std::istringstream file{std::string(text)};
    return model_import::read_gguf(file, path);
  }
  const bool is_utf16 = text.starts_with("\xFF\xFE") || text.starts_with("\xFE\xFF");
  const std::string decoded = is_utf16 ? from_utf16(std::string(text)) : "";
  text = is_utf16 ? decoded : without_byte_order_mark(text);
  if (text.substr(0, 100).find('\0') != std::string_view::npos) {
    throw InputError(
        "it is not text. Save it as UTF-8, or if it is a model, end its name in .onnx");
  }
  const std::string name = name_for(path);
  if (trace_import::is_trace(text)) {
    return trace_import::read_trace_text(text, name);
  }
  const std::array telling{"layers", "model_type", "architectures", "text_config", "hidden_size"};
  if (const std::vector<std::string> names = first_json_names(text.substr(0, mebibyte));
      has_suffix(path, ".json") || std::ranges::find_first_of(names, telling) != names.end()) {
    return parse_preset(name, text);
  }
  const bool is_named_a_table = has_suffix(path, ".csv") || has_suffix(path, ".tsv");
  const std::optional<TablePlace> table =
      is_library_csv(text) ? std::nullopt : find_shape_table(text, is_named_a_table);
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
  if (std::error_code absent; std::filesystem::is_directory(path, absent)) {
    return read_shape_file(config_in(path), sizes);
  }
  if (model_import::is_gguf_file(path) || (has_suffix(path, ".gguf") && std::ifstream(path))) {
    std::ifstream file(path, std::ios::binary);
    return in_context(path.string(), [&] { return model_import::read_gguf(file, path); });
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
