#include "tests/support/kernel_properties.h"

#include <fmt/format.h>

#include <cstring>

#include "engine/base/errors.h"
#include "engine/check/check.h"
#include "engine/check/inputs.h"
#include "engine/measure/profile.h"
#include "engine/ops/convolution/conv_fields.h"
#include "engine/ops/table.h"
#include "kernels/arithmetic.h"
#include "tests/support/property.h"
#include "tests/support/scripted_device.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

/// Random, or only the ends of the type's range, where sums would overflow.
Tensors pick_inputs(const Problem& problem) {
  Tensors inputs = make_inputs(problem, default_fill(), pick(0, 99));
  const std::int64_t style = problem.op->has_layout ? pick(0, 4) : 0;
  for (Tensor& tensor : inputs) {
    visit_dtype(tensor.spec().dtype, [&]<class T>(std::type_identity<T>) {
      if constexpr (std::is_integral_v<T>) {
        for (T& value : tensor.as<T>()) {
          const bool low = style == 3 || (style == 2 && value % 2 == 0);
          const T end = low ? std::numeric_limits<T>::min() : std::numeric_limits<T>::max();
          value = style < 2 ? value : end;
        }
      }
    });
  }
  return inputs;
}

/// The reserves too.
void for_each_candidate(Device& device, const std::string& impl, const Problem& problem,
                        const Tensors& inputs, const std::function<void(Kernel&)>& visit) {
  const std::unique_ptr<Kernel> kernel = device.plan(problem, impl);
  kernel->load(inputs);
  for (std::size_t i = 0; i < kernel->candidates() || kernel->add_reserves(); ++i) {
    kernel->select(i);
    visit(*kernel);
  }
}

std::string pick_word(const std::vector<std::string>& words) {
  return pick_from(words);
}

std::string pick_float_type() {
  return pick_word({"f32", "f16", "bf16"});
}

std::string conv_key(const ConvShape& shape, const std::string& op) {
  const Dtype dtype = op == "s8" ? Dtype::s8 : Dtype::s16;
  return fmt::format("{}:{},dtype={},layout={}{}", op == "s8" ? "conv_fwd" : op,
                     to_shape(shape, dtype).key(), name_of(dtype), pick_word(layout_names()),
                     dtype == Dtype::s16 ? pick_word({"", "", ",shift=19", ",shift=-2"}) : "");
}

}  // namespace

std::string pick_pooling() {
  const std::string op = pick_word({"max_pool", "avg_pool", "adaptive_avg_pool"});
  const std::string dtype = pick_word({"u8", "u8", "s8", "s8", "s32"});
  const auto c = pick_from<std::int64_t>({1, 1, 2, 3, 7, 15, 16, 19, 64, 75});
  std::string key = fmt::format(
      "{}:{},c={},dtype={},layout={},zero_point={}", op, pick_word({"rank=3", "n=1", "n=3"}), c,
      dtype, pick_word(layout_names()), dtype == "u8" ? pick(0, 255) : pick(-128, 127));
  for (const auto& [axis, size] : {std::pair{'h', 'r'}, {'w', 's'}}) {
    const std::int64_t in = pick(1, axis == 'w' && c < 8 ? 150 : 24);
    key += fmt::format(",{}={}", axis, in);
    if (op == "adaptive_avg_pool") {
      key += fmt::format(",out_{}={}", axis, pick_from<std::int64_t>({1, 2 * in, pick(1, 40)}));
    } else {
      const std::int64_t window = pick(1, pick(0, 4) == 0 ? in : std::min<std::int64_t>(in, 4));
      key += fmt::format(",{1}={2},stride_{0}={3},pad_{0}={4}", axis, size, window, pick(1, 4),
                         pick(0, window / 2));
    }
  }
  return op == "adaptive_avg_pool"
             ? key
             : key + fmt::format(",ceil_mode={},count_include_pad={}", pick(0, 1), pick(0, 1));
}

std::string pick_rowwise() {
  const bool long_rows = pick(0, 9) == 0;
  const auto multiple = pick_from<std::int64_t>({1, 1, 4, 32});
  return fmt::format(
      "{}:rows={},cols={},bitwidth={},random={}", pick_word({"rowwise_encode", "rowwise_decode"}),
      pick(1, long_rows ? 14 : 5),
      round_up(long_rows ? pick(24'000, 40'000) : pick(1, pick(0, 1) == 0 ? 20 : 400), multiple),
      1 << pick(0, 3), pick(0, 1));
}

std::string pick_plain_pass() {
  const std::int64_t length = pick(1, pick(0, 3) == 0 ? 50'000 : 70);
  return pick(0, 1) == 0
             ? fmt::format("sub_scale_sum:rows=1,cols={}", length)
             : fmt::format("quantize_int8:n=1,c=1,h=1,w={},given_range={}", length, pick(0, 1));
}

std::string pick_small_convolution() {
  const std::string op = pick_word({"s8", "conv_fwd", "conv_bwd_data", "conv_bwd_weights"});
  return conv_key(pick_conv_shape(op == "s8" ? Dtype::s8 : Dtype::s16), op);
}

std::string pick_long_convolution() {
  const std::int64_t groups = pick(1, 2);
  ConvShape shape{1,      pick(1, 5), pick(1, 5),
                  groups, false,      {{{}, {pick(2, 4), 2}, {pick(3, 5), 3, 1, 1, 1, 0}}}};
  const std::int64_t which = pick(0, 2);
  (which == 0 ? shape.n : *std::array{&shape.c, &shape.k}[which - 1]) = pick(130, 1100);
  shape.c *= groups;
  shape.k *= groups;
  return conv_key(shape, pick_word({"s8", "conv_fwd", "conv_bwd_data", "conv_bwd_weights"}));
}

std::string pick_aligned_convolution() {
  const std::string op = pick_word({"s8", "conv_fwd", "conv_bwd_data", "conv_bwd_weights"});
  const std::int64_t groups = pick(1, 2);
  const std::int64_t vector = op == "s8" ? 16 : 8;
  return conv_key(
      {pick(1, 9),
       groups * vector * pick(1, 3),
       groups * vector * pick(1, 3),
       groups,
       false,
       {{{}, {pick(4, 9), pick(1, 3), pick(1, 2), 1, 1, 0}, {pick(5, 9), 2, 1, 2, 0, 1}}}},
      op);
}

std::string pick_grouped_convolution() {
  const std::string op = pick_word({"s8", "s8", "s8", "conv_fwd"});
  ConvShape shape = pick_conv_shape(op == "s8" ? Dtype::s8 : Dtype::s16);
  const auto width = pick_from<std::int64_t>({1, 1, 1, 2, 4, 8, 16});
  shape.n = pick(1, 2);
  shape.groups = width == 1 ? pick(2, pick_from<std::int64_t>({70, 70, 600}))
                            : pick_from<std::int64_t>({3, 4, 8, 12});
  shape.c = shape.groups * width;
  shape.k = shape.c * pick_from<std::int64_t>({1, 1, 1, 2});
  shape.axes[2].in += shape.is_3d ? 0 : pick(0, 14);
  return conv_key(shape, op);
}

std::string pick_float_convolution() {
  return fmt::format("{}:{},dtype={}",
                     pick_word({"conv_fwd", "conv_bwd_data", "conv_bwd_weights", "conv_bias_relu"}),
                     to_shape(pick_conv_shape(), Dtype::f32).key(),
                     pick_word({"f32", "f32", "f16", "bf16"}));
}

std::string pick_matmul() {
  return fmt::format("{}:batch={},m={},n={},k={},dtype={}",
                     pick_word({"matmul", "matmul_bwd_data", "matmul_bwd_weights"}),
                     pick_from<int>({1, 1, 3}), pick(1, 40), pick(1, 40), pick(1, 70),
                     pick_word({"f32", "f32", "s8", "bf16", "f16"}));
}

std::string pick_float_pooling() {
  return fmt::format(
      "{}:n={},c={},h={},w={},r={},s=3,stride_h={},stride_w={},pad_w={},ceil_mode={},count_include_"
      "pad={},dtype={},layout={}",
      pick_word({"max_pool", "avg_pool"}), pick(1, 2), pick(1, 20), pick(4, 12), pick(3, 12),
      pick(1, 4), pick(1, 3), pick(1, 3), pick(0, 1), pick(0, 1), pick(0, 1),
      pick_word({"f32", "f32", "bf16"}), pick_word(layout_names()));
}

namespace {

/// Mostly nothing, or fields that each end in a comma.
std::string pick_attention_extras() {
  const auto rarely = [](const std::string& field) { return pick(0, 2) == 0 ? field : ""; };
  return rarely(fmt::format("v_head_dim={},", pick_from<int>({1, 20, 32, 96}))) +
         rarely(fmt::format("softcap={},", pick_from<int>({1, 50, 1000}))) + rarely("sinks=1,");
}

std::string pick_weights() {
  return pick_word({"float", "float", "q8_0", "q4_0", "q4_k", "q6_k", "mxfp4"});
}

std::string pick_linear_op() {
  return pick(0, 2) == 0 ? fmt::format("grouped_linear:experts={},", pick(1, 9)) : "linear:";
}

std::int64_t pick_block_terms(const std::string& weights, std::int64_t most_runs) {
  return weights.ends_with("_k") ? 256 * pick(1, 2) : 32 * pick(1, most_runs);
}

}  // namespace

std::string pick_attention() {
  const std::int64_t kv_heads = pick(1, 2);
  const std::int64_t q_len = pick(0, 1) == 0 ? pick(1, 3) : pick(4, 80);
  return fmt::format(
      "attention:batch={},heads={},kv_heads={},q_len={},kv_len={},head_dim={},{},{}dtype={}",
      pick(1, 2), kv_heads * pick(1, 4), kv_heads, q_len, q_len + pick(0, 1) * pick(1, 110),
      pick_from<int>({1, 7, 16, 24, 64}),
      pick_word({"causal=0", "causal=1", fmt::format("window={}", pick(1, 60))}),
      pick_attention_extras(), pick_float_type());
}

std::string pick_linear(std::string weights) {
  weights = weights.empty() ? pick_weights() : weights;
  return fmt::format("{}m={},n={},k={},weights={},dtype={}", pick_linear_op(),
                     pick_from<std::int64_t>({1, 1, pick(2, 15), pick(2, 15), pick(190, 200)}),
                     pick(1, 140), weights == "float" ? pick(1, 300) : pick_block_terms(weights, 9),
                     weights, pick_float_type());
}

std::string pick_row_function(const std::vector<std::string>& ops) {
  const std::string op = pick_word(ops);
  if (op.starts_with("broadcast") || op == "batch_norm") {
    return fmt::format("{}:n={},c={},size={},dtype={}", op, pick(1, 3), pick(1, 40),
                       pick(0, 2) == 0 ? 1 : pick(1, 70), pick_float_type());
  }
  if (op == "clip") {
    return fmt::format("clip:rows={},cols={},low={},high={},dtype={}", pick(1, 5), pick(1, 100),
                       pick(-3, 0), pick(1, 6), pick_float_type());
  }
  return fmt::format("{}:rows={},cols={},dtype={}{}", op, pick(1, 5),
                     pick(1, pick(0, 9) == 0 ? 20'000 : 100), pick_float_type(),
                     op.starts_with("ge") ? pick_word({"", ",tanh=1"}) : "");
}

std::string pick_row_gradient() {
  return pick_row_function({"rms_norm_bwd", "layer_norm_bwd", "swiglu_bwd", "geglu_bwd", "gelu_bwd",
                            "relu_bwd", "silu_bwd"});
}

std::string pick_rope() {
  return fmt::format("rope:batch={},heads={},len={},head_dim={},dtype={}", pick(1, 2), pick(1, 3),
                     pick(1, 9), 2 * pick(1, 70), pick_float_type());
}

std::string pick_small_transformer_op() {
  const std::int64_t q_len = pick(1, 3);
  const std::string weights = pick_weights();
  return pick_word(
      {fmt::format("{}:heads=2,kv_heads={},q_len={},kv_len={},head_dim={},{},{}dtype={}",
                   pick_word({"attention", "attention", "attention_bwd"}), pick(1, 2), q_len,
                   q_len + pick(0, 20), pick_from<int>({1, 40, 256}),
                   pick_word({"causal=0", "causal=1", "window=9"}), pick_attention_extras(),
                   pick_float_type()),
       fmt::format("{}m={},n={},k={},weights={},dtype={}", pick_linear_op(), pick(1, 11),
                   pick(1, 12), pick_block_terms(weights, 3), weights, pick_float_type()),
       pick_row_gradient(), pick_row_function({"rms_norm", "layer_norm", "softmax"}),
       pick_row_function({"swiglu", "geglu", "gelu", "relu", "silu", "add"}),
       pick_row_function(
           {"sigmoid", "clip", "mul", "broadcast_add", "broadcast_mul", "batch_norm"}),
       pick_rope()});
}

void assert_valid_or_unsupported(Device& device, const std::string& impl, const std::string& key) {
  Case one = make_case(key);
  one.impl = impl;
  const Verdict verdict = profile_cases(device, {&one, 1}, {}).at(0);
  RC_LOG() << key << ": " << verdict.reason;
  // A dtype is lacking only if the op's plainest shape is refused too.
  const auto lacks_dtype = [&] {
    one.problem.shape = example_problem(*one.problem.op, one.problem.types.input).shape;
    one.problem.layout = Layout::native;
    try {
      device.plan(one.problem, impl);
      return false;
    } catch (const Unsupported&) {
      return one.problem.types.input != Dtype::f32;
    }
  };
  const bool has_odd_bytes = impl == "cublas" && one.problem.types.input == Dtype::s8 &&
                             std::ranges::any_of(std::array{"m", "n", "k"}, [&](const char* size) {
                               return one.problem.shape.at(size) % 4 != 0;
                             });
  const bool is_excused =
      verdict.status == Status::unsupported &&
      (verdict.reason.find("ceil mode") != std::string::npos || has_odd_bytes || lacks_dtype());
  RC_ASSERT(is_valid(verdict.status) || is_excused);
}

void assert_the_references_bytes(Device& device, const std::string& impl, const std::string& key) {
  const Problem problem = make_case(key).problem;
  RC_LOG() << key;
  const Tensors inputs = pick_inputs(problem);
  const Tensor want = reference_output(problem, inputs);
  for_each_candidate(device, impl, problem, inputs, [&](Kernel& kernel) {
    RC_LOG() << ' ' << kernel.algorithm().name;
    kernel.time_launches(1);  // Nothing may be left over from an earlier launch.
    const CheckedLaunch launch = launch_poisoned(kernel, problem);
    RC_ASSERT(launch.unwritten.empty());
    RC_ASSERT(std::memcmp(launch.outputs[0].data(), want.data(), want.spec().bytes()) == 0);
  });
}

Faults faults_of_candidates(Device& device, const std::string& impl, const Problem& problem,
                            const Tensors& inputs) {
  Faults faults;
  for_each_candidate(device, impl, problem, inputs, [&](Kernel& kernel) {
    const CheckedLaunch launch = launch_poisoned(kernel, problem);
    faults[kernel.algorithm().name] =
        launch.unwritten + check_outputs(problem, inputs, {}, launch.outputs).verdict.reason;
  });
  return faults;
}

void assert_every_candidate_passes(Device& device, const std::string& impl,
                                   const std::string& key) {
  const Problem problem = make_case(key).problem;
  const Tensors inputs = make_inputs(problem, default_fill(), pick(0, 99));
  for (const auto& [name, fault] : faults_of_candidates(device, impl, problem, inputs)) {
    RC_LOG() << key << ' ' << name << ": " << fault << '\n';
    RC_ASSERT(fault.empty());
  }
}

void assert_the_hosts_expectations(Device& device, const std::string& key) {
  const Problem problem = make_case(key).problem;
  RC_LOG() << key;
  const Tensors there = problem.op->make_inputs(
      problem, data_source(default_fill(), pick(0, 99), &device, Residence::device));
  RC_ASSERT(static_cast<bool>(there[0].device_data()));
  Tensors here;
  std::ranges::transform(there, std::back_inserter(here), &Tensor::clone);
  const std::int64_t last = problem.first_output().size() - 1;
  std::vector<std::int64_t> indices{0, last};
  std::generate_n(std::back_inserter(indices), pick(0, 30), [&] { return pick(0, last); });
  const std::vector<Expected> got = problem.op->expected(problem, there, {}, indices, 0);
  const std::vector<Expected> want = problem.op->expected(problem, here, {}, indices, 0);
  for (std::size_t i = 0; i < indices.size(); ++i) {
    RC_ASSERT(std::abs(got[i].value - want[i].value) <= 1e-6 * want[i].tolerance);
    RC_ASSERT(std::abs(got[i].tolerance - want[i].tolerance) <= 1e-6 * want[i].tolerance);
  }
}

void assert_the_cpus_fill(Device& device) {
  const Fill& fill = all_fills()[pick(0, std::ssize(all_fills()) - 1)];
  const TensorSpec spec{.dtype = static_cast<Dtype>(pick(0, 7)), .dims = {pick(1, 9000)}};
  const auto seed = static_cast<std::uint64_t>(pick(0, 99));
  RC_LOG() << fill.name << ' ' << name_of(spec.dtype);
  const Tensor want = data_source(fill, seed).draw(spec, 0);
  const Tensor got = data_source(fill, seed, &device).draw(spec, 0);
  const bool is_normal = fill.name.ends_with("normal");
  const double absolute = is_integer(spec.dtype) ? 1 : 2e-5;
  const double relative = size_of(spec.dtype) == 2 && !is_integer(spec.dtype) ? 0x1p-7 : 0;
  for (std::int64_t i = 0; i < spec.size(); ++i) {
    RC_ASSERT(std::abs(got.at(i) - want.at(i)) <=
              (is_normal ? absolute + relative * std::abs(want.at(i)) : 0));
  }
  RC_ASSERT(std::abs(got.step() / want.step() - 1) < 1e-4);
}

}  // namespace opscope::test
