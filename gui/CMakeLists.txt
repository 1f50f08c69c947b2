set(CMAKE_AUTOMOC ON)

# All of the window but its main(), so that the tests can drive it.
add_library(opscope_window STATIC
  charts/bar_plot.cpp
  charts/chart_export.cpp
  charts/chart_plot.cpp
  charts/chart_view.cpp
  charts/line_plot.cpp
  charts/samples_plot.cpp
  charts/theme.cpp
  models/table_model.cpp
  run_worker.cpp
  task_queue.cpp
  views/about.cpp
  views/benchmark_page.cpp
  views/compare_page.cpp
  views/details_pane.cpp
  views/dialogs.cpp
  views/history_page.cpp
  views/import_dialog.cpp
  views/main_window.cpp
  views/main_window_menus.cpp
  views/multi_choice.cpp
  views/page.h
  views/preset_tree.cpp
  views/remembered.cpp
  views/report_panel.cpp
  views/results_view.cpp
  views/run_list.cpp
  views/settings_form.cpp
  views/shape_editor.cpp
  views/table_view.cpp
)
qt_add_resources(opscope_window icon BASE ../resources PREFIX / FILES ../resources/opscope.svg)
target_link_libraries(opscope_window
  PUBLIC opscope_options Qt6::Widgets Qt6::Svg Qt6::PrintSupport QCustomPlotQt6::QCustomPlotQt6)
target_compile_options(opscope_window PRIVATE -O1)  # Its time goes in Qt.
target_compile_definitions(opscope_window PUBLIC QCUSTOMPLOT_USE_LIBRARY)

add_executable(opscope-gui main.cpp)
target_link_libraries(opscope-gui PRIVATE opscope_window)
