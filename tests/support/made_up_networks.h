#pragma once

#include "engine/import/preset_file.h"
#include "engine/model/operator.h"
#include "tests/support/made_up.h"

namespace opscope::test {

/// A large and a small convolution, and an addition that occurs ten times.
inline Selection three_layers(Choices choices = {}) {
  const char* const text =
      R"({"ops": ["conv_fwd"], "dtypes": ["f32"], "networks": {"net": []}, "layers": [
    {"name": "large", "count": 2, "n": 1, "c": 64, "h": 8, "w": 8, "k": 64, "r": 3, "s": 3},
    {"name": "small", "n": 1, "c": 16, "h": 8, "w": 8, "k": 16, "r": 3, "s": 3},
    {"name": "sum", "count": 10, "op": "add", "rows": 1, "cols": 64}]})";
  return {.presets = {{"net", {}, std::make_shared<const Preset>(parse_preset("net", text))}},
          .choices = std::move(choices)};
}

/// On oneDNN, `large`, `small` and `sum` take these times. Our kernels take half, and quantizing 50
/// µs.
inline Run three_layer_run(std::array<float, 3> us = {1000, 100, 1}, Choices choices = {}) {
  return made_up_run(three_layers(std::move(choices)), [&](const Case& one) {
    const float own = one.name == "large" ? us[0] : us.at(one.name == "small" ? 1 : 2);
    return one.origin.is_aside ? 50 : own / (one.impl == "onednn" ? 1.0F : 2.0F);
  });
}

}  // namespace opscope::test
