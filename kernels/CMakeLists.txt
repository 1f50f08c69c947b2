add_library(opscope_kernels STATIC
  cpu/attention.cpp
  cpu/attention_decode.cpp
  cpu/attention_prefill.cpp
  cpu/elementwise.cpp
  cpu/eviction.cpp
  cpu/fill.cpp
  cpu/instruction_set.cpp
  cpu/int_conv_backward_data.cpp
  cpu/int_conv_backward_weights.cpp
  cpu/int_conv_depthwise.cpp
  cpu/int_conv_forward.cpp
  cpu/int_gemm.cpp
  cpu/linear.cpp
  cpu/memory.cpp
  cpu/pace_probe.cpp
  cpu/patches.cpp
  cpu/peaks.cpp
  cpu/pool.cpp
  cpu/pool_plan.cpp
  cpu/rope.cpp
  cpu/rounded_linear.cpp
  cpu/row_functions.cpp
  cpu/rowwise.cpp
)
# SSE4 is the floor. Highway also compiles each kernel for AVX2 and AVX-512, and picks at run time.
target_compile_options(opscope_kernels PRIVATE -msse4.2)
target_compile_definitions(opscope_kernels PRIVATE HWY_DISABLE_PCLMUL_AES)
target_include_directories(opscope_kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(opscope_kernels PUBLIC OpenMP::OpenMP_CXX PRIVATE hwy::hwy)

if(OPSCOPE_HAS_CUDA)
  add_subdirectory(cuda)
endif()
