#pragma once

#include <string>

#include "engine/model/run.h"

namespace opscope {

/// Says which run has measured some unclear cases again.
std::string measured_again_note(const Run& again);

/// Says how far the two sides that are to settle some cases have got, and which they left as they
/// were.
std::string settling_note(const Run& a, const Run& b);

}  // namespace opscope
