#include "engine/report/topic.h"

namespace opscope {

std::vector<Topic> added_topics() {
  return {};
}

}  // namespace opscope
