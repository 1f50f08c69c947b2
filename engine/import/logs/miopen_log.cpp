#include <fmt/format.h>
#include <re2/re2.h>

#include <algorithm>
#include <array>
#include <ranges>

#include "engine/base/names.h"
#include "engine/import/foreign_shapes.h"
#include "engine/import/logs/log_line.h"
#include "engine/ops/convolution/conv_fields.h"

namespace opscope {
namespace {

constexpr std::string_view driver_name = "MIOpenDriver";

/// A command's flags. Each has a letter and a name, and is followed by a value.
class DriverFlags {
 public:
  /// `words` begin with the operation.
  explicit DriverFlags(const std::vector<std::string>& words) {
    const auto is_flag = [](const std::string& word) { return word.size() > 1 && word[0] == '-'; };
    auto word = words.begin() + 1;
    for (; word != words.end() && is_flag(*word); word += 2) {
      if (word + 1 == words.end()) {
        throw InputError(*word + " has no value");
      }
      const std::size_t length = word[1].find_last_not_of(",.:!?") + 1;
      given_.emplace_back(word[0], word[1].substr(0, length));
      if (length < word[1].size()) {
        return;  // A sentence goes on.
      }
    }
    // Prose may follow, but nothing that could stand for more flags.
    if (word != words.end() && (word->starts_with('$') || word->starts_with("..") ||
                                std::any_of(word, words.end(), is_flag))) {
      throw InputError("expected a flag of MIOpenDriver, not " + in_quotes(*word));
    }
  }

  std::string word(char letter, std::string_view name, std::string_view fallback) const {
    const auto last_first = std::views::reverse(given_);
    const auto found = std::ranges::find_if(last_first, [&](const auto& flag) {
      return flag.first == std::string{'-', letter} || flag.first == fmt::format("--{}", name);
    });
    return to_lower(found == last_first.end() ? fallback : found->second);
  }

  std::int64_t number(char letter, std::string_view name, std::int64_t fallback,
                      std::int64_t low = 1, std::int64_t high = max_dimension) const {
    return parse_integer(word(letter, name, std::to_string(fallback)),
                         fmt::format("-{} (--{})", letter, name), low, high);
  }

  /// Throws for a flag that sounds as if it changed the problem, unless it matches `known`.
  void require_known(const RE2& known) const {
    static const RE2 of_a_shape("--.*(stride|pad|dil|layout|group|kernel_size).*");
    for (const auto& [flag, value] : given_) {
      if (RE2::FullMatch(flag, of_a_shape) && !RE2::FullMatch(flag, known)) {
        throw InputError("MIOpenDriver's flag " + in_quotes(flag) + " is not known here");
      }
    }
  }

 private:
  std::vector<std::pair<std::string, std::string>> given_;
};

/// The letters for an axis's size, window, stride, pad and dilation.
struct AxisLetters {
  char axis;
  char in;
  char window;
  char stride;
  char pad;
  char dilation = 0;

  std::string name(std::string_view prefix) const { return fmt::format("{}_{}", prefix, axis); }
};

/// With `same`, the driver puts half of the missing cells on each side, and drops an odd one.
void apply_pad_mode(const std::string& mode, ConvShape& shape) {
  const auto all_are_one = [&](std::int64_t ConvAxis::* member) {
    return std::ranges::count(shape.axes, 1, member) == std::ssize(shape.axes);
  };
  if ((mode != "same" && mode != "valid") ||
      (!all_are_one(&ConvAxis::dilation) && !all_are_one(&ConvAxis::taps))) {
    return;
  }
  for (ConvAxis& axis : shape.axes) {
    const std::int64_t last_step = (axis.in - 1) % axis.stride + 1;
    axis.pad_begin = axis.pad_end =
        mode == "same" ? std::max<std::int64_t>(axis.taps - last_step, 0) / 2 : 0;
  }
}

ConvShape read_driver_convolution(const DriverFlags& flags) {
  constexpr std::array<AxisLetters, 3> letters{{{'d', '!', '@', '#', '$', '^'},
                                                {'h', 'H', 'y', 'u', 'p', 'l'},
                                                {'w', 'W', 'x', 'v', 'q', 'j'}}};
  ConvShape shape{flags.number('n', "batchsize", 100), flags.number('c', "in_channels", 3),
                  flags.number('k', "out_channels", 32),
                  std::max<std::int64_t>(flags.number('g', "group_count", 1, 0), 1),
                  flags.number('_', "spatial_dim", 2, 2, 3) == 3};
  for (std::size_t i = shape.is_3d ? 0 : 1; i < letters.size(); ++i) {
    const AxisLetters& own = letters[i];
    const std::int64_t pad = flags.number(own.pad, own.name("pad"), 0, 0);
    shape.axes[i] = {flags.number(own.in, own.name("in"), 32),
                     flags.number(own.window, own.name("fil"), 3),
                     flags.number(own.stride, own.name("conv_stride"), 1),
                     flags.number(own.dilation, own.name("dilation"), 1),
                     pad,
                     pad};
  }
  apply_pad_mode(flags.word('z', "pad_mode", "default"), shape);
  return shape;
}

LoggedCall convolution_call(const DriverFlags& flags, const std::string& type) {
  static const RE2 known(
      "--((conv_stride|pad|dilation|trans_output_pad)_[dhw]|pad_(mode|val)|(in|out|fil)_layout|"
      "group_count)");
  flags.require_known(known);
  if (flags.word('m', "mode", "conv") != "conv") {
    throw Unsupported("transposed convolution");
  }
  if (flags.number('Z', "tensor_vect", 0, 0) != 0 || flags.number('L', "vector_length", 1) != 1) {
    throw Unsupported("convolution of vectorized tensors");
  }
  const auto cast_type = [&](char letter, const char* name, const std::string& fallback) {
    const std::string cast = flags.word(letter, name, "-1");
    return cast == "-1" ? fallback : canonical_dtype_name(cast);
  };
  const Operands operands{
      {cast_type('U', "in_cast_type", type), flags.word('I', "in_layout", "nchw")},
      {cast_type('R', "wei_cast_type", "")},
      {cast_type('T', "out_cast_type", ""), flags.word('O', "out_layout", "")}};
  Layer layer{.fields =
                  parse_key_fields(to_shape(read_driver_convolution(flags), Dtype::f32).key())};
  const std::int64_t passes = flags.number('F', "forw", 0, 0, 7);
  LoggedCall logged;
  for (const auto& [bit, op] :
       {std::pair{1, "conv_fwd"}, {2, "conv_bwd_data"}, {4, "conv_bwd_weights"}}) {
    if (passes == 0 || (passes & bit) != 0) {
      layer.fields["op"] = op;
      logged.add(layer, operands);
    }
  }
  return logged;
}

/// Older drivers have a flag for each size. Newer ones have `--input 6x40x23x23,NCHW`, or strides
/// in place of the layout.
std::vector<std::int64_t> pooled_sizes(const DriverFlags& flags, std::string& tag) {
  const std::vector<std::string> parts = split(flags.word('W', "input", ""), ',');
  if (parts.empty() || parts[0].find('x') == std::string::npos) {
    std::vector sizes{flags.number('n', "batchsize", 100), flags.number('c', "in_channels", 3),
                      flags.number('H', "in_h", 32), flags.number('W', "in_w", 32)};
    if (flags.number('d', "spatial_dim", 2, 2, 3) == 3) {
      sizes.insert(sizes.begin() + 2, flags.number('D', "in_d", 32));
    }
    return sizes;
  }
  std::vector<std::int64_t> sizes = parse_sizes(parts[0], 'x', "a size of --input");
  if (sizes.size() != 4 && sizes.size() != 5) {
    throw InputError("--input must have 4 or 5 sizes, not " + in_quotes(parts[0]));
  }
  if (parts.size() > 1) {
    tag = parts[1].find('x') == std::string::npos
              ? parts[1]
              : layout_of_strides(sizes, parse_sizes(parts[1], 'x', "a stride of --input"));
  }
  return sizes;
}

LoggedCall pooling_call(const DriverFlags& flags, const std::string& type) {
  constexpr std::array<AxisLetters, 3> letters{
      {{'d', 'D', 'Z', 's', 'o'}, {'h', 'H', 'y', 'v', 'p'}, {'w', 'W', 'x', 'u', 'q'}}};
  constexpr std::array<std::string_view, 3> modes{"max", "avg", "avg_in"};
  static const RE2 known("--((pool_stride|pad)_[dhw]|pad_(mode|val))");
  flags.require_known(known);
  if (flags.word('z', "pad_mode", "default") != "default") {
    throw Unsupported("pooling with a pad mode");
  }
  std::string tag = "nchw";
  const std::vector<std::int64_t> sizes = pooled_sizes(flags, tag);
  ConvShape shape{sizes[0], sizes[1], sizes[1], 1, sizes.size() == 5};
  for (std::size_t i = shape.is_3d ? 0 : 1; i < letters.size(); ++i) {
    const AxisLetters& own = letters[i];
    const std::int64_t pad = flags.number(own.pad, own.name("pad"), 0, 0);
    shape.axes[i] = {sizes[sizes.size() - 3 + i],
                     flags.number(own.window, own.name("win"), 3),
                     flags.number(own.stride, own.name("pool_stride"), 1),
                     1,
                     pad,
                     pad};
  }
  const std::string_view mode = find_named(modes, flags.word('m', "mode", "max"), "pooling mode");
  // The library logs a gradient as a command that runs both passes.
  const bool is_forward = flags.number('F', "forw", 0, 0) == 1;
  LoggedCall logged;
  logged.add({.count = is_forward ? 1 : 0,
              .fields = pooling_fields(shape, mode == "max", mode == "avg_in")},
             {{type, tag}});
  if (!is_forward) {
    logged.left_out.emplace_back("the gradient of pooling");
  }
  return logged;
}

LoggedCall product_call(const DriverFlags& flags, const std::string& type) {
  const std::int64_t batch = flags.number('b', "batch_count", 1);
  const std::int64_t k = flags.number('k', "a_w", 256);
  Layer layer{.fields = matmul_fields({batch, flags.number('m', "a_h", 256), k},
                                      {batch, k, flags.number('n', "b_w", 256)})};
  layer.fields["op"] = "matmul";
  const bool is_transposed =
      (flags.number('u', "transA", 0, 0) != 0) != (flags.number('C', "isColMajor", 0, 0) != 0);
  LoggedCall logged;
  logged.add(layer, {{type, is_transposed ? "ba" : "ab"}});
  return logged;
}

/// Up to where a shell, or Markdown, would end it. `-#` is a flag.
std::string_view command_in(std::string_view text) {
  text = text.substr(0, text.find(driver_name));
  return text.substr(0, std::min(text.find_first_of("`|;&<>)"), text.find(" #")));
}

std::vector<std::string> command_words(std::string_view call) {
  std::string text(call.substr(0, call.find_last_not_of(" \t.,") + 1));
  std::ranges::replace_if(
      text, [](char letter) { return contains(std::string_view("\t=\"'"), letter); }, ' ');
  return split(text, ' ');
}

}  // namespace

std::optional<std::string_view> take_miopen_call(std::string_view& line) {
  for (std::size_t start = line.find(driver_name); start != std::string_view::npos;
       start = line.find(driver_name)) {
    const std::string_view command = command_in(line.substr(start + driver_name.size()));
    line.remove_prefix(start + driver_name.size() + command.size());
    // Its name may go on, as in .exe. Then come the operation and a flag.
    const std::string_view call =
        trim(command.substr(std::min(command.find_first_of(" \t"), command.size())));
    const std::size_t flag = call.find_first_not_of(" \t", call.find_first_of(" \t"));
    if (flag != std::string_view::npos && call[flag] == '-' && !call.starts_with('-')) {
      return call;
    }
  }
  return std::nullopt;
}

LoggedCall parse_miopen_call(std::string_view call) {
  static const std::map<std::string, std::string> types{
      {"", "f32"}, {"fp16", "f16"}, {"bfp16", "bf16"}, {"int8", "s8"}};
  const std::vector<std::string> words = command_words(call);
  const std::string operation = words.empty() ? "" : words[0];
  for (const auto& [name, read] : {std::pair{std::string_view("conv"), &convolution_call},
                                   {"pool", &pooling_call},
                                   {"gemm", &product_call}}) {
    if (operation.starts_with(name) && types.contains(operation.substr(name.size()))) {
      return read(DriverFlags(words), types.at(operation.substr(name.size())));
    }
  }
  throw Unsupported("MIOpenDriver " + shortened(operation, 40));
}

}  // namespace opscope
