// ggml on the weights as a model file has them.
#define REPACKS 0
#include "linear.h"
