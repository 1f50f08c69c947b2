#pragma once

#include <cstdint>
#include <string>

#include "engine/import/layer_list.h"

// What the name of an event in a PyTorch trace says of it.
namespace opscope::trace_import {

enum class Role : std::uint8_t {
  layer,   ///< A call of it may be one.
  other,   ///< One of PyTorch's ops that is none.
  free,    ///< It does no work of its own, as a view does.
  custom,  ///< An op of the user's or of another library, which may do any work.
  backward_step,
  // The rest need not be operators.
  launch,  ///< Of a GPU's kernel.
  optimizer,
  compiling  ///< What is called within it is on fake tensors.
};

Role role_of(const std::string& name);

/// Whether the inner layer, called within the outer one, does that one's work. Its sizes are then
/// those that ran: the outer one's may be a whole model's, one sample's or another call's.
bool hands_on(const std::string& outer, const std::string& inner);

Cost cost_of(const std::string& name);

}  // namespace opscope::trace_import
