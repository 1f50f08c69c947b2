#pragma once

#include <stop_token>

#include "engine/model/set_up/plug_in.h"

namespace opscope {

/// The git commit of the first kernel's folder, with "-dirty" if its files differ from that. Empty
/// if there is none, or if the file is no longer what is measured.
std::string commit_of(const PlugIns& plug_ins, const std::stop_token& stop = {});

}  // namespace opscope
