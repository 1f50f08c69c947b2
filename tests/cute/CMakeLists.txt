# NVIDIA's CuTe is a second source for the tensor cores' instructions. It needs the toolkit's headers.
find_path(CUTE_INCLUDE_DIR cute/atom/mma_traits_sm80.hpp NO_DEFAULT_PATH
  PATHS ${PROJECT_SOURCE_DIR}/build/cutlass/cutlass_library/source/include)
add_library(opscope_cute_layouts OBJECT layouts.cpp)
target_include_directories(opscope_cute_layouts PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(opscope_cute_layouts PRIVATE -O0)
if(OPSCOPE_HAS_CUDA AND CUTE_INCLUDE_DIR)
  list(TRANSFORM CUDAToolkit_INCLUDE_DIRS APPEND /cccl OUTPUT_VARIABLE cccl)  # From CUDA 13 on.
  target_include_directories(opscope_cute_layouts SYSTEM PRIVATE
    ${CUTE_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS} ${cccl})
  target_compile_definitions(opscope_cute_layouts PRIVATE OPSCOPE_HAS_CUTE)
  add_test(NAME Fragments.OurPtxIsCutes COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/same_as_cute
           ${CMAKE_CUDA_COMPILER} ${CUTE_INCLUDE_DIR})
endif()
