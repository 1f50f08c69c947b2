add_library(opscope_cuda_kernels OBJECT)
opscope_unite_cuda_kernels(opscope_cuda_kernels .cu)
target_include_directories(opscope_cuda_kernels PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(opscope_cuda_kernels PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden)
target_compile_options(opscope_cuda_kernels PRIVATE
  --expt-relaxed-constexpr  # The definitions that the CPU's kernels use.
  --fmad=false              # Every floating-point step is rounded.
  # Where warnings are errors, a register spill or an array in local memory fails the build.
  -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
  -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers,-Wno-unknown-pragmas)
