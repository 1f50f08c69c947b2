set(CMAKE_AUTOMOC ON)

# All of the window but its main(), so that the tests can drive it.
add_library(opscope_window STATIC shell/page.h)
opscope_sources(opscope_window */*.cpp benchmark/settings/*.cpp)
opscope_unite(opscope_window)
opscope_precompile(opscope_window <QtWidgets>)
qt_add_resources(opscope_window icon BASE ../resources PREFIX / FILES ../resources/opscope.svg)
file(GLOB_RECURSE manual CONFIGURE_DEPENDS ../docs/*.md ../docs/*.png)
qt_add_resources(opscope_window manual BASE .. PREFIX /manual FILES ../README.md ../CHANGELOG.md ${manual})
target_link_libraries(opscope_window
  PUBLIC opscope_app Qt6::Widgets Qt6::Svg Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)
target_compile_options(opscope_window PRIVATE -O1)  # Its time goes in Qt.
target_compile_definitions(opscope_window PUBLIC QCUSTOMPLOT_USE_LIBRARY)

add_executable(opscope-gui main.cpp)
target_link_libraries(opscope-gui PRIVATE opscope_window)
target_compile_options(opscope-gui PRIVATE -O1)
target_precompile_headers(opscope-gui REUSE_FROM opscope_window)
add_dependencies(opscope-gui opscope)  # It starts the worker, and copies both to a server.
