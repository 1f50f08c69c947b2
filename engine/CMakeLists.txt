# What a back end needs. The CUDA module links its own copy.
add_library(opscope_core STATIC
  backends/best_rate.cpp
  backends/channel_order.cpp
  backends/clocks.cpp
  backends/device.cpp
  base/files.cpp
  base/host_limits.cpp
  base/text.cpp
  base/units.cpp
  problem/conv.cpp
  problem/conv_fields.cpp
  problem/conv_projection.cpp
  problem/conv_sums.cpp
  problem/golden_sizes.cpp
  problem/matmul.cpp
  problem/operator.cpp
  problem/pool.cpp
  problem/problem.cpp
  problem/quantize.cpp
  problem/rowwise.cpp
  problem/shape.cpp
  problem/tensor.cpp
  problem/tolerance.cpp
)
target_link_libraries(opscope_core PUBLIC opscope_kernels fmt::fmt)

include(../cmake/EmbedPresets.cmake)
opscope_embed_presets(${PROJECT_SOURCE_DIR}/resources/presets
                      ${CMAKE_CURRENT_BINARY_DIR}/generated/embedded_presets.inc)

add_library(opscope_engine STATIC
  backends/cpu/cpu_ceilings.cpp
  backends/cpu/cpu_device.cpp
  backends/cpu/host_kernel.cpp
  backends/cpu/onednn.cpp
  backends/cpu/onednn_api.cpp
  backends/cpu/onednn_choice.cpp
  backends/cpu/onednn_conv.cpp
  backends/cpu/onednn_matmul.cpp
  backends/cpu/onednn_pool.cpp
  backends/cpu/onednn_program.cpp
  backends/cpu/simd.cpp
  backends/cpu/thread_team.cpp
  backends/devices.cpp
  catalog/benchdnn.cpp
  catalog/foreign_shapes.cpp
  catalog/golden.cpp
  catalog/layer_cases.cpp
  catalog/layer_list.cpp
  catalog/layer_points.cpp
  catalog/miopen_log.cpp
  catalog/onednn_log.cpp
  catalog/onnx/facts.cpp
  catalog/onnx/graph_facts.cpp
  catalog/onnx/inference.cpp
  catalog/onnx/layers.cpp
  catalog/onnx/model.cpp
  catalog/onnx/rules.cpp
  catalog/onnx/values.cpp
  catalog/preset.cpp
  catalog/preset_file.cpp
  catalog/selection.cpp
  catalog/shape_file.cpp
  catalog/shape_log.cpp
  catalog/shape_table.cpp
  catalog/studies.cpp
  catalog/sweep.cpp
  catalog/user_presets.cpp
  history/byte_lock.cpp
  history/connection.cpp
  history/history.cpp
  history/import.cpp
  history/recorder.cpp
  history/request.cpp
  history/rows.cpp
  history/schema.cpp
  history/trend.cpp
  measure/autotune.cpp
  measure/budget.cpp
  measure/change.cpp
  measure/check.cpp
  measure/differences.cpp
  measure/fill.cpp
  measure/measurement.cpp
  measure/profile.cpp
  measure/result.cpp
  measure/roofline.cpp
  measure/run.cpp
  measure/runner.cpp
  measure/sampler.cpp
  measure/shard.cpp
  measure/statistics.cpp
  measure/verify.cpp
  report/captions.cpp
  report/chart.cpp
  report/comparison.cpp
  report/comparison_report.cpp
  report/csv.cpp
  report/details.cpp
  report/history_records.cpp
  report/html.cpp
  report/labels.cpp
  report/network.cpp
  report/network_report.cpp
  report/passes.cpp
  report/ranking.cpp
  report/records.cpp
  report/roofline_report.cpp
  report/run_filter.cpp
  report/shape_form.cpp
  report/speedup.cpp
  report/svg.cpp
  report/sweep_chart.cpp
  report/table.cpp
  report/tables.cpp
  report/trend_report.cpp
)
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
target_link_libraries(opscope PRIVATE opscope_options)

add_subdirectory(backends/cuda)

# This code is not hot, and optimizing it under the sanitizers is slow to compile.
if(OPSCOPE_SANITIZE)
  foreach(target opscope_engine opscope_options opscope)
    target_compile_options(${target} PRIVATE -O0)
  endforeach()
endif()
