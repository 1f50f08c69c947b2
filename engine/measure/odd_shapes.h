#pragma once

#include "engine/measure/verify.h"
#include "engine/model/set_up/settings.h"

namespace opscope {

/// Judges each combination of a kernel that is tuned, until one fails. For any other case, `judge`
/// gets its own algorithm, which is mostly empty.
Verdict worst_of_combinations(Device& device, const Case& one,
                              const std::function<Verdict(const std::string&)>& judge);

/// Checks a case, gives it one short round, and checks it again; if it is tuned, in each
/// combination. Throws Stopped.
Verdict measure_briefly(Device& device, const Case& one, const RunSettings& settings,
                        const std::stop_token& stop);

/// Small problems with sizes that tiles do not divide, and now and then an unusual stride, pad or
/// the like. Each can be checked in full. The same seed gives the same ones.
std::vector<Problem> odd_problems(const Operator& op, Dtype dtype, std::uint64_t seed);

/// The smallest problem found, a field at a time, that still `fails`. Stops looking after
/// `seconds`.
Problem shrink(Problem problem, const std::function<bool(const Problem&)>& fails, double seconds);

/// Measures a plug-in briefly on the odd problems of an op, in each layout. The row is that of its
/// first failure, shrunk, or else says how many have passed. Throws Stopped.
Verification verify_odd_shapes(Device& device, const std::string& impl, const Operator& op,
                               Dtype dtype, const RunSettings& settings,
                               const std::stop_token& stop);

/// The same for sizes that are multiples of 8 and more. It starts from the least that the plug-in
/// takes, and goes on to their multiples.
Verification verify_aligned_shapes(Device& device, const std::string& impl, const Operator& op,
                                   Dtype dtype, const RunSettings& settings,
                                   const std::stop_token& stop);

}  // namespace opscope
