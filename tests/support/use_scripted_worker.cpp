// A test program that has this file measures with the times of scripted_times.h.

#include <cstdlib>

namespace {

[[maybe_unused]] const int has_chosen_the_worker =
    setenv("OPSCOPE_WORKER", OPSCOPE_SCRIPTED_WORKER, 1);

}  // namespace
