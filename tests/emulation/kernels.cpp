// Our CUDA kernels, unchanged, with this folder's headers in place of CUDA's.
// NOLINTBEGIN(bugprone-suspicious-include)
#include "kernels/cuda/attention.cu"
#include "kernels/cuda/data_gradient.cu"
#include "kernels/cuda/data_gradient_plan.cu"
#include "kernels/cuda/elementwise.cu"
#include "kernels/cuda/fill.cu"
#include "kernels/cuda/hold.cu"
#include "kernels/cuda/int_conv.cu"
#include "kernels/cuda/linear.cu"
#include "kernels/cuda/pool.cu"
#include "kernels/cuda/pool_tabled.cu"
#include "kernels/cuda/reference_sums.cu"
#include "kernels/cuda/row_functions.cu"
#include "kernels/cuda/rowwise.cu"
#include "kernels/cuda/search.cu"
#include "kernels/cuda/transpose.cu"
// NOLINTEND(bugprone-suspicious-include)
