#pragma once

#include "engine/catalog/selection.h"
#include "engine/model/whole_model.h"

namespace opscope {

/// If the selection asks for them: one for each sum of `cases` that is of an ONNX file or of a
/// config. Throws an InputError if there is none, or if the selection changes the models.
std::vector<WholeModel> whole_models_of(const Selection& selection, std::span<const Case> cases);

}  // namespace opscope
