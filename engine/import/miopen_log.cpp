#include <fmt/format.h>

#include <span>

#include "engine/base/names.h"
#include "engine/import/log_line.h"

namespace opscope {
namespace {

struct Flag {
  std::string_view letter;
  std::string_view word;
  std::string_view field;
};

constexpr std::array<Flag, 24> driver_flags{{
    {"-n", "--batchsize", "n"},
    {"-c", "--in_channels", "c"},
    {"-k", "--out_channels", "k"},
    {"-!", "--in_d", "d"},
    {"-H", "--in_h", "h"},
    {"-W", "--in_w", "w"},
    {"-@", "--fil_d", "t"},
    {"-y", "--fil_h", "r"},
    {"-x", "--fil_w", "s"},
    {"-$", "--pad_d", "pad_d"},
    {"-p", "--pad_h", "pad_h"},
    {"-q", "--pad_w", "pad_w"},
    {"-#", "--conv_stride_d", "stride_d"},
    {"-u", "--conv_stride_h", "stride_h"},
    {"-v", "--conv_stride_w", "stride_w"},
    {"-^", "--dilation_d", "dilation_d"},
    {"-l", "--dilation_h", "dilation_h"},
    {"-j", "--dilation_w", "dilation_w"},
    {"-g", "--group_count", "groups"},
    {"-_", "--spatial_dim", "axes"},
    {"-F", "--forw", "passes"},
    {"-m", "--mode", "mode"},
    {"-z", "--pad_mode", "padding"},
    {"-I", "--in_layout", "layout"},
}};

/// The driver's other flags say how it runs, not what.
Fields read_flags(const std::vector<std::string>& words) {
  Fields fields;
  for (std::size_t i = 1; i < words.size(); ++i) {
    const auto* const flag = std::ranges::find_if(driver_flags, [&](const Flag& known) {
      return words[i] == known.letter || words[i] == known.word;
    });
    if (flag == driver_flags.end()) {
      continue;
    }
    if (++i == words.size()) {
      throw InputError(fmt::format("{} has no value", words[i - 1]));
    }
    const bool is_word =
        flag->field == "mode" || flag->field == "padding" || flag->field == "layout";
    fields[std::string(flag->field)] =
        is_word ? to_lower(words[i])
                : std::to_string(parse_integer(words[i], words[i - 1], 0, max_dimension));
  }
  for (const Flag& flag : std::span(driver_flags).first(9)) {
    if (!fields.contains(flag.field) && flag.field != "d" && flag.field != "t") {
      throw InputError(fmt::format("{} ({}) is missing", flag.letter, flag.word));
    }
  }
  return fields;
}

}  // namespace

std::optional<std::string_view> find_miopen_call(std::string_view line) {
  constexpr std::string_view program = "MIOpenDriver ";
  const std::size_t start = line.rfind(program);
  if (start == std::string_view::npos || line.find(" -", start) == std::string_view::npos) {
    return std::nullopt;
  }
  return trim(line.substr(start + program.size()));
}

LoggedCall parse_miopen_call(std::string_view call) {
  static const std::map<std::string, std::string> dtypes{
      {"conv", "f32"}, {"convfp16", "f16"}, {"convbfp16", "bf16"}, {"convint8", "s8"}};
  const std::vector<std::string> words = split(call, ' ');
  if (!dtypes.contains(words.at(0))) {
    return {{}, "MIOpenDriver " + words[0].substr(0, 40)};
  }
  Fields fields = read_flags(words);
  if (take(fields, "mode").value_or("conv") != "conv") {
    return {{}, "transposed convolution"};
  }
  // Two-dimensional lines may carry any depth values.
  if (take(fields, "axes") != "3") {
    std::erase_if(fields, [](const auto& field) {
      return field.first == "d" || field.first == "t" || field.first.ends_with("_d");
    });
  }
  if (const std::string padding = take(fields, "padding").value_or("default");
      padding != "default") {
    std::erase_if(fields, [](const auto& field) { return field.first.starts_with("pad_"); });
    fields["padding"] = padding;
  }
  if (fields.contains("layout")) {
    fields["layout"] = fields.at("layout").ends_with("wc") ? "nhwc" : "nchw";
  }
  fields["dtype"] = dtypes.at(words[0]);
  const std::int64_t passes = parse_integer(take(fields, "passes").value_or("0"), "-F", 0, 7);
  LoggedCall logged;
  for (const auto& [bit, op] :
       {std::pair{1, "conv_fwd"}, {2, "conv_bwd_data"}, {4, "conv_bwd_weights"}}) {
    if (passes == 0 || (passes & bit) != 0) {
      logged.layers.emplace_back(Layer{.fields = fields}).fields["op"] = op;
    }
  }
  return logged;
}

}  // namespace opscope
