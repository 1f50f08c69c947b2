#include "engine/worker/service.h"

int main(int argc, char** argv) {
  return opscope::run_worker({argv + 1, argv + argc});
}
