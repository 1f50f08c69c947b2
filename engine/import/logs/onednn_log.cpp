// A call is: the engine, the kind, the implementation, the pass, the tensors, the attributes, the
// algorithm, the descriptor. Older versions lack the engine or the attributes.

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "engine/base/names.h"
#include "engine/import/benchdnn.h"
#include "engine/import/foreign_text.h"
#include "engine/import/logs/log_line.h"

namespace opscope {
namespace {

constexpr std::string_view marker = "_verbose,";

struct VerboseCall {
  explicit VerboseCall(std::string_view rest) {
    if (rest.starts_with("cpu") || rest.starts_with("gpu")) {
      take_field(rest);
    }
    for (std::string_view* field : {&kind, &implementation, &direction, &tensors}) {
      *field = take_field(rest);
    }
    if (const std::size_t comma = rest.rfind(','); comma != std::string_view::npos) {
      remarks = rest.substr(0, comma);
      descriptor = rest.substr(comma + 1);
    }
  }

  static std::string_view take_field(std::string_view& rest) {
    const std::string_view field = rest.substr(0, rest.find(','));
    rest.remove_prefix(std::min(field.size() + 1, rest.size()));
    return field;
  }

  bool is_layer() const {
    return kind.starts_with("pooling") || kind == "convolution" || kind == "inner_product" ||
           kind == "matmul" || kind == "gemm_api";
  }

  std::string_view kind;
  std::string_view implementation;
  std::string_view direction;
  std::string_view tensors;
  std::string_view remarks;  ///< The attributes and the algorithm.
  std::string_view descriptor;
};

/// MKL-DNN 0.x tells the type only through its implementation's name.
std::string type_by_name(std::string_view implementation) {
  for (const auto& [word, type] : {std::pair{"int8", "s8"},
                                   {"s8", "s8"},
                                   {"_int:", "s8"},
                                   {"bf16", "bf16"},
                                   {"16:", "int16"}}) {
    if (has_part(implementation, word)) {
      return type;
    }
  }
  return "f32";
}

/// A tensor is written fsrc:nchw, then src_f32::blocked:acdb:f0, then src:f32:a:blocked:acdb::f0.
Operand read_operand(const VerboseCall& call, const std::vector<std::string>& roles) {
  for (std::string tensor : split(call.tensors, ' ')) {
    std::ranges::replace(tensor, '_', ':');
    std::vector<std::string> words = split(tensor, ':');
    std::erase(words, "diff");
    if (words.size() < 2) {
      continue;
    }
    if (words[0].starts_with('f') && contains(roles, words[0].substr(1))) {
      return {type_by_name(call.implementation), words[1]};
    }
    if (contains(roles, words[0])) {
      if (contains(words, "sparse")) {
        throw Unsupported(fmt::format("sparse {}", call.kind));
      }
      const auto blocked = std::ranges::find(words, "blocked");
      return {words[1], words.end() - blocked > 1 ? blocked[1] : "any"};
    }
  }
  return {};
}

Layer read_verbose_layer(const VerboseCall& call) {
  if (call.kind.starts_with("pooling")) {
    if (!call.direction.starts_with("forward")) {
      throw Unsupported("the gradient of pooling");
    }
    return {.fields = parse_benchdnn_pooling(call.descriptor, has_part(call.remarks, "pooling_max"),
                                             has_part(call.remarks, "include"))
                          .fields};
  }
  std::string pass;
  if (call.direction.starts_with("backward")) {
    pass = call.direction == "backward_data" ? "_bwd_data" : "_bwd_weights";
  }
  if (call.kind == "convolution") {
    Layer layer = parse_benchdnn(call.descriptor);
    layer.fields["op"] = "conv" + (pass.empty() ? "_fwd" : pass);
    return layer;
  }
  if (!call.is_layer()) {
    const bool is_number = call.kind.find_first_not_of("0123456789") == std::string_view::npos;
    throw Unsupported(is_number ? "a partition of a oneDNN graph" : shortened(call.kind, 40));
  }
  Layer layer = call.kind == "inner_product" ? parse_benchdnn_inner_product(call.descriptor)
                                             : parse_benchdnn_matmul(call.descriptor);
  layer.fields["op"] = "matmul" + pass;
  return layer;
}

void list_attributes(const VerboseCall& call, const std::string& op, LoggedCall& logged) {
  constexpr std::array<std::pair<const char*, const char*>, 9> attributes{{
      {"post-ops", "post-ops"},
      {"post_ops", "post-ops"},
      {"scale", "scales"},
      {"zero-points", "zero points"},
      {"zero_points", "zero points"},
      {"fpmath", "math mode"},
      {"acc-mode", "accumulation mode"},
      {"dropout", "dropout"},
      {"winograd", "Winograd algorithm"},
  }};
  for (const auto& [word, title] : attributes) {
    if (has_part(call.remarks, word) && !has_part(call.remarks, std::string(word) + ":strict")) {
      add_once(logged.left_out, fmt::format("the {} of {}", title, op));
    }
  }
}

bool is_time(std::string_view field) {
  const std::size_t digits = std::min(field.find_first_not_of("0123456789"), field.size());
  return digits > 0 &&
         (digits == field.size() || contains(std::string_view(". \te"), field[digits]));
}

}  // namespace

std::optional<std::string_view> find_onednn_call(std::string_view line) {
  constexpr std::string_view exec = ",exec,";
  const std::size_t start = line.find(exec, line.find(marker));
  if (start == std::string_view::npos) {
    return std::nullopt;
  }
  line.remove_prefix(start + exec.size());
  const std::size_t end = line.rfind(',');
  return end != std::string_view::npos && is_time(line.substr(end + 1)) ? line.substr(0, end) : "";
}

bool is_onednn_layer(std::string_view call) {
  return VerboseCall(call).is_layer();
}

LoggedCall parse_onednn_call(std::string_view text) {
  const VerboseCall call(text);
  if (call.descriptor.empty()) {
    throw Unsupported("a oneDNN line that is cut short");
  }
  if (has_part(text, marker)) {
    throw Unsupported("oneDNN lines that ran into each other");
  }
  const Layer layer = in_context(std::string(call.kind), [&] { return read_verbose_layer(call); });
  Operands operands{read_operand(call, {"src", "data"}), read_operand(call, {"wei"}),
                    read_operand(call, {"dst"})};
  if (operands.data.type.empty()) {
    throw Unsupported(fmt::format("{} of {}", call.kind, in_quotes(call.tensors)));
  }
  if (call.kind == "inner_product") {
    operands.data.tag.clear();  // Its weights have the same order, so that is no transposition.
  }
  LoggedCall logged;
  logged.add(layer, operands);
  if (!logged.layers.empty()) {
    list_attributes(call, layer.fields.at("op"), logged);
  }
  return logged;
}

}  // namespace opscope
