#include "engine/backends/plugins/kernel_code.h"

#include "engine/base/names.h"
#include "engine/model/operator.h"

namespace opscope {

std::vector<Layout> parse_plug_in_layouts(const std::vector<std::string>& names) {
  std::vector<Layout> layouts(names.size());
  std::ranges::transform(names, layouts.begin(), [](const std::string& name) {
    return parse_layout(find_named(std::array{"nchw", "nhwc"}, name, "layout"));
  });
  return layouts.empty() ? std::vector{Layout::nchw} : layouts;
}

bool can_use_winograd(const Problem& problem) {
  return problem.op->family == "convolution" && !is_integer(problem.types.input);
}

}  // namespace opscope
