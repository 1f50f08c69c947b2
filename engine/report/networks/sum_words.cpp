#include "engine/report/networks/sum_words.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/document/prose.h"

namespace opscope {
namespace {

std::string size_text(double bytes) {
  return format_bytes(static_cast<std::int64_t>(std::min(bytes, 0x1p62)));
}

}  // namespace

std::string sum_with_marks(const std::string& text, const LayerSum& sum) {
  std::vector<std::string> marks =
      split(marked(sum.complete ? "" : "incomplete", sum.inexact, sum.disturbed), ' ');
  if (const std::string borrowed = borrowed_text(sum); !borrowed.empty()) {
    marks.push_back(borrowed);
  }
  return marks.empty() ? text : fmt::format("{} ({})", text, join(marks));
}

std::string share_text(double share) {
  constexpr double least_share = 0.005;
  return share < least_share ? "" : fmt::format("{:.0f}%", std::max(100 * share, 1.0));
}

std::string borrowed_text(const LayerSum& sum) {
  std::vector<std::string> parts;
  for (const auto& [share, words] :
       {std::pair{sum.borrowed_share(), " borrowed"}, {sum.library_share(), " on the library"}}) {
    if (const std::string text = share_text(share); !text.empty()) {
      parts.push_back(text + words);
    }
  }
  return join(parts);
}

std::string sum_text(const std::optional<LayerSum>& sum) {
  if (!sum || sum->timing.median_us == 0) {
    return "";
  }
  return marked(format_time(sum->timing.median_us), sum->inexact, sum->disturbed) +
         (sum->complete ? "" : " incomplete");
}

std::string quantizing_words(const StackSum& sum, std::size_t which) {
  if (!sum.quantizing) {
    return sum.element_type == Dtype::s8 ? " without quantizing" : "";
  }
  const auto [without, with] = sum.times_around_quantizing(which);
  return sum.counts_quantizing
             ? fmt::format(" with quantizing, or {} without", format_time(without))
             : fmt::format(" without quantizing, or {} with it", format_time(with));
}

std::string on_stack(const std::string& stack) {
  return (stack == best_of_all ? " with " : " on ") + stack_title(stack) +
         (stack == best_of_all ? " implementations" : "");
}

void add_to_group(Chart& chart, const std::string& label, Bar bar) {
  const auto group = std::ranges::find(chart.groups, label, &BarGroup::label);
  (group == chart.groups.end() ? chart.groups.emplace_back(BarGroup{label}) : *group)
      .bars.push_back(std::move(bar));
}

std::string with_marks(const std::string& text, const TokenRate& rate) {
  return rate.time.complete ? marked(text, rate.time.inexact, rate.time.disturbed) : "incomplete";
}

std::string describe_rate(const TokenRate& rate) {
  if (rate.phase.trains() && rate.tokens_per_s) {
    return with_marks(fmt::format("{} a step, {} tokens/s", format_time(rate.time.timing.median_us),
                                  format_number(*rate.tokens_per_s)),
                      rate);
  }
  if (rate.phase.name != "decode") {
    return with_marks(format_time(rate.time.timing.median_us), rate);
  }
  return with_marks(format_number(rate.tokens_per_s.value_or(0)) + " tokens/s", rate) +
         (rate.bound_tokens_per_s
              ? "; memory bandwidth allows " + format_number(*rate.bound_tokens_per_s)
              : "");
}

std::string describe_memory(const TokenRate& rate) {
  const std::string sizes = fmt::format(
      "{}weights {}{}", rate.phase.gpus > 1 ? "on each GPU, " : "", size_text(rate.weight_bytes),
      rate.phase.trains() ? "" : " and cache " + size_text(rate.cache_bytes));
  return rate.fits() ? fmt::format("{}: they {} in {}", sizes, *rate.fits() ? "fit" : "do not fit",
                                   format_bytes(rate.phase.device_bytes))
                     : sizes;
}

std::vector<const StackSum*> shown_sums(const NetworkSum& network) {
  std::vector<const StackSum*> sums =
      mapped<const StackSum*>(network.stacks, [](const StackSum& sum) { return &sum; });
  const auto time_of = [](const StackSum* sum) {
    return sum->totals[sum->whole()]->timing.median_us;
  };
  if (std::ranges::count(sums, time_of(&network), time_of) == 0) {
    sums.push_back(&network);
  }
  return sums;
}

}  // namespace opscope
