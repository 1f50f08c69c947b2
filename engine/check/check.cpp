#include "engine/check/check.h"

#include <fmt/format.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "engine/base/errors.h"
#include "engine/base/units.h"
#include "engine/ops/tensor_queries.h"
#include "engine/ops/tolerance.h"
#include "kernels/random.h"

namespace opscope {
namespace {

/// How much arithmetic the reference may do for one output.
constexpr double reference_flops = 3e7;
constexpr std::int64_t max_full_elements = 1 << 21;
/// Comparing every element of a larger case would bring much of it from the device to the host.
constexpr std::int64_t max_full_device_bytes = 16 * mebibyte;
constexpr double min_sampled_elements = 128;
constexpr double max_sampled_elements = 16384;

/// All ones is NaN in every float type. 0x80808080 is below any sum of s8 products that fits s32.
std::uint8_t poison_byte(Dtype dtype) {
  return is_integer(dtype) ? 0x80 : 0xFF;
}

/// In these types any bit pattern may be the right answer.
bool is_narrow_integer(Dtype dtype) {
  return is_integer(dtype) && size_of(dtype) < 4;
}

Matches find_poisoned(const Tensor& output) {
  return find_pattern(output, visit_dtype(output.spec().dtype, []<class T>(std::type_identity<T>) {
                        if constexpr (std::is_integral_v<T> || sizeof(T) == 1) {
                          constexpr std::uint32_t mask = ~0U >> (32 - 8 * sizeof(T));
                          return BitPattern{mask, 0x01010101U * poison_byte(Dtype::s32) & mask};
                        } else {
                          // Floats are matched by their exponent, since a conversion may change one
                          // NaN into another.
                          using Bits =
                              std::conditional_t<sizeof(T) == 4, std::uint32_t, std::uint16_t>;
                          const auto exponent = std::bit_cast<Bits>(T(INFINITY));
                          return BitPattern{exponent, exponent};
                        }
                      }));
}

/// Launches again over another poison. An element that follows the poison was never written.
std::string find_unwritten(Kernel& kernel, std::size_t number, const Tensor& output) {
  if (find_poisoned(output).count == 0) {
    return "";
  }
  kernel.poison_output(number, static_cast<std::uint8_t>(~poison_byte(output.spec().dtype)));
  kernel.restore();
  kernel.time_launches(1);
  const std::optional<std::int64_t> place = first_difference(output, kernel.read_output(number));
  return place ? output.spec().element_name(*place) +
                     " was never written, or differs from launch to launch"
               : "";
}

std::string find_poison(const Tensor& output) {
  const TensorSpec& spec = output.spec();
  const auto [count, first] = is_narrow_integer(spec.dtype) ? Matches() : find_poisoned(output);
  if (count == 0) {
    return "";
  }
  return fmt::format("{} of {} elements were never written or are not finite; the first is {}",
                     count, spec.size(), spec.element_name(first));
}

std::vector<std::int64_t> choose_indices(const Problem& problem, const Tensor& tensor,
                                         std::uint64_t seed) {
  const TensorSpec& output = tensor.spec();
  const double affordable = reference_flops / problem.flops() * static_cast<double>(output.size());
  const auto sampled =
      static_cast<std::int64_t>(std::clamp(affordable, min_sampled_elements, max_sampled_elements));
  if (output.size() > sampled &&
      (problem.op->is_defined() || problem.flops() > reference_flops ||
       output.size() > max_full_elements ||
       (tensor.device_data() && problem.bytes() > max_full_device_bytes))) {
    return sample_indices(output.dims, sampled, seed);
  }
  return every_index(output);
}

/// Without VNNI, oneDNN's s8 kernels would saturate their 16-bit sums, so they store each weight
/// as rne(w / 2) and double the result.
void round_weights_to_even(Tensors& inputs) {
  Tensor& weights = inputs[1];
  // An even weight can be 128, so the model needs a wider type.
  TensorSpec spec = weights.spec();
  spec.dtype = Dtype::s16;
  Tensor rounded(spec);
  std::ranges::transform(weights.as<std::int8_t>(), rounded.as<std::int16_t>().begin(),
                         [](int w) { return 2 * ((w + (w >> 1 & 1)) >> 1); });
  weights = std::move(rounded);
}

void keep_seven_bits(Tensors& inputs) {
  for (Tensor& input : inputs) {
    for (std::int8_t& value : input.as<std::int8_t>()) {
      value = static_cast<std::int8_t>(value / 2);
    }
  }
}

/// Copies of the inputs on the host, with the change made.
Tensors changed_inputs(const Tensors& inputs, InputChange change) {
  Tensors changed;
  std::ranges::transform(inputs, std::back_inserter(changed), &Tensor::clone);
  (change == InputChange::keep_seven_bits ? keep_seven_bits : round_weights_to_even)(changed);
  return changed;
}

void heed(const std::stop_token& stop) {
  if (stop.stop_requested()) {
    throw Stopped();
  }
}

Verdict check_against(const Problem& problem, const Tensors& inputs, const Numerics& numerics,
                      const Tensor& output, std::span<const std::int64_t> indices,
                      const std::stop_token& stop) {
  Verdict verdict = compare_elements(
      output, indices, expected_at(problem, inputs, numerics, output.spec(), indices, stop));
  heed(stop);
  if (verdict.status == Status::ok &&
      (std::ssize(indices) < output.spec().size() || problem.op->is_defined())) {
    const Projection projection = problem.op->project(problem, inputs, numerics, output);
    if (projection.applies) {
      verdict.check.kind = projection.kind;
      verdict.check.elements =
          projection.kind == "full" ? output.spec().size() : std::ssize(indices);
    }
    if (!projection.fault.empty()) {
      verdict.status = Status::wrong;
      verdict.reason = projection.fault;
    }
  }
  return verdict;
}

}  // namespace

std::vector<std::int64_t> every_index(const TensorSpec& spec) {
  std::vector<std::int64_t> all(spec.size());
  std::iota(all.begin(), all.end(), 0);
  return all;
}

std::vector<std::int64_t> sample_indices(const std::vector<std::int64_t>& dims, std::int64_t count,
                                         std::uint64_t seed) {
  const std::int64_t corners = std::int64_t{1} << dims.size();
  std::vector<std::int64_t> indices(corners + count);
  for (std::int64_t i = 0; i < std::ssize(indices); ++i) {
    for (std::size_t axis = 0; axis < dims.size(); ++axis) {
      const std::uint64_t bits = random_bits(seed + axis, i);
      const std::int64_t last = dims[axis] - 1;
      auto position = static_cast<std::int64_t>((bits >> 8U) % dims[axis]);
      if (i < corners) {
        position = (i >> axis & 1) * last;
      } else if (i % 2 == 0 && (bits & 1U) != 0) {
        position = (bits & 2U) != 0 ? position % 3 : last - position % 3;
      }
      indices[i] = indices[i] * dims[axis] + position;
    }
  }
  std::ranges::sort(indices);
  indices.erase(std::ranges::unique(indices).begin(), indices.end());
  return indices;
}

// On the host, very long sums are taken a few at a time, so that a stop need not wait for them all.
std::vector<Expected> expected_at(const Problem& problem, const Tensors& inputs,
                                  const Numerics& numerics, const TensorSpec& output,
                                  std::span<const std::int64_t> indices,
                                  const std::stop_token& stop) {
  const std::vector<TensorSpec> outputs = problem.outputs();
  const std::size_t number =
      std::ranges::find(outputs, output.name, &TensorSpec::name) - outputs.begin();
  problem.op->work_out(problem, inputs, stop);
  constexpr std::int64_t products_per_thread = 1 << 23;
  const std::int64_t length = inputs[0].device_data() ? 0 : problem.op->sum_sizes(problem).length;
  if (length * std::ssize(indices) <= 4 * products_per_thread) {
    return problem.op->expected(problem, inputs, numerics, indices, number);
  }
  const std::size_t at_once = omp_get_max_threads() * (1 + products_per_thread / length);
  std::vector<Expected> answers;
  while (answers.size() < indices.size()) {
    heed(stop);
    const auto some =
        indices.subspan(answers.size(), std::min(at_once, indices.size() - answers.size()));
    std::ranges::copy(problem.op->expected(problem, inputs, numerics, some, number),
                      std::back_inserter(answers));
  }
  return answers;
}

std::string describe_miss(const TensorSpec& spec, std::int64_t index, double got,
                          const Expected& expected) {
  return fmt::format("{} is {:.10g}, not {:.10g} ± {:.2g}", spec.element_name(index), got,
                     expected.value, expected.tolerance);
}

CheckedLaunch launch_poisoned(Kernel& kernel, const Problem& problem, Residence residence) {
  const std::vector<TensorSpec> specs = problem.outputs();
  for (std::size_t i = 0; i < specs.size(); ++i) {
    kernel.poison_output(i, poison_byte(specs[i].dtype));
  }
  kernel.restore();
  CheckedLaunch launch{.us = kernel.time_launches(1)};
  for (std::size_t i = 0; i < specs.size(); ++i) {
    Tensor output = kernel.read_output(i);
    launch.outputs.push_back(residence == Residence::host ? std::move(output).to_host()
                                                          : std::move(output));
  }
  for (std::size_t i = 0; i < specs.size() && launch.unwritten.empty(); ++i) {
    if (is_narrow_integer(specs[i].dtype)) {
      launch.unwritten = find_unwritten(kernel, i, launch.outputs[i]);
    }
  }
  return launch;
}

Verdict compare_elements(const Tensor& output, std::span<const std::int64_t> indices,
                         std::span<const Expected> expected) {
  const bool full = std::ssize(indices) == output.spec().size();
  Verdict verdict{.check = {full ? "full" : "sampled", std::ssize(indices)}};
  const Tensor elements = runs_at(output, indices);
  RelativeError error;
  std::int64_t faults = 0;
  std::string first_fault;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const double got = elements.at(i);
    error.add(got, expected[i].value);
    if (!agrees(got, expected[i]) && faults++ == 0) {
      first_fault = describe_miss(output.spec(), indices[i], got, expected[i]);
    }
  }
  verdict.check.error = error.value();
  if (faults > 0) {
    verdict.status = Status::wrong;
    verdict.reason =
        fmt::format("{} of {} elements compared are off: {}", faults, indices.size(), first_fault);
  }
  return verdict;
}

Verdict check_without_loss(Kernel& kernel, const Problem& problem, const Tensors& inputs,
                           Verdict verdict) {
  const Algorithm algorithm = kernel.algorithm();
  if (!algorithm.avoidable_loss) {
    return verdict;
  }
  const Tensors harmless = changed_inputs(inputs, algorithm.avoidable_loss->change);
  kernel.load(harmless);
  const Verdict trial =
      check_outputs(problem, harmless, algorithm, launch_poisoned(kernel, problem).outputs).verdict;
  kernel.load(inputs);
  if (is_valid(trial.status)) {
    verdict.status = Status::inexact;
    verdict.reason = fmt::format("{} (relative error {:.2g})", algorithm.avoidable_loss->reason,
                                 verdict.check.error);
  }
  return verdict;
}

Verdict check_output(const Problem& problem, const Tensors& inputs, const Algorithm& algorithm,
                     const Tensor& output, const std::stop_token& stop, std::uint64_t seed) {
  const std::vector<std::int64_t> indices = choose_indices(problem, output, seed);
  Numerics strict = algorithm.numerics;
  strict.sums_through_f32 = strict.breaks_ties_freely = strict.rounds_activations =
      strict.rounds_scores = false;
  strict.rounded_partial_sums = 0;
  Verdict verdict = check_against(problem, inputs, strict, output, indices, stop);
  heed(stop);
  if (const std::string poison = find_poison(output); !poison.empty()) {
    return {Status::wrong, poison, verdict.check};
  }

  // Off, then. It is `inexact` only if a declared loss accounts for all of the difference.
  const auto excuse = [&](const Tensors& modelled, const std::string& reason) {
    const Verdict model =
        check_against(problem, modelled, algorithm.numerics, output, indices, stop);
    if (model.status == Status::ok) {
      verdict.status = Status::inexact;
      verdict.reason = fmt::format("{} (relative error {:.2g})", reason, verdict.check.error);
      verdict.check.kind = model.check.kind;
    }
    return model.reason;
  };
  if (verdict.status == Status::wrong && algorithm.numerics.sums_through_f32) {
    excuse(inputs, "the library passes its sums through f32, and those above 2^24 lose low bits");
  }
  if (verdict.status == Status::wrong && algorithm.numerics.rounded_partial_sums > 0) {
    excuse(inputs, "it splits each sum, and rounds the partial sums to 16 bits");
  }
  if (verdict.status == Status::wrong && algorithm.numerics.breaks_ties_freely) {
    excuse(inputs,
           "the library rounds the mean to nearest, and breaks ties otherwise than PyTorch");
  }
  if (verdict.status == Status::wrong && algorithm.numerics.rounds_activations) {
    excuse(inputs, "it rounds the activations to 8-bit blocks, as ggml does");
  }
  if (verdict.status == Status::wrong && algorithm.numerics.rounds_scores) {
    excuse(inputs,
           fmt::format("it rounds its scores to {} before the softmax, as eager attention does",
                       name_of(problem.types.input)));
  }
  if (verdict.status == Status::wrong && algorithm.known_loss) {
    const Tensors modelled = changed_inputs(inputs, algorithm.known_loss->change);
    if (const std::string rest = excuse(modelled, algorithm.known_loss->reason); !rest.empty()) {
      verdict.reason += "; allowing for the library's known loss, " + rest;
    }
  }
  return verdict;
}

OutputsVerdict check_outputs(const Problem& problem, const Tensors& inputs,
                             const Algorithm& algorithm, const Tensors& outputs,
                             const std::stop_token& stop, std::uint64_t seed) {
  Verdict all{.check = {"full"}};
  for (const Tensor& output : outputs) {
    const Verdict one = check_output(problem, inputs, algorithm, output, stop, seed);
    if (one.status == Status::wrong) {
      return {one, &output};
    }
    const Check check{all.check.kind == "full" ? one.check.kind : all.check.kind,
                      all.check.elements + one.check.elements,
                      std::max(one.check.error, all.check.error)};
    all = all.status == Status::ok ? one : all;
    all.check = check;
  }
  return {all};
}

}  // namespace opscope
