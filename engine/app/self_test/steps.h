#pragma once

#include "engine/app/self_test/visit.h"

namespace opscope::self_test {

// checking_steps.cpp: is every kernel right?
void try_each_library(Trial& trial);
void try_each_tile(Trial& trial);
void try_golden_cases(Trial& trial);
void try_main_job(Trial& trial);
void try_largest_tensors(Trial& trial);
void try_other_presets(Trial& trial);
void try_under_sanitizer(Trial& trial);

// target_steps.cpp: are our kernels fast?
void time_s16(Trial& trial);
void time_s8(Trial& trial);
void time_memory_bound(Trial& trial);
void time_decoding(Trial& trial);
void time_prefill(Trial& trial);
void time_beside_pytorch(Trial& trial);

// plug_in_steps.cpp: do users' kernels run, and are their shortcuts caught?
void try_compiled_plug_in(Trial& trial);
void try_triton_plug_in(Trial& trial);
void try_cheating_plug_ins(Trial& trial);

// trust_steps.cpp: can the times be trusted?
void repeat_a_run(Trial& trial);
void compare_sides(Trial& trial);
void meet_another_program(Trial& trial);
void empty_the_cache(Trial& trial);
void count_energy(Trial& trial);

/// Whether the step's Python can import these, such as "torch, triton", and its PyTorch has the
/// device. If not, the step is left out.
bool has_packages(Trial& trial, const std::string& packages);

/// " --shape A --shape B".
inline std::string as_shapes(const std::vector<std::string>& keys) {
  std::string options;
  for (const std::string& key : keys) {
    options += " --shape " + key;
  }
  return options;
}

}  // namespace opscope::self_test
