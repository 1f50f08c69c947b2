#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/document/table.h"

namespace opscope {

/// One finding of a summary.
struct Sentence {
  /// The most important first.
  enum class Role : std::uint8_t {
    failure,
    study,  ///< It answers the question that the run was made to answer.
    lead,
    story,
    trust,  ///< How far the figures can be trusted.
  };
  std::string text;
  Role role = Role::story;
};

/// A figure to be read at a glance.
struct KeyFigure {
  std::string value;  ///< "49.0 ms".
  std::string label;  ///< "forward, f32 on oneDNN".
  bool alarms = false;
};

inline constexpr std::size_t most_figures = 4;

/// What a run or a comparison comes to, in whole sentences. Each rests on its results alone.
struct Answer {
  std::vector<std::string> findings;  ///< The most important first.
  std::vector<std::string> advice;
  /// The cases whose neighbours and algorithms are most worth trying. None if the run has tried
  /// some.
  std::vector<std::size_t> to_try;
  std::vector<KeyFigure> figures;  ///< The most important first.
};

/// A part of a report in the terminal. Its texts are whole lines, and must be `printable`.
struct Section {
  /// A report goes from single cases to whole models.
  enum class Scope : std::uint8_t { cases, remarks, layers, choices, networks, models, next_step };
  Scope scope = Scope::cases;
  std::string above;
  std::optional<Table> table;
  std::string below;
};

struct Detail {
  std::string label;
  std::string text;
};

/// "a", "a and b", "a, b and c", or "a, b, c and 4 more".
std::string listed(std::vector<std::string> names, std::size_t most = 3);

/// `text`, and then the words for those that hold.
std::string marked(std::string text, bool inexact, bool disturbed = false);

}  // namespace opscope
