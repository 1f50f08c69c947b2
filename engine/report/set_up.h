#pragma once

#include "engine/model/run.h"

// What a result was measured on and with, for those who see it apart from its run.
namespace opscope {

/// "AMD EPYC, 2 threads · batch 4 · oneDNN 2.6.3 · conv_fwd f32".
std::string chart_caption(const Run& run);

/// "f32, s8 · batch 4".
std::string dtypes_and_batches(const Run& run);

/// "ResNet-50", "ResNet-50 and 2 more presets", or "matmul".
std::string run_subject(const Run& run);

/// Each is empty if the run has no record of it.
struct CaseSetUp {
  std::string host;
  std::string instruction_set;  ///< Of a GPU, its compute capability.
  std::string library_version;
};

CaseSetUp set_up_of(const Run& run, std::size_t position);

}  // namespace opscope
