add_library(opscope_kernels STATIC)
opscope_sources(opscope_kernels cpu/*.cpp cpu/*/*.cpp)
# SSE4 is the floor. Highway also compiles each kernel for AVX2 and AVX-512, and picks at run time.
target_compile_options(opscope_kernels PRIVATE -msse4.2)
if(OPSCOPE_SANITIZE)
  target_compile_options(opscope_kernels PRIVATE -Og)  # It compiles in half the time.
endif()
# Its other targets for AVX-512, whose bits are lower, would only add to the time of building.
target_compile_definitions(opscope_kernels PRIVATE HWY_DISABLE_PCLMUL_AES
                           "HWY_DISABLED_TARGETS=(HWY_AVX3 - 1)")
target_include_directories(opscope_kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(opscope_kernels PUBLIC OpenMP::OpenMP_CXX PRIVATE hwy::hwy)

if(OPSCOPE_HAS_CUDA)
  add_subdirectory(cuda)
endif()
