#include "engine/report/speedups/speedup_words.h"

#include <fmt/format.h>

#include "engine/analysis/stacks.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/operator.h"
#include "engine/wording/labels.h"

namespace opscope {
namespace {

/// What the contender has in place of the baseline's: the word in its label, and a name for that.
std::pair<std::string, std::string> contrast_of(const Speedup& speedup, const Case& one) {
  const Problem& problem = one.problem;
  if (speedup.id == "impl") {
    return {one.impl, plain_words(one.impl)};
  }
  if (speedup.id == "fusion") {
    return {"", "the fused op"};
  }
  if (speedup.id == "layout") {
    const std::string layout(name_of(problem.layout));
    return {layout, problem.layout == Layout::native ? "the library's layout" : "NHWC"};
  }
  if (speedup.id == "fill") {
    return {one.variant.fill, "input of " + one.variant.fill + " values"};
  }
  if (speedup.id == "rowwise") {
    const bool decodes = problem.op->name == "rowwise_decode";
    return {problem.op->name, decodes ? "the row decoder" : "the row encoder"};
  }
  const std::string dtype(name_of(problem.types.input));
  const std::string name = dtype == "s8" || dtype == "s16" ? "INT" + dtype.substr(1) : dtype;
  return {dtype, speedup.id == "quantized" ? name + " with its quantizing" : name};
}

double mean_of(const SpeedupVariant& variant) {
  return variant.geomean.value_or(variant.rough.value_or(0));
}

/// What qualifies a variant's mean.
std::vector<std::string> caveats_of(const Run& run, const Speedup& speedup,
                                    const SpeedupVariant& variant) {
  std::vector<std::string> notes;
  const Case& example = run.cases[speedup.rows[variant.example].contender];
  if (speedup.id == "dtype" && example.problem.types.input == Dtype::s8 &&
      !example.problem.op->is_light) {
    notes.emplace_back("without quantizing");
  }
  if (variant.inexact) {
    notes.emplace_back("inexact");
  }
  if (variant.faster + variant.slower == 0) {
    notes.emplace_back(variant.rough ? "from disturbed times" : "within the noise");
  }
  return notes;
}

/// Those that have a mean, the best first. But one that can be deployed leads.
std::vector<SpeedupVariant> ranked_variants(const Run& run, const Speedup& speedup) {
  std::vector<SpeedupVariant> ranked = speedup.variants;
  std::erase_if(ranked, [](const SpeedupVariant& variant) { return mean_of(variant) == 0; });
  std::ranges::stable_sort(ranked, std::greater(), [](const SpeedupVariant& variant) {
    return std::pair(variant.geomean, variant.rough);
  });
  const auto deployable = std::ranges::find_if(ranked, [&](const SpeedupVariant& variant) {
    return can_be_deployed(run, speedup, variant);
  });
  if (deployable != ranked.end()) {
    std::rotate(ranked.begin(), deployable, deployable + 1);
  }
  return ranked;
}

std::string sentence_for(const Run& run, const Speedup& speedup, const SpeedupVariant& variant) {
  std::string subject = variant_words(run, speedup, variant);
  // The others begin with a name that is always written in one way.
  if (contains(std::array<std::string_view, 4>{"fusion", "layout", "fill", "rowwise"},
               speedup.id)) {
    subject[0] = static_cast<char>(std::toupper(subject[0]));
  }
  const std::string speed = format_speedup(mean_of(variant));
  std::vector<std::string> notes = caveats_of(run, speedup, variant);
  if (variant.pairs > 1 && variant.geomean) {
    notes.insert(notes.begin(), fmt::format("geomean of {}", variant.matched));
  }
  // A mean so near to 1 is no finding, however many layers it has.
  constexpr double least_difference = 1.03;
  if (std::max(mean_of(variant), 1 / mean_of(variant)) < least_difference && variant.matched > 1) {
    return fmt::format("{} is within 3% of {} ({}).", subject, baseline_words(speedup),
                       join(notes));
  }
  return fmt::format("{} is {}{} {} {}{}.", subject, variant.rough ? "roughly " : "", speed,
                     speed == format_speedup(1) ? "as" : "than", baseline_words(speedup),
                     notes.empty() ? "" : " (" + join(notes) + ')');
}

}  // namespace

std::string speedup_title(const Speedup& speedup) {
  return speedup.id == "rowwise" ? "Speed-up over three plain passes" : plain_words(speedup.title);
}

std::string baseline_words(const Speedup& speedup) {
  static const std::map<std::string, std::string> words{{"fusion", "separate ops"},
                                                        {"layout", "NCHW"},
                                                        {"fill", "uniform data"},
                                                        {"rowwise", "three plain passes"},
                                                        {"neighbours", "the layer as it is"}};
  return words.contains(speedup.id) ? words.at(speedup.id) : plain_words(speedup.baseline_name);
}

std::string variant_words(const Run& run, const Speedup& speedup, const SpeedupVariant& variant) {
  if (speedup.is_of_neighbours()) {
    return variant.name;
  }
  const Case& one = run.cases[speedup.rows[variant.example].contender];
  const auto [word, name] = contrast_of(speedup, one);
  std::vector<std::string> others = split(speedup.variants.size() > 1 ? variant.name : "", ' ');
  std::erase(others, word);
  if (speedup.id == "rowwise") {
    std::erase(others, name_of(one.problem.types.input));  // It follows from the op.
  }
  return others.empty() ? name : fmt::format("{} ({})", name, plain_words(join(others, " ")));
}

bool can_be_deployed(const Run& run, const Speedup& speedup, const SpeedupVariant& variant) {
  return is_deployable(stack_of(run.cases[speedup.rows[variant.example].contender].impl));
}

std::vector<std::string> speedup_sentences(const Run& run, const Speedup& speedup) {
  const std::vector<SpeedupVariant> ranked = ranked_variants(run, speedup);
  if (ranked.empty() || speedup.is_of_neighbours()) {
    return {};
  }
  constexpr std::size_t most_spelt_out = 3;  // A forward pass and its two gradients.
  std::vector<std::string> sentences =
      names_of(std::span(ranked).first(ranked.size() > most_spelt_out ? 1 : ranked.size()),
               [&](const SpeedupVariant& variant) { return sentence_for(run, speedup, variant); });
  if (ranked.size() > most_spelt_out) {
    const auto [worst, best] = std::ranges::minmax(std::span(ranked).subspan(1), {}, mean_of);
    const auto named = [&](const SpeedupVariant& variant) {
      return format_speedup(mean_of(variant)) + " for " + variant_words(run, speedup, variant);
    };
    sentences.push_back(fmt::format("The other {} range from {} to {}.", ranked.size() - 1,
                                    named(best), named(worst)));
  }
  return sentences;
}

std::vector<KeyFigure> speedup_figures(const Run& run, const Speedup& speedup) {
  return mapped<KeyFigure>(ranked_variants(run, speedup), [&](const SpeedupVariant& variant) {
    std::vector<std::string> words = caveats_of(run, speedup, variant);
    if (variant.geomean && variant.matched < variant.pairs) {
      words.push_back(fmt::format("in {} of {}", variant.matched, variant.pairs));
    }
    words.insert(words.begin(),
                 variant_words(run, speedup, variant) + " against " + baseline_words(speedup));
    return KeyFigure{(variant.rough ? "~" : "") + format_speedup(mean_of(variant)), join(words)};
  });
}

}  // namespace opscope
