#include "engine/import/logs/benchdnn_options.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <set>

#include "engine/base/names.h"
#include "engine/import/benchdnn.h"
#include "engine/import/foreign_text.h"
#include "engine/import/pattern.h"

namespace opscope {
namespace {

constexpr std::array<std::string_view, 5> read_drivers{"conv", "deconv", "pool", "ip", "matmul"};
constexpr std::array<std::string_view, 19> other_drivers{
    "binary",  "bnorm",   "brgemm",    "concat",  "eltwise",    "gnorm", "graph",
    "lnorm",   "lrn",     "prelu",     "reorder", "resampling", "rnn",   "sdpa",
    "shuffle", "softmax", "reduction", "sum",     "zeropad"};

/// Each value of these is another problem.
constexpr std::array<std::string_view, 6> multiplying{"dir", "dt", "stag", "dtag", "mb", "alg"};

constexpr const char* lacks_equals_sign = "=";

/// These are only noted as set, each with what it is called among the things left out.
const std::map<std::string, std::string>& untimed_options() {
  static const std::map<std::string, std::string> titles{
      {"attr", "attributes"},
      {"attr-acc-mode", "accumulation mode"},
      {"attr-dropout", "dropout"},
      {"attr-fpmath", "math mode"},
      {"attr-oscale", "scales"},
      {"attr-post-ops", "post-ops"},
      {"attr-rounding-mode", "rounding mode"},
      {"attr-scales", "scales"},
      {"attr-zero-points", "zero points"},
      {"encoding", "sparse encoding"},
      {"strides", "strides in memory"},
  };
  return titles;
}

/// Without quotes or repeats. An empty entry stands for the default.
std::vector<std::string> list_entries(std::string_view list) {
  const std::string text = without_marks(list, quote_marks);
  std::vector<std::string> entries;
  if (text.empty() || text.starts_with(',') || has_part(text, ",,")) {
    entries.emplace_back();
  }
  for (const std::string& entry : split(text, ',')) {
    add_once(entries, entry);
  }
  return entries;
}

/// From "bf16", "u8:s8:f32", or the older "u8s8f32" and "f32_wino".
Operands types_of(const std::string& text, bool is_pooling) {
  static const RE2 type(R"(:?((?:bf|[fsue])\d+(?:_e\dm\d)?))");
  std::vector<std::string> types;
  re2::StringPiece rest(text);
  for (std::string found; RE2::Consume(&rest, type, &found);) {
    types.push_back(found);
  }
  if (types.empty()) {
    // Our poolings' usual dtype is not benchdnn's.
    return {{text.empty() && is_pooling ? "f32" : text}};
  }
  // A fourth is the type of the sums.
  types.resize(std::min<std::size_t>(types.size(), 3));
  return {{types.front()}, {is_pooling ? "" : types[types.size() == 3 ? 1 : 0]}, {types.back()}};
}

/// What follows "conv" or "matmul" in the op's name. Empty for the forward pass.
std::string pass_suffix(const std::string& direction) {
  constexpr std::array<std::string_view, 6> directions{"fwd_b", "fwd_d", "fwd_i",
                                                       "bwd_d", "bwd_w", "bwd_wb"};
  const std::string_view known =
      direction.empty() ? "" : find_named(directions, direction, "--dir");
  if (!known.starts_with("bwd")) {
    return "";
  }
  return known == "bwd_d" ? "_bwd_data" : "_bwd_weights";
}

Layer pooling_by(std::string_view descriptor, const std::string& algorithm) {
  constexpr std::array<std::string_view, 6> algorithms{"max",    "pooling_max",
                                                       "avg_np", "pooling_avg_exclude_padding",
                                                       "avg_p",  "pooling_avg_include_padding"};
  const int number = algorithm.empty() ? 0 : parse_enum<int>(algorithms, algorithm, "--alg");
  return parse_benchdnn_pooling(descriptor, number < 2, number > 3);
}

Layer at_batch(Layer layer, const std::string& size) {
  const std::int64_t batch = size.empty() ? 0 : parse_integer(size, "--mb", 0, max_dimension);
  if (batch > 0 && layer.origin.batch.field == "m") {
    layer.fields["m"] = std::to_string(layer.origin.batch.size = batch);
  } else if (batch > 0 && layer.fields.contains("c")) {
    // A pooling's images may count the planes of its depth too.
    const std::int64_t planes = std::stoll(layer.fields.at("n")) / layer.origin.batch.size;
    layer.fields["n"] = std::to_string(batch * planes);
  }
  layer.origin.batch = layer.origin.batch.field.empty() ? BatchRule() : layer.origin.batch;
  return layer;
}

}  // namespace

bool BenchdnnOptions::names_a_driver(std::string_view word) {
  return word.starts_with("--") &&
         (contains(read_drivers, word.substr(2)) || contains(other_drivers, word.substr(2)));
}

void BenchdnnOptions::read(std::string_view word) {
  if (names_a_driver(word) || word == "--reset") {
    driver_ = word == "--reset" ? driver_ : std::string(word.substr(2));
    lists_.clear();
    return;
  }
  const std::size_t equals = word.find('=');
  if (equals == std::string_view::npos) {
    if (contains(multiplying, word.substr(2))) {
      lists_[std::string(word.substr(2))] = {lacks_equals_sign};
    }
    return;
  }
  static const std::map<std::string, std::string> synonyms{{"cfg", "dt"}, {"tag", "stag"}};
  std::string name(word.substr(2, equals - 2));
  name = synonyms.contains(name) ? synonyms.at(name) : name;
  const std::string value(word.substr(equals + 1));
  if (contains(multiplying, name)) {
    lists_[name] = list_entries(name.ends_with("tag") ? value : to_lower(value));
  } else if (value.find_first_not_of(",:\"'") == std::string::npos || value.starts_with("strict")) {
    lists_.erase(name);
  } else if (untimed_options().contains(name)) {
    lists_[name] = {"set"};
  }
}

void BenchdnnOptions::take_driver_from(const std::filesystem::path& file) {
  // The folder is called "conv", and a file "test_conv_ci".
  std::vector<std::string> hints = split(file.filename().string(), '_');
  hints.resize(hints.size() > 1 && (hints[0] == "test" || hints[0] == "harness") ? 2 : 0);
  hints.insert(hints.begin(), file.parent_path().filename().string());
  const auto found = std::ranges::find_first_of(hints, read_drivers);
  driver_ = driver_.empty() && found != hints.end() ? *found : driver_;
}

bool BenchdnnOptions::is_descriptor(std::string_view word) const {
  if (contains(other_drivers, driver_)) {
    static const RE2 sizes(R"((\d+x\d|[a-z]{1,3}\d+_?[a-z]{1,3}\d).*)");
    return RE2::FullMatch(to_re2(word), sizes);
  }
  return looks_like_benchdnn(word) || (driver_ == "matmul" && is_lettered_matmul(word));
}

const BenchdnnOptions::Values& BenchdnnOptions::values(const std::string& name) const {
  static const Values unset{""};
  const auto found = lists_.find(name);
  return found == lists_.end() ? unset : found->second;
}

BenchdnnOptions::Values BenchdnnOptions::batch_sizes(std::string_view descriptor) const {
  const bool has_batch =
      contains(Values{"", "conv", "ip", "pool"}, driver_) && !is_sized_matmul(descriptor);
  return has_batch ? values("mb") : Values{""};
}

double BenchdnnOptions::combinations() const {
  double count = 1;
  for (const auto& [name, entries] : lists_) {
    count *= static_cast<double>(entries.size());
  }
  return count;
}

/// One for each pass, or for each kind of pooling.
std::vector<Layer> BenchdnnOptions::layers_of(std::string_view descriptor, LoggedCall& call) const {
  if (driver_ == "matmul" || is_sized_matmul(descriptor)) {
    return {parse_benchdnn_matmul(descriptor)};
  }
  Values passes;
  for (const std::string& direction : values("dir")) {
    add_once(passes, pass_suffix(direction));
  }
  std::vector<Layer> layers;
  for (const std::string& pass : passes) {
    if (driver_ == "ip") {
      layers.emplace_back(parse_benchdnn_inner_product(descriptor)).fields["op"] = "matmul" + pass;
    } else if (driver_ != "pool") {
      Layer& layer = layers.emplace_back(driver_.empty() ? parse_lone_descriptor(descriptor)
                                                         : parse_benchdnn(descriptor));
      layer.fields["op"] = pass.empty() ? "conv_fwd" : "conv" + pass;
      layer.origin.batch.size = std::stoll(layer.fields.at("n"));
    } else if (pass.empty()) {
      std::ranges::transform(values("alg"), std::back_inserter(layers),
                             std::bind_front(pooling_by, descriptor));
    } else {
      add_once<std::string>(call.left_out, "the gradient of pooling");
    }
  }
  return layers;
}

std::vector<Operands> BenchdnnOptions::all_operands(bool is_pooling) const {
  std::vector<Operands> all;
  for (const std::string& types : values("dt")) {
    Operands operands = types_of(types, is_pooling);
    for (const std::string& tag : values("stag")) {
      operands.data.tag = tag.empty() && is_pooling ? "abx" : tag;
      // An inner product's weights have the same order, so that is no transposition.
      operands.data.tag = driver_ == "ip" ? "" : operands.data.tag;
      for (const std::string& result_tag : values("dtag")) {
        operands.result.tag = result_tag;
        all.push_back(operands);
      }
    }
  }
  return all;
}

LoggedCall BenchdnnOptions::problems_of(std::string_view descriptor) const {
  if (driver_ == "deconv" || contains(other_drivers, driver_)) {
    throw Unsupported(driver_ == "deconv" ? "transposed convolution (--deconv)"
                                          : "benchdnn's --" + driver_);
  }
  if (lists_.contains("encoding") || (lists_.contains("strides") && driver_ != "matmul")) {
    throw Unsupported("a problem with benchdnn's --encoding or --strides");
  }
  for (const auto& [name, entries] : lists_) {
    if (contains(entries, lacks_equals_sign)) {
      throw InputError(fmt::format("--{} needs an = before its value", name));
    }
  }
  LoggedCall call;
  const std::vector<Operands> operand_choices = all_operands(driver_ == "pool");
  for (const Layer& layer : layers_of(descriptor, call)) {
    for (const std::string& batch : values("mb")) {
      for (const Operands& operands : operand_choices) {
        call.add(at_batch(layer, batch), operands);
      }
    }
  }
  // Several entries of a list may mean the same to us.
  std::set<Fields> seen;
  std::erase_if(call.layers, [&](const Layer& layer) { return !seen.insert(layer.fields).second; });
  for (const auto& [name, title] : untimed_options()) {
    if (lists_.contains(name) && !call.layers.empty()) {
      add_once(call.left_out, fmt::format("the {} of {}", title, call.layers[0].fields.at("op")));
    }
  }
  const auto is_winograd = [](const std::string& entry) { return entry.ends_with("wino"); };
  if (!call.layers.empty() && (std::ranges::any_of(values("alg"), is_winograd) ||
                               std::ranges::any_of(values("dt"), is_winograd))) {
    call.left_out.push_back("the Winograd algorithm of " + call.layers[0].fields.at("op"));
  }
  return call;
}

}  // namespace opscope
