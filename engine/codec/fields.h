#pragma once

#include <concepts>

#include "engine/model/run.h"

namespace opscope {

// Each type's fields, named once. `visit(name, field)` writes or reads one: as a member of a
// message, as a column of the history, or as a field of an export.

template <class T, class Type>
concept MaybeConst = std::same_as<const T, const Type>;

/// Without its rounds and its timing, which follows from those.
void visit_fields(MaybeConst<Result> auto& result, auto&& visit) {
  visit("status", result.verdict.status);
  visit("reason", result.verdict.reason);
  visit("check_kind", result.verdict.check.kind);
  visit("check_elements", result.verdict.check.elements);
  visit("check_error", result.verdict.check.error);
  visit("check_seed", result.verdict.check.seed);
  visit("errors", result.verdict.errors);
  visit("algorithm", result.algorithm);
  visit("workspace_bytes", result.workspace_bytes);
  visit("transformed", result.is_transformed);
  visit("warnings", result.warnings);
  visit("metrics", result.metrics);
  visit("trials", result.trials);
  visit("threads", result.threads);
  visit("fill", result.fill);
  visit("seed", result.seed);
  visit("cache", result.cache);
  visit("provisional", result.provisional);
  visit("disturbed", result.disturbed);
  visit("waited_share", result.waited_share);
}

void visit_fields(MaybeConst<Timing> auto& timing, auto&& visit) {
  visit("median_us", timing.median_us);
  visit("ci_low_us", timing.low_us);
  visit("ci_high_us", timing.high_us);
  visit("samples", timing.samples);
  visit("paced", timing.paced);
}

void visit_fields(MaybeConst<Round> auto& round, auto&& visit) {
  visit("launches", round.launches);
  visit("stop", round.stop);
  visit("times_us", round.times_us);
  visit("probes_us", round.probes_us);
  visit("waits_us", round.waits_us);
  visit("meeting", round.turns.meeting);
  visit("place", round.turns.place);
  visit("turns_us", round.turns.times_us);
  visit("clocks", round.clocks);
}

/// Without its id, and what is stored among its settings.
void visit_fields(MaybeConst<RunInfo> auto& info, auto&& visit) {
  visit("uuid", info.uuid);
  visit("label", info.label);
  visit("state", info.state);
  visit("started_at", info.started_at);
  visit("ended_at", info.ended_at);
  visit("device", info.device);
  visit("device_name", info.device_name);
  visit("presets", info.presets);
  visit("method", info.method);
  visit("machine", info.machine);
  visit("cases", info.cases);
  visit("results", info.results);
  visit("failures", info.failures);
  visit("notes", info.notes);
  visit("baseline", info.is_baseline);
  visit("ceilings", info.ceilings);
  visit("pairing", info.pairing);
  visit("selection_id", info.selection_id);
  visit("shard_count", info.shard_count);
  visit("shards", info.shards);
  visit("git_commit", info.commit);
  visit("whole_models", info.whole_models);
}

}  // namespace opscope
