#pragma once

#include "engine/import/models/config_reader.h"
#include "engine/import/models/transformer.h"

namespace opscope::model_import {

/// Gives the model its sizes, and the attention and the feed-forward block of each layer. Its mask
/// must be known. Throws an InputError.
void read_layers(const ConfigReader& config, const Family& family, Transformer& model);

}  // namespace opscope::model_import
