#pragma once

// The words for cases, results and runs that tables, charts and details share.

#include <span>
#include <string>
#include <vector>

#include "engine/model/run.h"

namespace opscope {

/// For each case at `positions`, those of its op, dtype, layout, implementation and pins that are
/// not the same for all of them: "s8 nhwc". `common` gets the rest.
struct VariantLabels {
  std::vector<std::string> each;
  std::string common;

  /// In plain words, and without the layout if that is left to the library.
  std::string plain_common() const;
  /// Never empty: where all are alike, what they have in common.
  const std::string& full(std::size_t i) const { return each[i].empty() ? common : each[i]; }
};
VariantLabels variant_labels(std::span<const Case> cases, std::span<const std::size_t> positions);
/// For all of them.
VariantLabels variant_labels(std::span<const Case> cases);

/// For each case, in plain words: its dtype, layout and implementation if the cases differ in them,
/// and its op and pins if those differ among the cases of its name.
std::vector<std::string> short_variants(std::span<const Case> cases);

/// Each case's name, and only what tells it from the others of that name.
std::vector<std::string> distinct_names(std::span<const Case> cases);

/// A label of variants for a newcomer, with "library's layout" for native, and "opscope's kernel"
/// for simd. Keys and options have the short names.
std::string plain_words(std::string_view label);

/// "conv_fwd s8 nhwc onednn", and anything that is pinned for it.
std::string case_label(const Case& one);

/// "8×64×56×56", for each output.
std::string output_sizes(const Problem& problem);

double gflops(const Problem& problem, double us);
double gbytes_per_second(const Problem& problem, double us);

/// "Logical CPUs" for a machine record's "logical_cpus".
std::string fact_title(const std::string& name);

/// "11.9 – 12.4 ms".
std::string format_interval(const Timing& timing);
/// Half the interval's width over the median.
double noise(const Timing& timing);

/// "Run 3 “label”".
std::string run_title(const RunInfo& info);
/// "mine.c", "resnet50, bert-base" or "typed shapes".
std::string what_was_run(const RunInfo& info);

/// "finished", or "stopped, 2 of 3 shards".
std::string state_label(const RunInfo& info);
/// "AMD EPYC, 2 threads".
std::string device_label(const RunInfo& info);
/// A stored UTC time as "2026-01-31 10:30" in the local zone.
std::string local_time(const std::string& utc);
/// "12 ok, 1 skipped, 3 not measured".
std::string status_counts(const Run& run);

/// "2026-01-31 10:30, conv_fwd f32 on AMD EPYC, 2 threads: finished, 12 ok".
std::string run_summary(const Run& run);

/// "Compression" for "compression_ratio", and "31.2×" for its value, as its operator has them.
std::string metric_title(const std::string& name);
std::string format_metric(const std::string& name, double value);

/// For a menu: "nhwc: channels last". A name that needs no explaining comes back as it is.
std::string with_meaning(const std::string& name);

}  // namespace opscope
