#pragma once

#include "engine/analysis/token_rates.h"

namespace opscope {

// What the topics of networks and of tokens both say.

/// `text`, and in brackets whatever qualifies the sum.
std::string sum_with_marks(const std::string& text, const LayerSum& sum);
/// `text` with its marks, or else "incomplete".
std::string with_marks(const std::string& text, const TokenRate& rate);
/// "11.2 tokens/s", or for a prefill its time.
std::string describe_rate(const TokenRate& rate);
/// "weights 4.21 GiB and cache 512 MiB: they fit in 22.0 GiB".
std::string describe_memory(const TokenRate& rate);

}  // namespace opscope
