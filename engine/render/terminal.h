#pragma once

#include "engine/document/prose.h"

namespace opscope {

/// In aligned columns.
std::string to_text(const Table& table);
/// A line for each sentence.
std::string to_text(const Answer& answer);
/// After an empty line.
std::string to_text(const Section& section);

}  // namespace opscope
