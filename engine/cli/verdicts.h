#pragma once

// What `compare` and `ab` share.

#include "engine/analysis/comparing/comparison.h"
#include "engine/cli/commands.h"

namespace opscope {

struct VerdictArguments {
  std::optional<double> threshold;
  std::optional<double> fail_above;
  std::optional<double> fail_total_above;

  /// A gate below `usual_threshold` lowers the threshold to itself.
  Question question(double usual_threshold = default_threshold) const;
};

/// --threshold, the gates and --output.
void add_verdict_options(CLI::App& app, Arguments& arguments, VerdictArguments& own);

/// With the format that `--output` implies. Throws an InputError for one that comparisons lack.
Arguments with_comparison_format(const Arguments& arguments);

void print_comparisons(const Arguments& arguments, const RunComparisons& compared);

/// Names the cases that decide the gate, and returns the exit status.
int apply_gate(const Arguments& arguments, const RunComparisons& compared,
               const Question& question);

}  // namespace opscope
