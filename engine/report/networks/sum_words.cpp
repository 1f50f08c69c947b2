#include "engine/report/networks/sum_words.h"

#include <fmt/format.h>

#include "engine/base/units.h"
#include "engine/document/prose.h"

namespace opscope {
namespace {

std::string size_text(double bytes) {
  return format_bytes(static_cast<std::int64_t>(std::min(bytes, 0x1p62)));
}

}  // namespace

std::string sum_with_marks(const std::string& text, const LayerSum& sum) {
  const std::string marks =
      join(split(marked(sum.complete ? "" : "incomplete", sum.inexact, sum.disturbed), ' '));
  return marks.empty() ? text : fmt::format("{} ({})", text, marks);
}

std::string with_marks(const std::string& text, const TokenRate& rate) {
  return rate.time.complete ? marked(text, rate.time.inexact, rate.time.disturbed) : "incomplete";
}

std::string describe_rate(const TokenRate& rate) {
  if (rate.phase.name != "decode") {
    return with_marks(format_time(rate.time.timing.median_us), rate);
  }
  return with_marks(format_number(rate.tokens_per_s.value_or(0)) + " tokens/s", rate) +
         (rate.bound_tokens_per_s
              ? "; memory bandwidth allows " + format_number(*rate.bound_tokens_per_s)
              : "");
}

std::string describe_memory(const TokenRate& rate) {
  const std::string sizes = fmt::format("weights {} and cache {}", size_text(rate.weight_bytes),
                                        size_text(rate.cache_bytes));
  return rate.fits() ? fmt::format("{}: they {} in {}", sizes, *rate.fits() ? "fit" : "do not fit",
                                   format_bytes(rate.phase.device_bytes))
                     : sizes;
}

}  // namespace opscope
