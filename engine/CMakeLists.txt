# Each folder is one target, and may use only the folders that it names here. A test holds the
# includes to the same list.

# Code that checks and converts tensors is optimized fully. The rest compiles faster without,
# and most of all the glue, whose time would go in optimizing the libraries' templates.
set(hot_options -O3)
set(cold_options -O2)
set(glue_options -O1)
if(OPSCOPE_SANITIZE)
  set(hot_options -O1)
  set(cold_options -O0)
  set(glue_options -O0)
endif()
foreach(heat hot cold glue)
  opscope_shared_headers(opscope_${heat}_headers ${${heat}_options})
endforeach()

function(opscope_layer name heat)
  cmake_parse_arguments(layer "" "" "USES;FOLDERS;LIBRARIES" ${ARGN})
  set(target opscope_${name})
  add_library(${target} STATIC)
  foreach(folder . ${layer_FOLDERS})
    opscope_sources(${target} ${name}/${folder}/*.cpp)
  endforeach()
  opscope_unite(${target})
  target_compile_options(${target} PRIVATE ${${heat}_options})
  target_precompile_headers(${target} REUSE_FROM opscope_${heat}_headers)
  list(TRANSFORM layer_USES PREPEND opscope_)
  target_link_libraries(${target} PUBLIC ${layer_USES} PRIVATE ${layer_LIBRARIES})
endfunction()

set(json nlohmann_json::nlohmann_json)
opscope_layer(base cold USES kernels LIBRARIES ${json} ${UTF8PROC_LIBRARY})
opscope_layer(model cold USES base FOLDERS set_up)
opscope_layer(statistics cold USES model LIBRARIES Boost::headers)
opscope_layer(ops hot USES model FOLDERS *)
opscope_layer(codec cold USES ops statistics LIBRARIES ${json})
opscope_layer(wording cold USES ops)
opscope_layer(import cold USES ops FOLDERS *
              LIBRARIES ${json} ${LIBCSV_LIBRARY} ${RE2_LIBRARY} ONNX::onnx ZLIB::ZLIB)
opscope_layer(catalog cold USES import LIBRARIES ${RE2_LIBRARY})
opscope_layer(backends cold USES ops codec FOLDERS cpu nvidia onednn plugins simd
              LIBRARIES ${json} ${CPUINFO_LIBRARY} ${CMAKE_DL_LIBS})
opscope_layer(check hot USES backends)
opscope_layer(measure cold USES check import FOLDERS tuning)
opscope_layer(protocol cold USES backends LIBRARIES ${json})
opscope_layer(worker glue USES protocol measure LIBRARIES ${json})
opscope_layer(supervisor glue USES protocol measure FOLDERS *
              LIBRARIES ${json} ${RE2_LIBRARY} Threads::Threads)
opscope_layer(history cold USES codec wording LIBRARIES ${json} SQLiteCpp SQLite::SQLite3)
opscope_layer(analysis cold USES catalog statistics wording FOLDERS comparing)
opscope_layer(document cold USES base)
opscope_layer(render cold USES document FOLDERS drawing LIBRARIES ${json} ${LIBCSV_LIBRARY})
opscope_layer(report cold USES analysis codec render FOLDERS * LIBRARIES ${json})
opscope_layer(app glue USES report history supervisor FOLDERS self_test
              LIBRARIES ${json} ${RE2_LIBRARY})
target_link_libraries(opscope_base PUBLIC fmt::fmt)
target_link_libraries(opscope_app PUBLIC CLI11::CLI11 Threads::Threads)

include(../cmake/EmbedPresets.cmake)
opscope_embed_presets(${PROJECT_SOURCE_DIR}/resources/presets
                      ${CMAKE_CURRENT_BINARY_DIR}/generated/embedded_presets.inc)
target_include_directories(opscope_catalog PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/generated)
# With this, an error in a golden file says where in the document it is.
set_property(SOURCE import/golden.cpp PROPERTY COMPILE_DEFINITIONS JSON_DIAGNOSTICS=1)
set_property(SOURCE model/run.cpp PROPERTY COMPILE_DEFINITIONS OPSCOPE_VERSION="${PROJECT_VERSION}")

# The process in which kernels run. The programs find it from their own folder.
add_executable(opscope-worker worker/entry/main.cpp)
target_link_libraries(opscope-worker PRIVATE opscope_worker)
set_target_properties(opscope-worker PROPERTIES
  RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/opscope)

# The same as a library, for a Python plug-in's interpreter. It is found beside the program.
function(opscope_worker_library target program)
  get_target_property(folder ${program} RUNTIME_OUTPUT_DIRECTORY)
  add_library(${target} MODULE ${PROJECT_SOURCE_DIR}/engine/worker/entry/library.cpp ${ARGN})
  target_link_libraries(${target} PRIVATE opscope_worker)
  target_link_options(${target} PRIVATE LINKER:--exclude-libs,ALL LINKER:--as-needed
                      LINKER:--disable-new-dtags)
  set_target_properties(${target} PROPERTIES
    PREFIX "" OUTPUT_NAME ${program} LIBRARY_OUTPUT_DIRECTORY ${folder})
  add_dependencies(${program} ${target})
endfunction()
opscope_worker_library(opscope_worker_library opscope-worker)

# What plug-ins need beside it, laid out as in an installation.
function(opscope_lay_out from to pattern)
  file(GLOB_RECURSE files CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR}/${from}
       ${PROJECT_SOURCE_DIR}/${from}/${pattern})
  foreach(file IN LISTS files)
    configure_file(${PROJECT_SOURCE_DIR}/${from}/${file} ${PROJECT_BINARY_DIR}/${to}/${file} COPYONLY)
  endforeach()
  install(DIRECTORY ${PROJECT_SOURCE_DIR}/${from}/ DESTINATION ${to} FILES_MATCHING PATTERN ${pattern})
endfunction()
opscope_lay_out(include include *.h)
opscope_lay_out(python lib/opscope/python *.py)
opscope_lay_out(resources/examples lib/opscope/examples *)
opscope_lay_out(resources/self_test lib/opscope/self_test *)
opscope_lay_out(resources/golden lib/opscope/golden *.json)

add_executable(opscope)
opscope_sources(opscope cli/*.cpp)
opscope_unite(opscope)
target_compile_options(opscope PRIVATE ${glue_options})
opscope_precompile(opscope <CLI/CLI.hpp>)
target_link_libraries(opscope PRIVATE opscope_app)
add_dependencies(opscope opscope-worker)

add_subdirectory(backends/cuda)
