#pragma once

#include "engine/analysis/comparing/comparison.h"

// The first two steps of `compare_runs`.
namespace opscope {

/// Gives the comparison its rows, with their keys and positions.
void match_rows(const Run& a, const Run& b, Comparison& comparison);

/// Gives the rows their verdicts and notes. The function that it returns judges the layers of
/// totals by those rows, so they and the runs must outlive it.
JudgeLayer judge_rows(const Run& a, const Run& b, const Precedents& precedents,
                      const StoredRule& rule, Comparison& comparison);

/// Empty unless they took turns with each other, and have calm pairs enough or more to come.
std::optional<Judgement> judge_as_pair(const Result& a, const Result& b, double threshold);

/// What two cases differ in: "f32 → bf16".
std::vector<Difference> differences_between(const Case& a, const Case& b);

}  // namespace opscope
