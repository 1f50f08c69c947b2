// Takes the place of cudnn_frontend_plans.cpp where the build has not found cudnn-frontend.

#include "engine/backends/cuda/cudnn/cudnn_frontend_plans.h"
#include "engine/base/errors.h"

namespace opscope::cudnn {

Coverage frontend_coverage() {
  return {};
}

std::vector<std::string> frontend_offers(const Problem& /*problem*/, const Target& /*target*/) {
  throw Unsupported("this build has no cudnn-frontend");
}

std::vector<cuda::Candidate> frontend_plans(const Problem& /*problem*/, const Target& /*target*/,
                                            const DeviceOptions& /*options*/) {
  throw Unsupported("this build has no cudnn-frontend");
}

}  // namespace opscope::cudnn
