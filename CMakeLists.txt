cmake_minimum_required(VERSION 3.25)
project(opscope VERSION 0.1.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()

set(OPSCOPE_CUDA AUTO CACHE STRING "Build the CUDA module: AUTO, ON or OFF")
set(OPSCOPE_CUDNN_FRONTEND AUTO CACHE STRING "Build cuDNN's attention and norms: AUTO, ON or OFF")
set(OPSCOPE_GUI AUTO CACHE STRING "Build the window: AUTO, ON or OFF")
set(OPSCOPE_GPUS all CACHE STRING "The CUDA module is for: all, none, or capabilities such as 86;90")
option(OPSCOPE_TESTS "Build the tests and benchmarks" ON)
option(OPSCOPE_SANITIZE "Build with AddressSanitizer and UBSan" OFF)

# The operators are defined with every floating-point step rounded, so nothing may be contracted.
set(cxx_options -Wall -Wextra -Wshadow -Wfloat-conversion -Wno-missing-field-initializers
                -ffp-contract=off)
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # GCC 12 raises these falsely inside std::string, the more so with a precompiled header.
  list(APPEND cxx_options -Wno-restrict -Wno-stringop-overflow -Wno-array-bounds)
elseif(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # Later ones raise these falsely inside std::map and std::string, and for a widget found by name.
  list(APPEND cxx_options -Wno-array-bounds -Wno-maybe-uninitialized -Wno-stringop-overflow
       -Wno-dangling-reference)
endif()
if(OPSCOPE_SANITIZE)
  list(APPEND cxx_options -fsanitize=address,undefined -fno-sanitize-recover=all)
  add_link_options(-fsanitize=address,undefined)
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:${cxx_options}>")

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 12)
  message(FATAL_ERROR "opscope needs GCC 12 or later. The portable archive needs no compiler.")
endif()

include(cmake/Building.cmake)
include(cmake/Dependencies.cmake)

add_subdirectory(kernels)
add_subdirectory(engine)
add_custom_target(programs DEPENDS opscope)
if(OPSCOPE_HAS_GUI)
  add_subdirectory(gui)
  add_dependencies(programs opscope-gui)
endif()
include(cmake/Install.cmake)
if(OPSCOPE_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
