#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.h"
#include "engine/import/benchdnn.h"
#include "engine/import/foreign_shapes.h"
#include "engine/import/log_line.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

/// The fields of a call, after "exec" and the engine.
enum CallField : std::uint8_t {
  kind,
  implementation,
  direction,
  tensors,
  attributes,
  algorithm,
  descriptor,
  field_count
};

std::array<std::string_view, field_count> fields_of(std::string_view call) {
  std::array<std::string_view, field_count> fields;
  for (std::string_view& field : fields) {
    field = call.substr(0, call.find(','));
    call.remove_prefix(std::min(field.size() + 1, call.size()));
  }
  return fields;
}

/// The first tensor is written src_f32::blocked:acdb:f0, or later src:f32:a:blocked:acdb::f0.
void read_source(std::string_view text, const Operator& op, LoggedCall& call) {
  std::string source(text.substr(0, text.find(' ')));
  std::ranges::replace(source, '_', ':');
  const std::vector<std::string> words = split(source, ':');
  const auto has = [&](const char* word) { return contains(words, word); };
  const std::vector<std::string> dtypes =
      names_of(op.dtypes(), [](Dtype dtype) { return name_of(dtype); });
  Fields& fields = call.layers.front().fields;
  if (const auto named = std::ranges::find_first_of(words, dtypes); named != words.end()) {
    fields["dtype"] = *named;
  } else if (has("u8")) {
    fields["dtype"] = "s8";
    call.left_out = fmt::format("u8 input of {}, which is timed as s8", op.name());
  } else {
    call = {{}, fmt::format("{} of {}", op.name(), in_quotes(source))};
    return;
  }
  if (op.has_layout()) {
    const bool is_plain = has("abc") || has("abcd") || has("abcde");
    fields["layout"] = is_plain ? "nchw" : "native";
    if (has("acb") || has("acdb") || has("acdeb")) {
      fields["layout"] = "nhwc";
    }
  }
}

LoggedCall read_pooling(const std::array<std::string_view, field_count>& call) {
  if (!call[direction].starts_with("forward")) {
    return {{}, "the gradient of pooling"};
  }
  const bool is_max = call[algorithm].find("max") != std::string_view::npos;
  const bool counts_padding = call[algorithm].find("include") != std::string_view::npos;
  try {
    return {{{.fields = pooling_fields(parse_benchdnn_pooling(call[descriptor]), is_max,
                                       counts_padding)}}};
  } catch (const Unsupported& reason) {
    return {{}, reason.what()};
  }
}

}  // namespace

std::optional<std::string_view> find_onednn_call(std::string_view line) {
  const std::size_t marker = line.find("_verbose,");
  const std::size_t exec = marker == std::string_view::npos ? marker : line.find(",exec,", marker);
  if (exec == std::string_view::npos) {
    return std::nullopt;
  }
  const std::size_t start = line.find(',', exec + 6);
  const std::size_t end = line.rfind(',');
  return start < end ? line.substr(start + 1, end - start - 1) : "";
}

LoggedCall parse_onednn_call(std::string_view call) {
  const auto fields = fields_of(call);
  // The last field has been taken off as the time, so a line that stops early lacks its descriptor.
  if (fields[descriptor].empty()) {
    return {{}, "a oneDNN line that is cut short"};
  }
  std::string pass;
  if (fields[direction] == "backward_data" || fields[direction] == "backward_weights") {
    pass = fields[direction] == "backward_data" ? "_bwd_data" : "_bwd_weights";
  }
  LoggedCall logged;
  if (fields[kind] == "convolution") {
    logged.layers = {parse_benchdnn(fields[descriptor])};
    logged.layers[0].fields["op"] = "conv" + (pass.empty() ? "_fwd" : pass);
  } else if (fields[kind] == "inner_product" || fields[kind] == "matmul") {
    logged.layers = {fields[kind] == "matmul" ? parse_benchdnn_matmul(fields[descriptor])
                                              : parse_benchdnn_inner_product(fields[descriptor])};
    logged.layers[0].fields["op"] = "matmul" + pass;
  } else if (fields[kind].starts_with("pooling")) {
    logged = read_pooling(fields);
  } else {
    logged.left_out = fields[kind].substr(0, 40);
  }
  if (!logged.layers.empty()) {
    read_source(fields[tensors], find_operator(logged.layers[0].fields.at("op")), logged);
  }
  return logged;
}

}  // namespace opscope
