#include "engine/import/preset_file.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <cmath>
#include <set>

#include "engine/base/json.h"
#include "engine/base/json_survey.h"
#include "engine/base/names.h"
#include "engine/import/foreign_text.h"
#include "engine/import/models/model_config.h"
#include "engine/import/sweep.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

using Document = nlohmann::ordered_json;
using Networks = std::map<std::string, std::shared_ptr<const Network>>;

template <class T>
constexpr std::string_view kind_of = "a list";
template <>
constexpr std::string_view kind_of<std::string> = "text";
template <>
constexpr std::string_view kind_of<std::vector<std::string>> = "a list of names";
template <class T>
constexpr std::string_view kind_of<std::map<std::string, T>> =
    "an object with an entry for each network";

/// The library's messages do not say which field they are about.
template <class T>
T take_value(Document& object, const char* name, const T& fallback = {}) {
  if (!object.is_object()) {
    throw InputError(
        fmt::format("it must be an object in braces, not {}", in_quotes(object.dump())));
  }
  try {
    T value = object.value(name, fallback);
    object.erase(name);
    return value;
  } catch (const Document::exception&) {
    throw InputError(
        fmt::format("{}: expected {}, not {}", name, kind_of<T>, in_quotes(object[name].dump())));
  }
}

/// Programs write whole numbers as 1.0 too.
std::string text_of(const Document& value) {
  if (value.is_number_float() && std::trunc(value.get<double>()) == value.get<double>()) {
    return fmt::format("{:.0f}", value.get<double>());
  }
  return value.is_string() ? value.get<std::string>() : value.dump();
}

std::int64_t take_count(Document& object, const char* name, std::int64_t least = 1) {
  const auto value = take_value<Document>(object, name, 1);
  return parse_integer(value.is_primitive() ? text_of(value) : "a list", name, least,
                       max_dimension);
}

Layer read_preset_layer(Document entry, const Networks& networks) {
  using std::string;
  Layer layer{take_value<string>(entry, "name"), take_count(entry, "count")};
  layer.default_fill = take_value<string>(entry, "default_fill");
  Origin& origin = layer.origin;
  origin.batch.field = take_value<string>(entry, "per_batch");
  origin.batch.size =
      take_count(entry, "at_batch", origin.batch.field == BatchRule::unknown ? 0 : 1);
  origin.layer = take_value<string>(entry, "swept_layer");
  origin.swept = take_value<decltype(origin.swept)>(entry, "swept");
  const auto network =
      take_value<string>(entry, "network", networks.size() == 1 ? networks.begin()->first : "");
  if (!network.empty() && !networks.contains(network)) {
    throw InputError(fmt::format(
        R"(network: the preset does not declare {}. Give it "networks": {{"NAME": []}})",
        in_quotes(network)));
  }
  origin.network = network.empty() ? nullptr : networks.at(network);
  for (const auto& [name, value] : entry.items()) {
    if (!value.is_primitive()) {
      throw InputError(name + " must be a number or text");
    }
    const string text =
        name.ends_with("dtype") ? canonical_dtype_name(text_of(value)) : text_of(value);
    layer.fields[name] = name == "algorithm" ? text : to_lower(text);
  }
  return layer;
}

Preset read_document(std::string_view name, Document file) {
  using std::string;
  using Strings = std::vector<string>;
  const auto names = [&](const char* field) {
    return names_of(take_value<Strings>(file, field),
                    std::string_view(field).ends_with("dtypes") ? canonical_dtype_name : to_lower);
  };
  Preset preset{
      string(name),
      take_value<string>(file, "title", string(name)),
      take_value<string>(file, "description"),
      take_value<string>(file, "source"),
      to_lower(take_value<string>(file, "fill")),
      {names("ops"), names("dtypes"), names("layouts"), names("impls"), {}, names("out_dtypes")}};
  preset.group = take_value<string>(file, "group");
  preset.summary = take_value<string>(file, "summary");
  std::ranges::for_each(preset.defaults.ops, find_operator);
  if (file.contains("model") && file.size() == 1) {
    take_model_config(file["model"], preset);
    return preset;
  }
  Networks networks;
  const auto incomplete = take_value<Strings>(file, "incomplete");
  const auto recorded = take_value<Strings>(file, "recorded");
  const auto shares = take_value<std::map<string, double>>(file, "flops_shares");
  for (const auto& [title, left_out] : take_value<std::map<string, Strings>>(file, "networks")) {
    networks[title] = std::make_shared<const Network>(Network{
        title, left_out, std::nullopt, contains(incomplete, title), contains(recorded, title),
        shares.contains(title) ? std::clamp(shares.at(title), 0.0, 1.0) : 1});
  }
  if (!file.contains("layers") || !file["layers"].is_array() || file["layers"].empty() ||
      file["layers"].size() > max_cases) {
    throw InputError(fmt::format("layers must be a list of 1 to {} layers", max_cases));
  }
  for (Document& entry : file["layers"]) {
    in_context([&] { return fmt::format("layer {}", preset.layers.size() + 1); },
               [&] {
                 Layer layer = read_preset_layer(std::move(entry), networks);
                 preset.usual_op(layer);
                 preset.layers.push_back(std::move(layer));
               });
  }
  file.erase("layers");
  for (Document& series : take_value<std::vector<Document>>(file, "published")) {
    preset.published.push_back(
        {take_value<string>(series, "name"), take_value<decltype(Published::ms)>(series, "ms")});
  }
  if (!file.empty()) {
    throw InputError("unknown field " + in_quotes(file.begin().key()));
  }
  return preset;
}

template <class T>
void put_unless_empty(Document& object, const char* name, const T& value) {
  if (!value.empty()) {
    object[name] = value;
  }
}

Document layer_document(const Layer& layer) {
  const Origin& origin = layer.origin;
  Document entry = Document::object();
  put_unless_empty(entry, "name", layer.name);
  if (layer.count != 1) {
    entry["count"] = layer.count;
  }
  for (const auto& [name, value] : layer.fields) {
    const Document number = Document::parse(value, nullptr, false);
    entry[name] = number.is_number_integer() ? number : Document(value);
  }
  put_unless_empty(entry, "default_fill", layer.default_fill);
  put_unless_empty(entry, "per_batch", origin.batch.field);
  if (!origin.batch.field.empty() && origin.batch.size != 1) {
    entry["at_batch"] = origin.batch.size;
  }
  put_unless_empty(entry, "swept", origin.swept);
  put_unless_empty(entry, "swept_layer", origin.swept.empty() ? "" : origin.layer);
  return entry;
}

}  // namespace

Preset parse_preset(std::string_view name, std::string_view text) {
  constexpr int deepest = 9;
  std::string without_pythons_numbers;
  if (has_any_part(text, {"Infinity", "NaN"}) && !nlohmann::json::accept(text)) {
    without_pythons_numbers = text;
    RE2::GlobalReplace(&without_pythons_numbers, R"(([:,\[]\s*)(-?Infinity|NaN)\b)", R"(\1null)");
    text = without_pythons_numbers;
  }
  if (const char* const fault = json_past_limits(text, deepest)) {
    throw InputError(fault);
  }
  try {
    Document file = Document::parse(text);
    if (!is_model_config(file)) {
      if (file.is_object() && !file.contains("layers") && !file.contains("model")) {
        throw InputError(
            "it has neither a preset's layers nor a config's model_type. For a model of another "
            "library, export it to ONNX, or record a trace");
      }
      return read_document(name, std::move(file));
    }
    Preset preset{.name = std::string(name), .title = std::string(name), .source = "its config"};
    take_model_config(file, preset);
    preset.left_out = preset.model->left_out;
    return preset;
  } catch (const Document::exception& error) {
    throw InputError(error.what());
  }
}

std::string format_preset(const Preset& preset) {
  const auto line = [](const Document& value) {
    return value.dump(-1, ' ', false, Document::error_handler_t::replace);
  };
  Document head{
      {"title", preset.title}, {"description", preset.description}, {"source", preset.source}};
  put_unless_empty(head, "fill", preset.fill);
  put_unless_empty(head, "ops", preset.defaults.ops);
  put_unless_empty(head, "dtypes", preset.defaults.dtypes);
  put_unless_empty(head, "layouts", preset.defaults.layouts);
  put_unless_empty(head, "impls", preset.defaults.impls);
  put_unless_empty(head, "out_dtypes", preset.defaults.out_dtypes);
  if (preset.model) {
    head["model"] = Document::parse(preset.model_config);
    return line(head) + '\n';
  }
  std::set<std::string> incomplete;
  std::set<std::string> recorded;
  std::map<std::string, double> shares;
  for (const Layer& layer : preset.layers) {
    if (const Network* const network = layer.origin.network.get()) {
      head["networks"][network->name] = network->left_out;
      if (network->lacks_costly_work) {
        incomplete.insert(network->name);
      }
      if (network->is_recording) {
        recorded.insert(network->name);
      }
      if (network->flops_share < 1) {
        shares[network->name] = network->flops_share;
      }
    }
  }
  put_unless_empty(head, "incomplete", incomplete);
  put_unless_empty(head, "recorded", recorded);
  put_unless_empty(head, "flops_shares", shares);
  std::string text = "{\n";
  for (const auto& [name, value] : head.items()) {
    text += fmt::format("  \"{}\": {},\n", name, line(value));
  }
  const auto layer_line = [&](const Layer& layer) {
    Document entry = layer_document(layer);
    if (head.contains("networks") && (head["networks"].size() > 1 || !layer.origin.network)) {
      entry["network"] = layer.origin.network ? layer.origin.network->name : "";
    }
    return "    " + line(entry);
  };
  return text + "  \"layers\": [\n" + join(names_of(preset.layers, layer_line), ",\n") +
         "\n  ]\n}\n";
}

}  // namespace opscope
