#pragma once

#include "engine/render/drawing/scene.h"

namespace opscope {

/// For text and attributes in HTML and SVG.
std::string escape_markup(std::string_view text);

/// An svg element, which is also a whole file. `title` names it for a screen reader.
std::string to_svg(const Scene& scene, const std::string& title);

}  // namespace opscope
