# The host's side of our own kernels. It needs no part of CUDA, so the emulation's tests link it too.
add_library(opscope_gpu STATIC)
opscope_sources(opscope_gpu gpu/*.cpp)
opscope_unite(opscope_gpu)
target_compile_options(opscope_gpu PRIVATE ${cold_options})
target_precompile_headers(opscope_gpu REUSE_FROM opscope_cold_headers)
target_link_libraries(opscope_gpu PUBLIC opscope_backends PRIVATE ${CMAKE_DL_LIBS})
if(NOT OPSCOPE_HAS_CUDA)
  return()
endif()

# All else but the calls that need a GPU.
add_library(opscope_cudnn STATIC cublas.cpp cublas_kernel.cpp cuda_device.cpp)
foreach(part conv descriptor engines kernel nodes planner pool)
  target_sources(opscope_cudnn PRIVATE cudnn/cudnn_${part}.cpp)
endforeach()
if(OPSCOPE_HAS_CUDNN_FRONTEND)
  target_sources(opscope_cudnn PRIVATE cudnn/cudnn_frontend_plans.cpp)
  # It is slow to optimize, and does its work before the timing or while the stream is held.
  set_source_files_properties(cudnn/cudnn_frontend_plans.cpp PROPERTIES
    COMPILE_OPTIONS "-O0;-isystem;${CUDNN_FRONTEND_INCLUDE_DIR}"
    COMPILE_DEFINITIONS
      "CUDNN_FRONTEND_SKIP_JSON_LIB;NV_CUDNN_FRONTEND_DISABLE_LOGGING;NV_CUDNN_FRONTEND_USE_DYNAMIC_LOADING"
    SKIP_PRECOMPILE_HEADERS ON)
else()
  target_sources(opscope_cudnn PRIVATE cudnn/cudnn_frontend_absent.cpp)
endif()
opscope_unite(opscope_cudnn)
target_compile_options(opscope_cudnn PRIVATE ${cold_options})
target_precompile_headers(opscope_cudnn REUSE_FROM opscope_cold_headers)
target_include_directories(opscope_cudnn SYSTEM PUBLIC ${CUDNN_INCLUDE_DIR} ${CUDAToolkit_INCLUDE_DIRS})
target_link_libraries(opscope_cudnn PUBLIC opscope_gpu)
# Only tests link NVIDIA's libraries. The module names none, so that it works with those of CUDA 12
# and of CUDA 13, whichever the program has loaded.
target_link_libraries(opscope_cudnn INTERFACE
  "$<$<STREQUAL:$<TARGET_PROPERTY:TYPE>,EXECUTABLE>:${CUDNN_LIBRARY};CUDA::cublasLt>")

add_library(opscope_cuda MODULE cuda_gpu.cpp module.cpp)
target_link_libraries(opscope_cuda PRIVATE opscope_cudnn opscope_cuda_kernels CUDA::cudart_static)
# A plug-in's worker loads it without those libraries, so their functions are bound when called.
target_link_options(opscope_cuda PRIVATE LINKER:--exclude-libs,ALL LINKER:-z,lazy)
set_target_properties(opscope_cuda PROPERTIES
  PREFIX ""
  CXX_VISIBILITY_PRESET hidden
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/opscope)
add_dependencies(opscope-worker opscope_cuda)

# What the programs must know before they can load the module: its CUDA, with the cards that it is
# for unless it is for all; then where the build found NVIDIA's libraries and programs.
cmake_path(GET CUDAToolkit_NVCC_EXECUTABLE PARENT_PATH tools_folder)
cmake_path(GET CUDNN_LIBRARY PARENT_PATH cudnn_folder)
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/lib/opscope/opscope_cuda.txt
     CONTENT "${CUDAToolkit_VERSION_MAJOR}${OPSCOPE_ONLY_CARDS}\n${CUDAToolkit_LIBRARY_DIR}\n${cudnn_folder}\n${tools_folder}\n")
