// ggml on weights that it has repacked for this CPU.
#define REPACKS 1
#include "linear.h"
