// The worker as a library, which python/opscope_worker.py loads into the user's interpreter.

#include "engine/worker/service.h"

extern "C" __attribute__((visibility("default"))) int opscope_run_worker(
    char* supervisor, const char* (*ask)(const char*), void* (*launch)(int)) {
  return opscope::run_worker({&supervisor, 1}, {ask, launch});
}
