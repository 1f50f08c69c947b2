# All but the calls that need a GPU. The tests link this too.
add_library(opscope_cudnn STATIC
  cuda_device.cpp
  cudnn_conv.cpp
  cudnn_descriptor.cpp
  cudnn_kernel.cpp
  cudnn_nodes.cpp
  cudnn_planner.cpp
)
target_include_directories(opscope_cudnn SYSTEM PUBLIC ${CUDNN_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(opscope_cudnn PUBLIC opscope_core ${CUDNN_LIBRARY})

add_library(opscope_cuda MODULE cuda_gpu.cpp module.cpp)
target_link_libraries(opscope_cuda PRIVATE opscope_cudnn CUDA::cudart_static)
target_link_options(opscope_cuda PRIVATE LINKER:--no-undefined LINKER:--exclude-libs,ALL)
set_target_properties(opscope_cuda PROPERTIES
  PREFIX ""
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/opscope)
add_dependencies(opscope opscope_cuda)
