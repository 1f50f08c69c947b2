#include "engine/backends/cuda/cublas_kernel.h"

#include <numeric>

#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "engine/ops/transformer/linear.h"

namespace opscope {
namespace {

/// An ordinary run times only the head of the heuristics' ranking.
constexpr std::size_t most_gemm_candidates = 8;

/// The integer tensor-core kernels want the terms of both operands side by side, which cuBLAS calls
/// TN. So an s8 operand that is the other way round is transposed as it is loaded.
std::array<bool, 2> operands_to_turn(const Problem& problem) {
  if (problem.types.input != Dtype::s8) {
    return {};
  }
  const MatrixProduct product = as_any_product(problem);
  return {product.first_is_transposed, !product.second_is_transposed};
}

/// A name may leave out the last of an algorithm's settings.
bool is_named(const cuda::Candidate& plan, const std::string& name) {
  return plan.name == name || plan.name.starts_with(name + '_');
}

/// A row-major matrix is its transpose in column-major, and (XY)ᵀ = YᵀXᵀ.
GemmCall call_for(const Problem& problem, const MatrixProduct& product) {
  const auto [turns_first, turns_second] = operands_to_turn(problem);
  return {product.batch,
          product.columns,
          product.rows,
          product.terms,
          product.second_is_transposed != turns_second,
          product.first_is_transposed != turns_first,
          problem.types.input,
          problem.out_dtype()};
}

/// Experts with even shares of the rows are one batched product. Otherwise the busier ones are the
/// first of two, and each plan for that goes with the best plan for the second.
std::vector<cuda::Candidate> plans_for(LibraryGpu& gpu, const Problem& problem,
                                       std::int64_t workspace_limit) {
  const std::vector<MatrixProduct> products = problem.op == &grouped_linear()
                                                  ? as_even_products(as_linear(problem))
                                                  : std::vector{as_any_product(problem)};
  const MatrixProduct& first = products.front();
  std::vector<cuda::Candidate> plans = gpu.plan_gemm(call_for(problem, first), workspace_limit);
  if (products.size() == 1) {
    return plans;
  }
  const std::int64_t size = size_of(problem.types.input);
  const std::array skipped{first.batch * first.rows * first.terms * size,
                           first.batch * first.columns * first.terms * size,
                           first.batch * first.rows * first.columns * size_of(problem.out_dtype())};
  GemmCall second = call_for(problem, products.back());
  for (const std::int64_t bytes : skipped) {
    second.alignment = static_cast<std::uint32_t>(std::gcd(bytes, second.alignment));
  }
  const std::vector<cuda::Candidate> rest = gpu.plan_gemm(second, workspace_limit);
  if (rest.empty()) {
    return {};
  }
  for (cuda::Candidate& plan : plans) {
    plan.workspace_bytes = std::max(plan.workspace_bytes, rest.front().workspace_bytes);
    plan.launch = [skipped, busier = plan.launch, others = rest.front().launch](cuda::Operands on) {
      busier(on);
      for (std::size_t i = 0; void** place : {on.inputs.data(), &on.inputs[1], &on.output}) {
        *place = static_cast<std::byte*>(*place) + skipped.at(i++);
      }
      others(on);
    };
  }
  return plans;
}

std::string size_rule(Dtype dtype) {
  if (dtype == Dtype::f8) {
    return "; in f8, n and k must be multiples of 16";
  }
  return dtype == Dtype::s8 ? "; in s8 its sizes must be multiples of 4" : "";
}

}  // namespace

std::unique_ptr<Kernel> make_cublas_kernel(LibraryGpu& gpu, const Problem& problem,
                                           const DeviceOptions& options) {
  std::vector<cuda::Candidate> plans = plans_for(gpu, problem, options.workspace_limit);
  std::erase_if(plans, [&](const cuda::Candidate& plan) {
    return !options.algorithm.empty() && !is_named(plan, options.algorithm);
  });
  plans.resize(std::min(plans.size(), most_gemm_candidates));
  if (plans.empty()) {
    throw Unsupported("cuBLASLt has no algorithm for it on this GPU" +
                      size_rule(problem.types.input));
  }
  const std::array<bool, 2> turns = operands_to_turn(problem);
  std::vector<Transposition> orders(turns.size());
  for (std::size_t i = 0; i < turns.size(); ++i) {
    const std::vector<std::int64_t> dims = problem.inputs()[i].dims;
    orders[i] = turns[i] ? Transposition{dims[0], dims[1], dims[2]} : Transposition();
  }
  std::vector<Warning> warnings;
  if (turns[0] || (turns[1] && !as_any_product(problem).second_is_weights)) {
    warnings.push_back({"transposed beforehand",
                        "cuBLAS's s8 kernels need the terms of each sum side by side, and "
                        "putting them so is not timed"});
  }
  return make_gpu_kernel(
      gpu, problem,
      {.candidates = {std::move(plans)}, .input_orders = orders, .warnings = warnings});
}

std::vector<std::string> cublas_algorithms(LibraryGpu& gpu, const Problem& problem,
                                           const DeviceOptions& options) {
  std::vector<std::string> names;
  for (const cuda::Candidate& plan : plans_for(gpu, problem, options.workspace_limit)) {
    add_once(names, plan.name);
  }
  return names;
}

}  // namespace opscope
