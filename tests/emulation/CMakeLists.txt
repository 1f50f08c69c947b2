# Our CUDA kernels compiled for the CPU, unchanged, with this folder's headers in place of CUDA's. It
# needs no CUDA toolkit.
add_library(opscope_emulated_kernels OBJECT fibers.cpp tensor_cores.cpp)
opscope_unite_cuda_kernels(opscope_emulated_kernels .cpp)
target_include_directories(opscope_emulated_kernels PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_compile_definitions(opscope_emulated_kernels PRIVATE OPSCOPE_WITH_SM90A)
# The kernels read memory in packs of other types, and carry nvcc's pragmas.
set(emulation_options -fno-strict-aliasing -Wno-unknown-pragmas)
target_compile_options(opscope_emulated_kernels PRIVATE -O1 ${emulation_options})
# The emulation itself touches none of a kernel's memory, and checking its own would take most of the time.
set_property(SOURCE fibers.cpp tensor_cores.cpp PROPERTY COMPILE_OPTIONS -O2)
if(OPSCOPE_SANITIZE)
  set_property(SOURCE tensor_cores.cpp APPEND PROPERTY COMPILE_OPTIONS
               -fno-sanitize=all -fsanitize=signed-integer-overflow)
  set_property(SOURCE fibers.cpp APPEND PROPERTY COMPILE_OPTIONS -fno-sanitize=undefined
               --param=asan-instrument-reads=0 --param=asan-instrument-writes=0 --param=asan-stack=0)
endif()

add_library(opscope_fragment_tests OBJECT emulation_test.cpp fragments_test.cpp)
target_include_directories(opscope_fragment_tests PRIVATE ${CMAKE_CURRENT_SOURCE_DIR} ${PROJECT_SOURCE_DIR})
target_compile_options(opscope_fragment_tests PRIVATE -O0 ${emulation_options})
target_link_libraries(opscope_fragment_tests PRIVATE GTest::gtest)
