#pragma once

#include "engine/model/set_up/plug_in.h"

namespace opscope {

/// The headers that a kernel includes, or the modules that it imports, from its own folder, and
/// those that they use in turn. Throws an InputError past `max_companion_bytes`.
Companions read_companions(const PlugIn& kernel);

}  // namespace opscope
