#include "engine/import/logged_call.h"

#include <fmt/format.h>

#include <array>

#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

bool is_nchw(std::string_view tag) {
  constexpr std::array<std::string_view, 7> tags{"abx", "abc",  "abcd", "abcde",
                                                 "ncw", "nchw", "ncdhw"};
  return contains(tags, tag);
}

bool is_nhwc(std::string_view tag) {
  constexpr std::array<std::string_view, 7> tags{"axb", "acb",  "acdb", "acdeb",
                                                 "nwc", "nhwc", "ndhwc"};
  return contains(tags, tag);
}

/// A tag with a block size is some library's own choice.
bool is_librarys_own(std::string_view tag) {
  return tag.empty() || tag == "any" || tag == "undef" || tag == "blocked" ||
         tag.find_first_of("0123456789") != std::string_view::npos;
}

std::string layout_of(const Operands& operands) {
  const std::string& other = operands.result.tag;
  // Left to choose, a library gives the input the layout of the output.
  const bool is_open = operands.data.tag.empty() || operands.data.tag == "any";
  const std::string& tag = is_open ? other : operands.data.tag;
  if ((is_nchw(tag) && is_nhwc(other)) || (is_nhwc(tag) && is_nchw(other))) {
    throw Unsupported(fmt::format("from the layout {} to {}", tag, other));
  }
  if (is_nchw(tag) || is_nhwc(tag)) {
    return is_nchw(tag) ? "nchw" : "nhwc";
  }
  return is_librarys_own(tag) ? "native" : throw Unsupported("in the layout " + in_quotes(tag));
}

/// The pass's first input, its second, and its output.
std::array<std::string, 3> types_in_pass(const Operator& op, const Operands& operands) {
  const auto& [data, weights, result] = operands;
  if (op.name.ends_with("bwd_data")) {
    return {result.type.empty() ? data.type : result.type, weights.type, data.type};
  }
  return op.name.ends_with("bwd_weights") ? std::array{data.type, result.type, weights.type}
                                          : std::array{data.type, weights.type, result.type};
}

/// Returns the dtype, and adds to `differences`.
std::string dtype_of(const Operator& op, const Operands& operands,
                     std::vector<std::string>& differences) {
  const auto [first, second, output] = types_in_pass(op, operands);
  const auto has = [&](const std::string& name) {
    return contains(names_of(op.dtypes, [](Dtype dtype) { return name_of(dtype); }), name);
  };
  std::string dtype = first == "u8" && !has(first) ? "s8" : first;
  if (!has(dtype)) {
    throw Unsupported("in " + in_quotes(first));
  }
  const auto compare = [&](const std::string& theirs, const std::string& ours, const char* part) {
    if (!theirs.empty() && theirs != ours) {
      differences.push_back(
          fmt::format("{} {} of {}, timed as {}", shortened(theirs, 20), part, op.name, ours));
    }
  };
  compare(first, dtype, "input");
  compare(second, dtype, op.name.ends_with("bwd_weights") ? "gradient" : "weights");
  compare(output, dtype == "s8" && !op.is_light ? "s32" : dtype, "output");
  return dtype;
}

}  // namespace

void LoggedCall::add(Layer layer, const Operands& operands) {
  const Operator& op = find_operator(layer.fields.at("op"));
  const std::string& tag = operands.data.tag;
  std::vector<std::string> differences;
  try {
    if (!operands.data.type.empty()) {
      layer.fields["dtype"] = dtype_of(op, operands, differences);
    }
    if (op.has_layout && !(tag + operands.result.tag).empty()) {
      layer.fields["layout"] = layout_of(operands);
    } else if (!is_librarys_own(tag) && !std::ranges::is_sorted(tag)) {
      differences.push_back(fmt::format("transposed input of {}, timed as row-major", op.name));
    }
  } catch (const Unsupported& reason) {
    add_once(left_out, fmt::format("{} {}", op.name, reason.what()));
    return;
  }
  for (const std::string& difference : differences) {
    add_once(left_out, difference);
  }
  layers.push_back(std::move(layer));
}

}  // namespace opscope
