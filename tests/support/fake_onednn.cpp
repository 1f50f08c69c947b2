// A library that only says which oneDNN it is. The test that loads it sets the answer.

#include "engine/backends/onednn/onednn_abi.h"

extern "C" {

[[gnu::visibility("default")]] opscope::onednn::abi::Version* dnnl_version() {
  static opscope::onednn::abi::Version version{};
  return &version;
}

[[gnu::visibility("default")]] const char* dnnl_runtime2str(unsigned /*runtime*/) {
  return "tbb";
}
}
