add_library(opscope_cuda_kernels OBJECT)
opscope_unite_cuda_kernels(opscope_cuda_kernels .cu)
target_include_directories(opscope_cuda_kernels PUBLIC ${PROJECT_SOURCE_DIR})
set_target_properties(opscope_cuda_kernels PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden)
# The code for sm_90 may use the instructions that no other GPU has. Its PTX stays for newer ones.
set(architectures ${CMAKE_CUDA_ARCHITECTURES})
list(TRANSFORM architectures REPLACE "^90a?$" "90a-real;90-virtual")
list(TRANSFORM architectures REPLACE "^90-real$" "90a-real")
set_target_properties(opscope_cuda_kernels PROPERTIES CUDA_ARCHITECTURES "${architectures}")
if("90a-real" IN_LIST architectures)
  target_compile_definitions(opscope_cuda_kernels PRIVATE OPSCOPE_WITH_SM90A)
endif()
target_compile_options(opscope_cuda_kernels PRIVATE
  --expt-relaxed-constexpr  # The definitions that the CPU's kernels use.
  --fmad=false              # Every floating-point step is rounded.
  # Where warnings are errors, a register spill or an array in local memory fails the build.
  -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
  -Xcompiler=-Wall,-Wextra,-Wno-missing-field-initializers,-Wno-unknown-pragmas)
