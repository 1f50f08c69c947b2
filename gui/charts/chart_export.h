#pragma once

#include <QImage>
#include <filesystem>

#include "engine/render/drawing/layout.h"

// A chart on white, as slides. These work on any thread, and throw an InputError.
namespace opscope::gui {

inline constexpr QSize slide_size(1920, 1080);
inline constexpr int min_png_side = 200;
inline constexpr int max_png_side = 16384;
inline constexpr std::size_t max_exported_pages = 50;

struct ChartExport {
  std::shared_ptr<const Chart> chart;
  Viewpoint viewpoint;
  std::optional<std::string> heading;  ///< In place of its finding.
  QSize size = slide_size;             ///< Of an image. The chart is scaled to suit it.
};

QImage first_page_image(const ChartExport& wanted);

/// The first file for page 0, and then NAME-page2 and so on.
std::filesystem::path page_path(const std::filesystem::path& first, std::size_t page);

/// As PNG, SVG or PDF, by the suffix. A PDF has all pages, and otherwise each has a file. Returns
/// how many pages the chart has.
std::size_t write_chart(ChartExport wanted, const std::filesystem::path& path);

}  // namespace opscope::gui
