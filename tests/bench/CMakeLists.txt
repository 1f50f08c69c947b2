# Benchmarks of the speed targets. They print figures and assert nothing; see docs/performance.md.
# `scripts/build benchmarks` builds them.
add_compile_options(-O1)  # What they time is in the libraries.

add_executable(bench_bare_loop bare_loop.cpp)
target_link_libraries(bench_bare_loop PRIVATE opscope_test_support DNNL::dnnl)

add_library(through_onednn MODULE through_onednn.cpp)
target_include_directories(through_onednn PRIVATE ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(through_onednn PRIVATE DNNL::dnnl)
set_target_properties(through_onednn PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/tests)

add_executable(bench_setup_share setup_share.cpp)
target_link_libraries(bench_setup_share PRIVATE opscope_test_support)

opscope_test_worker(slowed_worker slowed_backends.cpp)
add_executable(bench_trust trust.cpp trust_rule.cpp trust_totals.cpp)
target_link_libraries(bench_trust PRIVATE opscope_test_support)
target_compile_definitions(bench_trust PRIVATE OPSCOPE_SLOWED_WORKER="$<TARGET_FILE:slowed_worker>")
add_dependencies(bench_trust slowed_worker)

if(OPSCOPE_HAS_CUDA)
  add_executable(bench_gpu_host_share gpu_host_share.cpp ../support/stand_in_gpu.cpp)
  target_link_libraries(bench_gpu_host_share
    PRIVATE opscope_test_support opscope_cudnn opscope_emulated_kernels
            ${CUDA_nvrtc_LIBRARY})
  # The programs keep NVRTC loaded, or cuDNN would load it anew for each graph. So must this.
  target_link_options(bench_gpu_host_share PRIVATE LINKER:--no-as-needed)
endif()

if(OPSCOPE_HAS_GUI)
  foreach(topic large_history large_run window)
    add_executable(bench_${topic} ${topic}.cpp)
    target_link_libraries(bench_${topic} PRIVATE opscope_window opscope_test_support)
    add_dependencies(bench_${topic} opscope opscope-gui)
  endforeach()
endif()

get_property(benchmarks DIRECTORY PROPERTY BUILDSYSTEM_TARGETS)
add_custom_target(benchmarks DEPENDS ${benchmarks})
