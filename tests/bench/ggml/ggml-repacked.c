// ggml as llama.cpp uses it: on weights that it has repacked for this CPU, where it can.
#define REPACKS 1
#include "linear.h"
