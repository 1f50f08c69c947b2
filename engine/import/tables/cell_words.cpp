#include "engine/import/tables/cell_words.h"

#include <re2/re2.h>

#include <algorithm>
#include <array>

#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/ops/table.h"

namespace opscope::table_import {
namespace {

/// The first of the group of `spellings` that has the word, or else the word.
std::string usual_word(std::string_view word, std::initializer_list<const char*> spellings) {
  std::string plain = to_lower(word);
  std::ranges::replace_if(plain, [](char letter) { return letter == ' ' || letter == '-'; }, '_');
  for (const char* group : spellings) {
    if (const std::vector<std::string> words = split(group, ' '); contains(words, plain)) {
      return words.front();
    }
  }
  return plain;
}

}  // namespace

std::string usual_op(std::string_view word) {
  return usual_word(word, {"conv_fwd conv conv2d conv3d convolution", "matmul gemm",
                           "max_pool maxpool maxpool2d maxpooling2d",
                           "avg_pool avgpool avgpool2d averagepool averagepooling2d"});
}

std::string usual_pass(std::string_view word) {
  return usual_word(
      word, {"fwd forward fprop fwd_i fwd_d fwd_b inference", "bwd_data backward_data dgrad bwd_d",
             "bwd_weights backward_weights backward_filter bwd_filter wgrad wrw bwd_w"});
}

std::string usual_layout(std::string_view word) {
  return usual_word(word, {"nhwc ndhwc channels_last", "nchw ncdhw channels_first contiguous"});
}

bool is_foreign_layer(std::string_view word) {
  static const RE2 foreign(
      "(?i).*(transpose|deconv|batch_?norm|dropout|upsampl|embedding|lstm|concat|flatten).*");
  return RE2::FullMatch(word, foreign);
}

std::string field_for_word(std::string_view word) {
  constexpr std::array<std::string_view, 5> passes{"fwd", "bwd_data", "bwd_weights", "bwd",
                                                   "backward"};
  constexpr std::array<std::string_view, 6> dtypes{"f32", "tf32", "f16", "bf16", "s8", "s16"};
  if (is_foreign_layer(word) ||
      std::ranges::count(all_operators(), usual_op(word), &Operator::name) > 0) {
    return "op";
  }
  if (contains(passes, usual_pass(word))) {
    return "pass";
  }
  if (contains(dtypes, canonical_dtype_name(word))) {
    return "dtype";
  }
  return usual_layout(word) == "nchw" || usual_layout(word) == "nhwc" ? "layout" : "";
}

}  // namespace opscope::table_import
