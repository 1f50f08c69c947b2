#pragma once

#include "engine/import/models/transformer.h"

namespace opscope::model_import {

/// The layers of one phase, as a serving engine or a training step runs them, and as one network
/// called `name`. Each layer's name ends in `suffix`. Throws an InputError.
std::vector<Layer> phase_layers(const Transformer& model, const ModelPhase& phase,
                                bool keeps_stored_types, const std::string& name,
                                const std::string& suffix);

}  // namespace opscope::model_import
