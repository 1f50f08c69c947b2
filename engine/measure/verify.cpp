#include "engine/measure/verify.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/names.h"
#include "engine/check/check.h"
#include "engine/check/error_survey.h"
#include "engine/measure/autotune.h"
#include "engine/measure/odd_shapes.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

Verdict judge_output(const GoldenCase& golden, const Problem& problem, const Kernel& kernel,
                     const Tensor& output, const Tensor& want) {
  const std::vector<std::int64_t> indices = every_index(want.spec());
  auto expected = mapped<Expected>(indices, [&](const std::int64_t i) {
    return Expected{want.at(i), golden.absolute + golden.relative * std::abs(want.at(i))};
  });
  Verdict verdict = compare_elements(output, indices, expected);
  if (verdict.status == Status::ok) {
    return verdict;
  }
  // A known loss excuses the difference only if the file agrees with the reference.
  const Verdict lossy = check_output(problem, golden.inputs, kernel.algorithm(), output);
  const bool excused = lossy.status == Status::inexact &&
                       check_output(problem, golden.inputs, {}, want).status == Status::ok;
  verdict = excused || lossy.status == Status::wrong ? lossy : verdict;
  if (verdict.status == Status::wrong) {
    survey_errors(verdict, problem, golden.inputs, kernel.algorithm().numerics, output);
  }
  return verdict;
}

Verdict judge(const GoldenCase& golden, const Problem& problem, Kernel& kernel) {
  const auto [outputs, us, unwritten] = launch_poisoned(kernel, problem);
  Verdict worst{unwritten.empty() ? Status::ok : Status::wrong, unwritten};
  for (std::size_t i = 0; i < outputs.size() && is_valid(worst.status); ++i) {
    const Verdict one = judge_output(golden, problem, kernel, outputs[i], golden.outputs[i]);
    worst = one.status >= worst.status ? one : worst;
  }
  return worst;
}

Verdict verify_in_layout(Device& device, const GoldenCase& golden, const std::string& impl,
                         Layout layout, const std::string& combination) {
  Problem problem = *golden.problem;
  problem.layout = layout;
  try {
    const std::unique_ptr<Kernel> kernel = combination.empty()
                                               ? device.plan(problem, impl)
                                               : device.plan_algorithm(problem, impl, combination);
    kernel->load(golden.inputs);
    // A run would go on with the reserve, but the fault is ours to find.
    std::optional<Verdict> passed_over;
    const auto check = [&] {
      const Verdict verdict = judge(golden, problem, *kernel);
      if (const Algorithm tried = kernel->algorithm();
          is_failure(verdict.status) && !tried.reserve.empty()) {
        passed_over = verdict;
        passed_over->reason = fmt::format("with {}, {}", tried.name, verdict.reason);
      }
      return verdict;
    };
    const Verdict chosen = choose_algorithm(*kernel, check, {})->verdict;
    return passed_over.value_or(chosen);
  } catch (const Stopped&) {
    throw;
  } catch (const std::exception&) {
    return verdict_for_current_exception();
  }
}

/// A layout that an implementation does not take counts only if it takes none.
std::ptrdiff_t severity(Status status) {
  constexpr std::array order{Status::unsupported, Status::ok,    Status::inexact,
                             Status::skipped,     Status::error, Status::wrong};
  return std::ranges::find(order, status) - order.begin();
}

Verdict verify_in_all_layouts(Device& device, const GoldenCase& golden, const std::string& impl) {
  std::optional<Verdict> worst;
  for (const std::string& layout : layout_names()) {
    Verdict verdict =
        worst_of_combinations(device, {*golden.problem, impl}, [&](const std::string& combination) {
          return verify_in_layout(device, golden, impl, parse_layout(layout), combination);
        });
    if (is_failure(verdict.status)) {
      verdict.reason = fmt::format("in {}, {}", layout, verdict.reason);
    }
    if (!worst || severity(verdict.status) > severity(worst->status)) {
      worst = verdict;
    }
  }
  return *worst;
}

void add_drawn_shapes(Device& device, const std::string& impl, const Operator& op, Dtype dtype,
                      const RunSettings& settings, const std::stop_token& stop,
                      std::vector<Verification>& rows) {
  rows.push_back(verify_odd_shapes(device, impl, op, dtype, settings, stop));
  if (!is_failure(rows.back().verdict.status)) {
    rows.push_back(verify_aligned_shapes(device, impl, op, dtype, settings, stop));
  }
}

}  // namespace

std::vector<Verification> verify(Device& device, const GoldenCase& golden,
                                 std::span<const std::string> impls) {
  if (!golden.problem) {
    return {{golden.name, "", {Status::unsupported, golden.unsupported}}};
  }
  device.expect_profiler();  // The golden cases are what a sanitizer is run on.
  std::vector<Verification> rows;
  for (const ImplementationInfo& impl : device.info().implementations) {
    if (impl.covers(*golden.problem) && (impls.empty() || contains(impls, impl.name))) {
      rows.push_back({golden.name, impl.name, verify_in_all_layouts(device, golden, impl.name)});
    }
  }
  if (rows.empty()) {
    const std::string reason = fmt::format(
        "no implementation {} takes {} in {}", impls.empty() ? "here" : "of those named",
        golden.problem->op->name, name_of(golden.problem->types.input));
    rows.push_back({golden.name, "", {Status::unsupported, reason}});
  }
  return rows;
}

std::vector<Verification> verify_plug_in(Device& device, const ImplementationInfo& impl,
                                         std::span<const GoldenCase> golden,
                                         const std::vector<Dtype>& asked,
                                         const RunSettings& settings, const std::stop_token& stop,
                                         const TellStep& tell) {
  std::vector<Verification> rows;
  for (const auto& [name, listed] : impl.coverage) {
    const Operator& op = find_operator_among(device.info().defined, name);
    const std::vector<Dtype> usual = listed.empty() ? std::vector{usual_plug_in_dtype(op)} : listed;
    for (const Dtype dtype : asked.empty() ? usual : asked) {
      if (!contains(op.dtypes, dtype) || !impl.covers({&op, {}, {dtype}})) {
        continue;
      }
      tell(fmt::format("{}'s {} in {}", impl.name, name, name_of(dtype)));
      try {
        for (const GoldenCase& one : golden) {
          if (one.problem && one.problem->op == &op && one.problem->types.input == dtype &&
              !op.is_special(*one.problem)) {
            rows.push_back({one.name, impl.name, verify_in_all_layouts(device, one, impl.name)});
          }
        }
        add_drawn_shapes(device, impl.name, op, dtype, settings, stop, rows);
      } catch (const Stopped&) {
        return rows;
      }
    }
  }
  return rows;
}

}  // namespace opscope
