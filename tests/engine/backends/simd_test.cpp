// Our kernels against the golden cases and the reference, on every instruction set that is here.

#include <cstring>
#include <limits>

#include "engine/backends/devices.h"
#include "engine/measure/check.h"
#include "engine/measure/fill.h"
#include "engine/measure/verify.h"
#include "engine/problem/conv.h"
#include "tests/support/expect.h"
#include "tests/support/instruction_sets.h"
#include "tests/support/property.h"
#include "tests/support/scripted_device.h"

namespace opscope::test {
namespace {

/// Random, or only the ends of the type's range, where sums would overflow.
Tensors pick_inputs(const Problem& problem) {
  Tensors inputs = make_inputs(problem, default_fill(), pick(0, 99));
  const std::int64_t style = problem.op->has_layout() ? pick(0, 4) : 0;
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

/// `pick_key` is called inside the property.
template <class PickKey>
void expect_the_references_bytes(int trials, const PickKey& pick_key) {
  const DeviceInfo cpu = find_device("cpu");
  on_every_instruction_set([&] {
    check_property(trials, [&] {
      const Case one = make_case(pick_key() + ",impl=simd");
      const std::unique_ptr<Device> device =
          open_device(cpu, {.threads = static_cast<int>(pick(1, 3))});
      RC_LOG() << one.key();
      const Tensors inputs = pick_inputs(one.problem);
      const std::unique_ptr<Kernel> kernel = device->plan(one.problem, "simd");
      kernel->load(inputs);
      kernel->time_launches(2);  // Nothing may be left over from an earlier launch.
      const CheckedLaunch launch = launch_poisoned(*kernel, one.problem);
      const Tensor want = reference_output(one.problem, inputs);
      RC_ASSERT(launch.unwritten.empty());
      RC_ASSERT(std::memcmp(launch.output.data(), want.data(), want.spec().bytes()) == 0);
    });
  });
}

std::string pick_word(const std::vector<std::string>& words) {
  return pick_from(words);
}

TEST(Simd, PassesEveryGoldenCaseThatItTakes) {
  const std::unique_ptr<Device> device = open_device(find_device("cpu"), {});
  on_every_instruction_set([&] {
    int passed = 0;
    for (const auto& file : golden_files("")) {
      const Verification row =
          verify(*device, read_golden(file), std::vector<std::string>{"simd"}).at(0);
      EXPECT_FALSE(is_failure(row.verdict.status)) << row.name << ": " << row.verdict.reason;
      passed += row.verdict.status == Status::ok ? 1 : 0;
    }
    EXPECT_EQ(passed, 80 - 24);  // The rest are float convolutions.
  });
}

TEST(Simd, Pooling) {
  expect_the_references_bytes(400, [] {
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
  });
}

TEST(Simd, Rowwise) {
  expect_the_references_bytes(200, [] {
    const bool long_rows = pick(0, 9) == 0;
    return fmt::format("{}:rows={},cols={},bitwidth={},random={}",
                       pick_word({"rowwise_encode", "rowwise_decode"}), pick(1, long_rows ? 14 : 5),
                       long_rows ? pick(24'000, 40'000) : pick(1, pick(0, 1) == 0 ? 20 : 400),
                       1 << pick(0, 3), pick(0, 1));
  });
}

TEST(Simd, PlainPasses) {
  expect_the_references_bytes(60, [] {
    const std::int64_t length = pick(1, pick(0, 3) == 0 ? 50'000 : 70);
    return pick(0, 1) == 0
               ? fmt::format("sub_scale_sum:rows=1,cols={}", length)
               : fmt::format("quantize_int8:n=1,c=1,h=1,w={},given_range={}", length, pick(0, 1));
  });
}

std::string conv_key(const ConvShape& shape, const std::string& op) {
  const Dtype dtype = op == "s8" ? Dtype::s8 : Dtype::s16;
  return fmt::format("{}:{},dtype={},layout={}{}", op == "s8" ? "conv_fwd" : op,
                     to_shape(shape, dtype).key(), name_of(dtype), pick_word(layout_names()),
                     dtype == Dtype::s16 ? pick_word({"", "", ",shift=19", ",shift=-2"}) : "");
}

TEST(Simd, SmallOddConvolutions) {
  expect_the_references_bytes(200, [] {
    const std::string op = pick_word({"s8", "conv_fwd", "conv_bwd_data", "conv_bwd_weights"});
    return conv_key(pick_conv_shape(op == "s8" ? Dtype::s8 : Dtype::s16), op);
  });
}

TEST(Simd, ConvolutionsOfSeveralTilesAlongOneDimension) {
  expect_the_references_bytes(60, [] {
    const std::int64_t groups = pick(1, 2);
    ConvShape shape{1,      pick(1, 5), pick(1, 5),
                    groups, false,      {{{}, {pick(2, 4), 2}, {pick(3, 5), 3, 1, 1, 1, 0}}}};
    const std::int64_t which = pick(0, 2);
    (which == 0 ? shape.n : *std::array{&shape.c, &shape.k}[which - 1]) = pick(130, 1100);
    shape.c *= groups;
    shape.k *= groups;
    return conv_key(shape, pick_word({"s8", "conv_fwd", "conv_bwd_data", "conv_bwd_weights"}));
  });
}

TEST(Simd, ScratchIsSmallerThanTheTensorsAndDoesNotGrowWithTheBatch) {
  const DeviceInfo cpu = find_device("cpu");
  const std::unique_ptr<Device> device = open_device(cpu, {.threads = 4});
  const auto scratch = [&](const Case& one) {
    return device->plan(one.problem, "simd")->algorithm().workspace_bytes;
  };
  const auto cases = [&](std::int64_t batch) {
    return select_cases({.presets = {{"nervana-int16"}, {"mxnet-int8"}},
                         .choices = {.dtypes = {"s8", "s16"}, .impls = {"simd"}},
                         .batches = {batch},
                         .filter = "^conv_(fwd|.*s16)"},
                        cpu);
  };
  const std::vector<Case> single = cases(1);
  const std::vector<Case> usual = cases(128);
  const std::vector<Case> tenfold = cases(1280);
  for (std::size_t i = 0; i < usual.size(); ++i) {
    EXPECT_LT(scratch(single[i]), single[i].problem.bytes()) << single[i].key();
    EXPECT_LT(scratch(usual[i]), usual[i].problem.bytes() / 4) << usual[i].key();
    EXPECT_LE(scratch(tenfold[i]), scratch(usual[i]) * 11 / 10) << usual[i].key();
  }
}

TEST(Simd, ResultsCarryTheirFiguresOfMerit) {
  const DeviceInfo cpu = find_device("cpu");
  const auto run = measure(*open_device(cpu, {}),
                           {make_case("rowwise_encode:rows=64,cols=1024,bitwidth=4"),
                            make_case("rowwise_decode:rows=64,cols=1024,bitwidth=4"),
                            make_case("n=2,c=64,h=9,w=9,k=32,r=3,s=3,dtype=s8,impl=simd")},
                           {.max_time_s = 0.001});
  EXPECT_DOUBLE_EQ(run.results[0]->metrics.at("compression_ratio"), 4096.0 / 522);
  // A triangle of half-width 1 has σ = 0.408; 15 steps over about ±0.96 of it leave 0.128 / √12.
  EXPECT_NEAR(run.results[0]->metrics.at("round_trip_error"), 0.0905, 0.003);
  EXPECT_EQ(run.results[1]->metrics, run.results[0]->metrics);
  // Each uniform operand is off by 1/254 of its σ.
  EXPECT_NEAR(run.results[2]->metrics.at("error_vs_f32"), std::sqrt(2.0) / 254, 0.0006);
}

/// Leaves the first element as it was poisoned.
class Forgetful : public Kernel {
 public:
  explicit Forgetful(TensorSpec spec) : output_(std::move(spec)) {}
  Footprint footprint() const override { return {}; }
  void load(const Tensors& /*inputs*/) override {}
  Algorithm algorithm() const override { return {}; }
  void poison_output(std::uint8_t byte) override { output_.as<std::uint8_t>()[0] = byte; }
  double time_launches(std::int64_t /*count*/) override { return 1; }
  Tensor read_output() override { return output_.clone(); }

 private:
  Tensor output_;
};

TEST(Check, FindsAnUnwrittenByteThoughAnyValueCouldBeRight) {
  const Problem problem = make_case("max_pool:n=1,c=1,h=4,w=4,r=2,s=2").problem;
  Forgetful kernel(problem.output());
  EXPECT_THAT(launch_poisoned(kernel, problem).unwritten,
              HasSubstr("y[0, 0, 0, 0] was never written"));
}

}  // namespace
}  // namespace opscope::test
