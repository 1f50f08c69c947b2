#pragma once

#include "engine/analysis/token_rates.h"
#include "engine/document/chart.h"

namespace opscope {

// What the topics of networks and of tokens both say.

/// `text`, and in brackets whatever qualifies the sum.
std::string sum_with_marks(const std::string& text, const LayerSum& sum);
/// Its stacks, and the best of all unless one of those is as fast.
std::vector<const StackSum*> shown_sums(const NetworkSum& network);
/// "12%". Empty for next to nothing.
std::string share_text(double share);
/// "12% borrowed", and for a kernel's stack "40% on the library". It may be empty.
std::string borrowed_text(const LayerSum& sum);
/// Its time with its marks. Empty if it has none.
std::string sum_text(const std::optional<LayerSum>& sum);
/// To follow the time of `totals[which]`: " without quantizing, or 4.3 ms with it". Only for s8.
std::string quantizing_words(const StackSum& sum, std::size_t which);
/// " on oneDNN".
std::string on_stack(const std::string& stack);
/// The group is made if the chart lacks it.
void add_to_group(Chart& chart, const std::string& label, Bar bar);
/// `text` with its marks, or else "incomplete".
std::string with_marks(const std::string& text, const TokenRate& rate);
/// "11.2 tokens/s", or for a prefill its time.
std::string describe_rate(const TokenRate& rate);
/// "weights 4.21 GiB and cache 512 MiB: they fit in 22.0 GiB".
std::string describe_memory(const TokenRate& rate);

}  // namespace opscope
