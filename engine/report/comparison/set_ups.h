#pragma once

#include "engine/analysis/token_rates.h"
#include "engine/document/chart.h"
#include "engine/render/json.h"

namespace opscope {

/// The networks of several runs side by side, each on its headline stack: how someone chooses a
/// machine.
class ModelsBySetUp {
 public:
  enum class Measure : std::uint8_t { tokens_per_s, first_token, forward };

  /// The runs must outlive it.
  explicit ModelsBySetUp(std::span<const Run> runs);

  /// Those of which there is a figure. None unless two runs have networks.
  std::vector<Measure> measures() const;
  static std::string name_of(Measure measure);

  Table table() const;
  /// The same, for a pane that cannot show a table.
  std::string lines() const;
  Chart chart(Measure measure) const;
  records::Json record() const;

 private:
  struct Entry {
    std::size_t run;
    StackSum sum;
    Measure measure;
    std::string model;
    /// The forward pass, or the step of a language model in training.
    LayerSum total;
    /// Tokens per second, or else ms.
    double figure_for(double us) const;
    std::string text() const;
  };

  std::string set_up_of(std::size_t run) const;

  std::span<const Run> runs_;
  std::vector<Entry> entries_;
};

}  // namespace opscope
