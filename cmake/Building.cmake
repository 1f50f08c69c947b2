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

# Compiles a target's sources in batches, so that they share the work on their headers and
# templates, which is most of it. The file-local names of a target must therefore differ.
function(opscope_unite target)
  set_target_properties(${target} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 22)
  get_target_property(alone ${target} SOURCES)
  # A test program replaces the `added_` ones, each of which must be an object file of its own.
  list(FILTER alone INCLUDE REGEX "(^|/)(added_[a-z]+|main)\\.cpp$")
  set_property(SOURCE ${alone} PROPERTY SKIP_UNITY_BUILD_INCLUSION ON)
endfunction()

# Adds a source with this suffix for each family of our CUDA kernels, which includes its files.
function(opscope_unite_cuda_kernels target suffix)
  file(GLOB all CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}
       ${PROJECT_SOURCE_DIR}/kernels/cuda/*/*.cu)
  list(TRANSFORM all REPLACE "kernels/cuda/(.+)/.+" "\\1" OUTPUT_VARIABLE families)
  list(REMOVE_DUPLICATES families)
  foreach(family IN LISTS families)
    set(files ${all})
    list(FILTER files INCLUDE REGEX "^kernels/cuda/${family}/")
    list(TRANSFORM files REPLACE ".+" "#include \"\\0\"  // NOLINT(bugprone-suspicious-include)\n")
    list(JOIN files "" includes)
    file(CONFIGURE OUTPUT ${family}${suffix} CONTENT "${includes}")
    target_sources(${target} PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/${family}${suffix})
  endforeach()
endfunction()
