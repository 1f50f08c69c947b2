#pragma once

#include <string>
#include <vector>

#include "engine/document/chart.h"
#include "engine/document/prose.h"

namespace opscope {

/// One HTML file that needs no other. All that it is given is text, and stays so.
class HtmlPage {
 public:
  HtmlPage(std::string title, const std::string& byline, const Answer& answer);

  /// What follows is under this heading, which the contents list.
  void begin_section(const std::string& heading);
  /// What follows is folded away behind `label`, until `end_fold`.
  void begin_fold(const std::string& label);
  void end_fold();

  /// A long one has its further pages folded away.
  void add_chart(const Chart& chart);
  /// A click on a column's title sorts it.
  void add_table(const Table& table);
  void add_details(const std::vector<Detail>& details);
  void add_text(const std::string& lines);
  void add_code(const std::string& lines);

  /// `maker` is the program and its version.
  std::string text(const std::string& maker) const;

 private:
  std::string title_;
  std::string opening_;
  std::vector<std::string> headings_;
  std::string body_;
};

}  // namespace opscope
