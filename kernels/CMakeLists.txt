add_library(opscope_kernels STATIC
  cpu/fill.cpp
  cpu/memory.cpp
  cpu/pace_probe.cpp
)
target_include_directories(opscope_kernels PUBLIC ${PROJECT_SOURCE_DIR})
target_link_libraries(opscope_kernels PUBLIC OpenMP::OpenMP_CXX PRIVATE hwy::hwy)
