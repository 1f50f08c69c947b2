#pragma once

#include <functional>

#include "engine/analysis/run_analysis.h"
#include "engine/document/chart.h"
#include "engine/document/prose.h"
#include "engine/render/json.h"

namespace opscope {

using records::array_of;
using records::Json;

/// A chart that a run's cases allow. It is made only when it is shown.
struct ChartOffer {
  /// The first chart with the strongest claim is the one that a report opens on.
  enum class Claim : std::uint8_t { none, weak, strong };
  static Claim strong_if(bool holds) { return holds ? Claim::strong : Claim::none; }
  static Claim weak_if(bool holds) { return holds ? Claim::weak : Claim::none; }

  std::string name;
  std::function<Chart(const RunAnalysis&)> make;
  Claim claim = Claim::none;
};

/// One question that a user asks of a run. Each function adds its answer to one kind of output,
/// after those of the topics before it. Any of them may be null.
struct Topic {
  template <class Output>
  using Add = void (*)(const RunAnalysis& analysis, Output& output);

  Add<std::vector<Sentence>> sentences = nullptr;  ///< The summary, in every kind of report.
  Add<std::vector<std::string>> advice = nullptr;
  Add<std::vector<Section>> sections = nullptr;   ///< The terminal's report.
  Add<std::vector<ChartOffer>> charts = nullptr;  ///< The window and HTML.
  Add<std::vector<Detail>> details = nullptr;     ///< Likewise.
  Add<Json> json = nullptr;
  Add<std::vector<KeyFigure>> figures = nullptr;  ///< The first few lead the window and HTML.
};

/// Of one kind, so that the summary stays short.
inline constexpr std::size_t most_sentences = 2;

// The topics, in their order. Each is a function in its folder, such as `results_topic`.
// A new one goes last, since `overview` keeps quiet where a topic before it tells a story.
// clang-format off
#define OPSCOPE_TOPICS(TOPIC) \
  TOPIC(results) \
  TOPIC(tuning) \
  TOPIC(roofline) \
  TOPIC(kernels) \
  TOPIC(rankings) \
  TOPIC(tokens) \
  TOPIC(sweeps) \
  TOPIC(networks) \
  TOPIC(network_records) \
  TOPIC(end_to_end) \
  TOPIC(compression) \
  TOPIC(passes) \
  TOPIC(speedups) \
  TOPIC(threads) \
  TOPIC(overview) \
  TOPIC(headroom)
// clang-format on

#define OPSCOPE_DECLARE_TOPIC(name) Topic name##_topic();
OPSCOPE_TOPICS(OPSCOPE_DECLARE_TOPIC)

/// Topics that a program adds after those. One that defines this function itself replaces the empty
/// one at link time, as the test of a toy report does.
std::vector<Topic> added_topics();

/// For a chart's finding. Empty if `add` has none.
inline std::string first_sentence(Topic::Add<std::vector<Sentence>> add,
                                  const RunAnalysis& analysis) {
  std::vector<Sentence> sentences;
  add(analysis, sentences);
  return sentences.empty() ? "" : sentences.front().text;
}

/// Lets every topic add to `output`.
template <class Output>
Output from_all_topics(const RunAnalysis& analysis, Topic::Add<Output> Topic::* add,
                       Output output = Output()) {
#define OPSCOPE_LIST_TOPIC(name) name##_topic(),
  for (const auto& topics : {std::vector{OPSCOPE_TOPICS(OPSCOPE_LIST_TOPIC)}, added_topics()}) {
    for (const Topic& topic : topics) {
      if (topic.*add != nullptr) {
        (topic.*add)(analysis, output);
      }
    }
  }
  return output;
}

}  // namespace opscope
