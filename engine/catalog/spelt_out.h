#pragma once

#include "engine/import/preset.h"

namespace opscope {

/// Whether these ops ask for an attention's two products: some are gradients, which `attention`
/// lacks, or they are products and no attention.
bool asks_for_products(const std::vector<std::string>& ops);

/// With each attention that its model spells out as two products and a softmax, as those.
Preset with_attention_spelt_out(const Preset& preset);

}  // namespace opscope
