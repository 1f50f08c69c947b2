# Our CUDA kernels compiled for the CPU. It needs no CUDA toolkit.
add_library(opscope_emulated_kernels OBJECT fibers.cpp kernels.cpp)
target_include_directories(opscope_emulated_kernels PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
# The kernels read memory in packs of other types, and carry nvcc's pragmas.
target_compile_options(opscope_emulated_kernels PRIVATE -O2 -fno-strict-aliasing -Wno-unknown-pragmas)
