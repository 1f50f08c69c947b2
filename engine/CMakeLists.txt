# What a back end needs. The CUDA module links its own copy.
add_library(opscope_core STATIC
  backends/best_rate.cpp backends/channel_order.cpp backends/clocks.cpp backends/device.cpp)
opscope_sources(opscope_core base/*.cpp problem/*.cpp)
opscope_precompile(opscope_core)
target_link_libraries(opscope_core PUBLIC opscope_kernels fmt::fmt)

include(../cmake/EmbedPresets.cmake)
opscope_embed_presets(${PROJECT_SOURCE_DIR}/resources/presets
                      ${CMAKE_CURRENT_BINARY_DIR}/generated/embedded_presets.inc)

add_library(opscope_engine STATIC backends/devices.cpp)
opscope_sources(opscope_engine
  backends/cpu/*.cpp backends/nvidia/*.cpp catalog/*.cpp catalog/onnx/*.cpp
  history/*.cpp measure/*.cpp report/*.cpp)
opscope_precompile(opscope_engine)
target_compile_options(opscope_engine PRIVATE -O2)
target_include_directories(opscope_engine PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
# With this, an error in a golden file says where in the document it is.
set_property(SOURCE catalog/golden.cpp PROPERTY COMPILE_DEFINITIONS JSON_DIAGNOSTICS=1)
set_property(SOURCE catalog/golden.cpp PROPERTY COMPILE_OPTIONS -Wno-array-bounds)  # GCC misreads that code.
set_property(SOURCE measure/run.cpp PROPERTY COMPILE_DEFINITIONS OPSCOPE_VERSION="${PROJECT_VERSION}")
target_link_libraries(opscope_engine
  PUBLIC opscope_core Threads::Threads
  PRIVATE DNNL::dnnl ${CPUINFO_LIBRARY} nlohmann_json::nlohmann_json SQLiteCpp SQLite::SQLite3
          ${LIBCSV_LIBRARY} onnx ${CMAKE_DL_LIBS})

# Shared by the two programs.
add_library(opscope_options STATIC cli/options.cpp cli/signal_watcher.cpp)
target_compile_options(opscope_options PRIVATE -O1)
target_link_libraries(opscope_options PUBLIC opscope_engine CLI11::CLI11)

add_executable(opscope
  cli/compare_command.cpp
  cli/history_commands.cpp
  cli/main.cpp
  cli/measuring_commands.cpp
  cli/output.cpp
  cli/progress_line.cpp
  cli/terminal_run.cpp
)
target_compile_options(opscope PRIVATE -O1)
opscope_precompile(opscope <CLI/CLI.hpp>)
target_link_libraries(opscope PRIVATE opscope_options)

add_subdirectory(backends/cuda)

# This code is not hot, and optimizing it under the sanitizers is slow to compile.
if(OPSCOPE_SANITIZE)
  foreach(target opscope_engine opscope_options opscope)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
endif()
