#include "engine/render/svg.h"

#include <fmt/format.h>

#include <array>

#include "engine/base/text.h"
#include "engine/render/drawing/text_width.h"

namespace opscope {
namespace {

std::string box_attributes(const Box& box) {
  return fmt::format(R"(x="{:.1f}" y="{:.1f}" width="{:.1f}" height="{:.1f}")", box.left, box.top,
                     box.width(), box.height());
}

std::string element_for(const Patch& patch) {
  return fmt::format(R"(<rect {} fill="#{:06X}"/>)", box_attributes(patch.box), patch.colour);
}

std::string element_for(const Path& path) {
  std::string steps;
  for (const std::vector<Pixel>& stroke : path.strokes) {
    for (const Pixel& place : stroke) {
      steps +=
          fmt::format("{}{:.1f} {:.1f}", &place == stroke.data() ? 'M' : 'L', place.x, place.y);
    }
  }
  if (steps.empty()) {
    return "";
  }
  const std::string fill =
      path.fill_opacity > 0
          ? fmt::format(R"(fill="#{:06X}" fill-opacity="{}")", path.colour, path.fill_opacity)
          : R"(fill="none")";
  const std::string stroke = path.width > 0 ? fmt::format(R"( stroke="#{:06X}" stroke-width="{}")",
                                                          path.colour, path.width)
                                            : "";
  return fmt::format(R"(<path d="{}" {}{}{}/>)", steps, fill, stroke,
                     path.is_dashed ? R"( stroke-dasharray="5 3")" : "");
}

std::string element_for(const Text& text) {
  constexpr std::array anchors{"start", "middle", "end"};
  const std::string turn = text.degrees == 0
                               ? ""
                               : fmt::format(R"svg( transform="rotate({:.1f} {:.1f} {:.1f})")svg",
                                             text.degrees, text.place.x, text.place.y);
  return fmt::format(
      R"(<text x="{:.1f}" y="{:.1f}" font-size="{:.1f}" text-anchor="{}"{}{} fill="#{:06X}">{}</text>)",
      text.place.x, text.place.y + text.drop(), text.size,
      anchors.at(static_cast<std::size_t>(text.anchor)),
      text.is_bold ? R"( font-weight="bold")" : "", turn, text.colour, escape_markup(text.words));
}

}  // namespace

std::string escape_markup(std::string_view text) {
  std::string escaped;
  for (const char letter : printable_lines(text)) {
    if (std::string_view("&<>\"'").find(letter) == std::string_view::npos) {
      escaped += letter;
    } else {
      escaped += fmt::format("&#{};", int{letter});
    }
  }
  return escaped;
}

std::string to_svg(const Scene& scene, const std::string& title) {
  constexpr std::size_t most_tooltips = 1000;
  std::string svg = fmt::format(
      R"(<svg xmlns="http://www.w3.org/2000/svg" width="{0:.0f}" height="{1:.0f}" )"
      R"(viewBox="0 0 {0:.0f} {1:.0f}" role="img" font-family="{2}, Verdana, sans-serif">)"
      "<title>{3}</title>\n{4}\n",
      scene.whole.width(), scene.whole.height(), chart_font, escape_markup(title),
      element_for(Patch{scene.whole, scene.background}));
  for (const std::vector<Figure>* layer : {&scene.frame, &scene.data}) {
    for (const Figure& figure : *layer) {
      svg += std::visit([](const auto& drawn) { return element_for(drawn); }, figure) + '\n';
    }
  }
  for (const Target& target : scene.targets) {
    if (!target.text.empty() && scene.targets.size() <= most_tooltips) {
      svg += fmt::format("<rect {} fill-opacity=\"0\"><title>{}</title></rect>\n",
                         box_attributes(target.box), escape_markup(target.text));
    }
  }
  return svg + "</svg>\n";
}

}  // namespace opscope
