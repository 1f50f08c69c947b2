# What keeps building quick: ccache, precompiled headers, united sources, and sources found by their folder.

find_program(CCACHE_PROGRAM ccache)
if(CCACHE_PROGRAM AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base folder, other checkouts hit the same entries. The rest admits precompiled headers.
  set(CMAKE_CXX_COMPILER_LAUNCHER
    env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR}
        CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
        ${CCACHE_PROGRAM})
  set(CMAKE_CUDA_COMPILER_LAUNCHER ${CMAKE_CXX_COMPILER_LAUNCHER})
endif()

# Programs are compiled like libraries, so that both can use one precompiled header.
add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-fPIC>)

# Precompiles the common standard headers for a target, and any others that are named. Only
# libraries' headers belong here: a change to one of ours must not rebuild everything.
function(opscope_precompile target)
  target_precompile_headers(${target} PRIVATE
    <algorithm> <array> <chrono> <cmath> <filesystem> <functional> <map> <memory> <numeric>
    <optional> <set> <span> <stop_token> <string> <vector> <fmt/format.h> ${ARGN})
endfunction()

# A target without code, whose precompiled header others with the same optimization can reuse.
set(OPSCOPE_EMPTY_SOURCE ${PROJECT_BINARY_DIR}/empty.cpp)
file(CONFIGURE OUTPUT ${OPSCOPE_EMPTY_SOURCE} CONTENT "// A target needs a source file.\n")
function(opscope_shared_headers target optimization)
  add_library(${target} OBJECT ${OPSCOPE_EMPTY_SOURCE})
  target_compile_options(${target} PUBLIC ${optimization})
  target_link_libraries(${target} PUBLIC OpenMP::OpenMP_CXX fmt::fmt)
  opscope_precompile(${target} ${ARGN})
endfunction()

# Adds the files that match the patterns to a target. A new file configures the build again.
function(opscope_sources target)
  file(GLOB files CONFIGURE_DEPENDS ${ARGN})
  target_sources(${target} PRIVATE ${files})
endfunction()

# Compiles the sources of each folder of these targets a dozen at a time, so that they share the
# work on their headers and templates. The file-local names of a folder must therefore differ.
function(opscope_unite)
  foreach(target IN LISTS ARGN)
    set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
    get_target_property(sources ${target} SOURCES)
    # A test program replaces the `added_` ones, each of which must be an object file of its own.
    list(FILTER sources INCLUDE REGEX "\\.cpp$")
    list(FILTER sources EXCLUDE REGEX "(^|/)(added_[a-z]+|main)\\.cpp$")
    foreach(source IN LISTS sources)
      cmake_path(ABSOLUTE_PATH source OUTPUT_VARIABLE folder)
      cmake_path(GET folder PARENT_PATH folder)
      cmake_path(RELATIVE_PATH folder BASE_DIRECTORY ${PROJECT_SOURCE_DIR})
      string(MAKE_C_IDENTIFIER ${folder} folder)
      math(EXPR number "(${count_${target}_${folder}} + 0) / 12")
      math(EXPR count_${target}_${folder} "${count_${target}_${folder}} + 1")
      set_property(SOURCE ${source} PROPERTY UNITY_GROUP ${folder}_${number})
    endforeach()
  endforeach()
endfunction()
