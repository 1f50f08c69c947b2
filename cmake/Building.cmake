# What keeps building quick: ccache, precompiled headers, and sources found by their folder.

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
