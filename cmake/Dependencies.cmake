# CMake also looks beside each folder on PATH. An active conda environment would then lend its own
# ONNX or fmt, which do not link with the system's libraries.
set(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH OFF)
find_package(Threads REQUIRED)
find_package(OpenMP 4.5 REQUIRED COMPONENTS CXX)
find_package(hwy 1.0.3 REQUIRED)
find_package(Boost 1.74 REQUIRED CONFIG)
find_package(fmt 9.1 REQUIRED)
find_package(nlohmann_json 3.11 REQUIRED)
find_package(CLI11 2.1 REQUIRED)
find_package(SQLite3 3.40 REQUIRED)
find_package(ZLIB 1.2.13 REQUIRED)
find_package(SQLiteCpp 3.2 REQUIRED)
find_package(Protobuf 3.21 REQUIRED)  # ONNX's package needs it, and does not look for it.
find_package(ONNX 1.12 REQUIRED)
if(NOT TARGET ONNX::onnx)
  add_library(ONNX::onnx ALIAS onnx)  # Its name in older versions.
endif()
# These tell CMake no version. scripts/setup has their oldest ones.
find_library(LIBCSV_LIBRARY csv REQUIRED)
find_library(RE2_LIBRARY re2 REQUIRED)
find_library(UTF8PROC_LIBRARY utf8proc REQUIRED)
find_library(CPUINFO_LIBRARY cpuinfo REQUIRED)  # Debian 12's CMake package for it is broken.
find_file(DLPACK_HEADER dlpack/dlpack.h REQUIRED)
find_file(DTL_HEADER dtl/dtl.hpp REQUIRED)
if(OPSCOPE_TESTS)
  find_package(dnnl REQUIRED)  # The programs load oneDNN at run time, and need no header of it.
endif()

# Sets OPSCOPE_HAS_<part> from the option OPSCOPE_<part> and from whether its needs were found.
function(opscope_optional_part part found advice)
  if(OPSCOPE_${part} STREQUAL "AUTO" AND NOT found)
    message(NOTICE "opscope: ${advice}")
  elseif(OPSCOPE_${part} AND NOT found)
    message(FATAL_ERROR "OPSCOPE_${part} is ON, but ${advice}")
  endif()
  set(OPSCOPE_HAS_${part} ${found} PARENT_SCOPE)
endfunction()

# Keeps the last architecture that is not past each of the cards. It brings PTX, for a newer card.
function(opscope_keep_architectures_of cards)
  list(TRANSFORM CMAKE_CUDA_ARCHITECTURES REPLACE "-real" "")
  foreach(card IN LISTS cards)
    foreach(architecture IN LISTS CMAKE_CUDA_ARCHITECTURES)
      if(architecture LESS_EQUAL card)
        set(nearest ${architecture})
      endif()
    endforeach()
    list(APPEND kept ${nearest})
  endforeach()
  list(REMOVE_DUPLICATES kept)
  set(CMAKE_CUDA_ARCHITECTURES ${kept} PARENT_SCOPE)
  list(JOIN cards " " cards)
  set(OPSCOPE_ONLY_CARDS " ${cards}" PARENT_SCOPE)
endfunction()

# An nvcc may refuse the system's compiler or C library, and enable_language would then end the build.
function(opscope_try_nvcc works)
  set(host ${CMAKE_CUDA_HOST_COMPILER} $ENV{CUDAHOSTCXX})
  list(TRANSFORM host PREPEND -ccbin=)
  separate_arguments(flags UNIX_COMMAND "${CMAKE_CUDA_FLAGS} $ENV{CUDAFLAGS}")
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} ${host} ${flags} -Wno-deprecated-gpu-targets
    -x cu -c /dev/null -o ${PROJECT_BINARY_DIR}/CMakeFiles/nvcc_trial.o RESULT_VARIABLE status)
  string(COMPARE EQUAL "${status}" 0 succeeded)
  set(${works} ${succeeded} PARENT_SCOPE)
endfunction()

set(gui_found FALSE)
if(OPSCOPE_GUI)
  find_package(Qt6 6.4 QUIET COMPONENTS Widgets Svg PrintSupport Test)
  find_package(QCustomPlotQt6 QUIET)
  if(Qt6_FOUND AND QCustomPlotQt6_FOUND)
    set(gui_found TRUE)
  endif()
endif()
opscope_optional_part(GUI ${gui_found}
  "Qt 6.4 or its build of QCustomPlot was not found, so only the command line is built.")

unset(CMAKE_FIND_USE_SYSTEM_ENVIRONMENT_PATH)

set(cuda_found FALSE)
set(cuda_lack "the CUDA toolkit (12 or later) or cuDNN 9 was not found")
if(OPSCOPE_GPUS STREQUAL "none" AND OPSCOPE_CUDA STREQUAL "AUTO")
  set(OPSCOPE_CUDA OFF)
endif()
if(OPSCOPE_CUDA)
  find_package(CUDAToolkit 12 QUIET)
  if(CUDAToolkit_FOUND)
    find_path(CUDNN_INCLUDE_DIR cudnn_graph.h  # This header is new in cuDNN 9.
      HINTS ${CUDNN_ROOT} ENV CUDNN_ROOT ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
    find_library(CUDNN_LIBRARY NAMES libcudnn.so.9
      HINTS ${CUDNN_ROOT} ENV CUDNN_ROOT ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib lib64)
    if(CUDNN_INCLUDE_DIR AND (CUDNN_LIBRARY OR NOT OPSCOPE_TESTS))  # Only the tests link it.
      set(cuda_lack "${CUDAToolkit_NVCC_EXECUTABLE} does not work on this system, as it says above")
      opscope_try_nvcc(cuda_found)
    endif()
  endif()
endif()
opscope_optional_part(CUDA ${cuda_found}
  "${cuda_lack}, so the CUDA module is left out.
  On a machine with an NVIDIA GPU and its driver, scripts/build fetches a toolkit and cuDNN. CUDNN_ROOT can name a cuDNN.")
if(OPSCOPE_HAS_CUDA)
  set(frontend_found FALSE)
  if(OPSCOPE_CUDNN_FRONTEND)
    find_path(CUDNN_FRONTEND_INCLUDE_DIR cudnn_frontend.h
      PATHS ${PROJECT_SOURCE_DIR}/build/cudnn-frontend/include NO_DEFAULT_PATH)
    if(CUDNN_FRONTEND_INCLUDE_DIR)
      set(frontend_found TRUE)
    endif()
  endif()
  opscope_optional_part(CUDNN_FRONTEND ${frontend_found}
    "cudnn-frontend was not found, so cuDNN's attention and norms are left out. scripts/build fetches it.")
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    # Each also serves the later minor versions, and the last brings PTX for GPUs yet to come.
    set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90)
    if(CUDAToolkit_VERSION VERSION_GREATER_EQUAL 12.8)
      set(CMAKE_CUDA_ARCHITECTURES 75-real 80-real 90-real 100-real 120)
    endif()
    if(OPSCOPE_GPUS MATCHES "^[0-9]")
      opscope_keep_architectures_of("${OPSCOPE_GPUS}")
    endif()
  endif()
  set(CMAKE_CUDA_COMPILER ${CUDAToolkit_NVCC_EXECUTABLE})
  enable_language(CUDA)
  # The next trial of nvcc needs one that came from CUDAHOSTCXX.
  if(CMAKE_CUDA_HOST_COMPILER)
    set(CMAKE_CUDA_HOST_COMPILER ${CMAKE_CUDA_HOST_COMPILER} CACHE FILEPATH "nvcc's C++ compiler")
  endif()
  # CMake knows nvcc's flag for C++20 only from 3.25.2 on.
  set(CMAKE_CUDA20_STANDARD_COMPILE_OPTION -std=c++20)
  set(CMAKE_CUDA20_EXTENSION_COMPILE_OPTION -std=c++20)
endif()
