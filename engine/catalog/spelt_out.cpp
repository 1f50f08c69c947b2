#include "engine/catalog/spelt_out.h"

#include <fmt/format.h>

#include "engine/base/names.h"
#include "engine/import/foreign_shapes.h"
#include "engine/model/operator.h"
#include "engine/ops/transformer/attention.h"

namespace opscope {
namespace {

void add_attentions_parts(const Layer& whole, std::vector<Layer>& layers) {
  const Shape shape = attention().make_shape(shape_fields(whole.fields), Dtype::f32);
  const AttentionShape sizes = as_attention(shape);
  const std::int64_t heads = product_of(std::array{sizes.batch, sizes.heads}, "batch");
  const auto add = [&](const char* name, const std::string& key) -> Layer& {
    Layer& part = layers.emplace_back(whole);
    part.name = fmt::format("{} of {}", name, attention().describe(shape));
    part.fields = parse_key_fields(key);
    if (whole.fields.contains("dtype")) {
      part.fields["dtype"] = whole.fields.at("dtype");
    }
    return part;
  };
  const std::string product = fmt::format("family=matmul,batch={},m={}", heads, sizes.q_len);
  add("scores", fmt::format("{},n={},k={}", product, sizes.kv_len, sizes.head_dim));
  BatchRule& rule =
      add("softmax", fmt::format("softmax:rows={},cols={}", heads * sizes.q_len, sizes.kv_len))
          .origin.batch;
  rule.field = rule.field == "batch" ? "rows" : rule.field;
  add("values", fmt::format("{},n={},k={}", product, sizes.head_dim, sizes.kv_len));
}

}  // namespace

bool asks_for_products(const std::vector<std::string>& ops) {
  return contains(ops, "matmul_bwd_data") || contains(ops, "matmul_bwd_weights") ||
         (contains(ops, "matmul") && !contains(ops, "attention"));
}

Preset with_attention_spelt_out(const Preset& preset) {
  Preset changed = preset;
  changed.layers.clear();
  for (const Layer& layer : preset.layers) {
    if (layer.fields.contains("spelt_out")) {
      add_attentions_parts(layer, changed.layers);
      add_once(changed.defaults.ops, std::string("matmul"));
    } else {
      changed.layers.push_back(layer);
    }
  }
  return changed;
}

}  // namespace opscope
