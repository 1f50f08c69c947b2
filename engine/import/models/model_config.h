#pragma once

#include <nlohmann/json_fwd.hpp>

#include "engine/import/preset.h"

namespace opscope {

/// Where a config that stands for a GGUF file has its `StoredTensors`.
inline constexpr std::string_view stored_tensors_field = "opscope_tensors";

/// Whether a JSON document is a Hugging Face config rather than a preset.
bool is_model_config(const nlohmann::ordered_json& document);

/// Gives the preset the config's model, and its layers for the default choices. Throws an
/// InputError that names a missing size or an architecture that is not known.
void take_model_config(const nlohmann::ordered_json& config, Preset& preset);

}  // namespace opscope
