
#include "engine/analysis/network.h"
#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/import/preset_file.h"
#include "engine/import/shape_file.h"
#include "tests/support/expect.h"
#include "tests/support/imports.h"
#include "tests/support/made_up.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

class Traces : public testing::Test {
 protected:
  /// `dims` and `values` are JSON lists with an entry for each argument.
  nlohmann::json& add(const std::string& name, double start, double end,
                      const std::string& dims = "[]", const std::string& values = "[]",
                      const std::string& type = "float") {
    const nlohmann::json sizes = nlohmann::json::parse(dims);
    return events.emplace_back(
        nlohmann::json{{"cat", "cpu_op"},
                       {"name", name},
                       {"pid", 1},
                       {"tid", 1},
                       {"ts", start},
                       {"dur", end - start},
                       {"args",
                        {{"Input Dims", sizes},
                         {"Input type", std::vector(sizes.size(), type)},
                         {"Concrete Inputs", nlohmann::json::parse(values)}}}});
  }

  std::string text() const {
    return nlohmann::json{{"deviceProperties", {{{"name", "x"}}}}, {"traceEvents", events}}.dump();
  }
  Preset read() const { return read_shape_file(folder.write("step.json", text())); }

  static std::vector<std::string> keys_in(const Preset& preset) {
    std::vector<std::string> keys;
    for (const Case& one : cases_in(preset)) {
      add_once(keys, fmt::format("{} {}", one.count, one.problem.key()));
    }
    return keys;
  }

  /// With 5 µs for each launch.
  std::vector<NetworkSum> sums(Selection selection = {}) const {
    selection.presets = {{"step", {}, std::make_shared<const Preset>(read())}};
    return sum_networks(made_up_run(selection, [](const Case&) { return 5.0F; }));
  }

  nlohmann::json events = nlohmann::json::array();
  TempFolder folder;
};

TEST_F(Traces, NormsGatesAndBroadcastsAreLayersUnlessTheyAreOfTraining) {
  const char* const norm = "[[2, 4, 3, 3], [4], [4], [4], [4], [], [], [], []]";
  add("aten::batch_norm", 0, 1, norm, R"(["", "", "", "", "", "False", "0.1", "1e-5", "True"])");
  add("aten::batch_norm", 2, 3, norm, R"(["", "", "", "", "", "True", "0.1", "1e-5", "True"])");
  add("aten::hardtanh_", 4, 5, "[[2, 4, 3, 3], [], []]", R"(["", "0.", "6."])");
  add("aten::mul", 6, 7, "[[2, 4, 1, 1], [2, 4, 3, 3]]");
  add("aten::mul", 8, 9, "[[2, 5], []]");
  add("aten::add", 10, 11, "[[2, 3, 4], [2, 1, 4]]");
  const Preset preset = read();
  EXPECT_THAT(keys_in(preset),
              testing::ElementsAre("1 batch_norm:n=2,c=4,size=9,dtype=f32,layout=native",
                                   "1 clip:rows=2,cols=36,dtype=f32,layout=native",
                                   "1 broadcast_mul:n=1,c=8,size=9,dtype=f32,layout=native",
                                   "1 broadcast_mul:n=2,c=1,size=5,dtype=f32,layout=native"));
  EXPECT_THAT(preset.left_out,
              testing::ElementsAre("aten::add (broadcast over axes that lie apart)",
                                   "aten::batch_norm (in training)"));
}

TEST_F(Traces, NestedCallsCountOnceInAnyOrderAndOnEachThread) {
  for (const double start : {0, 100}) {
    add("aten::addmm", start + 3, start + 8, "[[4], [6, 8], [8, 4]]");
    add("aten::t", start + 1, start + 2, "[[4, 8]]");
    add("aten::linear", start, start + 10, "[[2, 3, 8], [4, 8], [4]]");
    add("aten::einsum", start + 20, start + 30);
    add("aten::bmm", start + 21, start + 29, "[[2, 3, 8], [2, 8, 5]]");
    add("aten::reshape", start + 40, start + 50);
    add("aten::copy_", start + 41, start + 49);
  }
  add("aten::addmm", 4, 6, "[[4], [6, 8], [8, 4]]")["tid"] = 2;
  const Preset preset = read();
  EXPECT_THAT(keys_in(preset),
              testing::UnorderedElementsAre("2 linear:m=6,n=4,k=8,dtype=f32,layout=native",
                                            "2 matmul:batch=2,m=3,n=5,k=8,dtype=f32,layout=native",
                                            "1 matmul:m=6,n=4,k=8,dtype=f32,layout=native"));
  EXPECT_THAT(preset.left_out, ElementsAre("aten::copy_ ×2"));
  EXPECT_THAT(refusal([&] { cases_in(preset, {.batches = {2}}); }),
              HasSubstr("the batch that it ran with"));
}

TEST_F(Traces, UnderAutocastTheInnerCallCountsAndOneSumHasEveryDtype) {
  add("aten::linear", 0, 10, "[[6, 8], [4, 8]]");
  add("aten::linear", 5, 9, "[[6, 8], [4, 8]]", "[]", "c10::BFloat16");
  add("aten::layer_norm", 20, 30, "[[2, 3, 4], []]", R"(["", "[4]"])");
  EXPECT_THAT(keys_in(read()), ElementsAre("1 linear:m=6,n=4,k=8,dtype=bf16,layout=native",
                                           "1 layer_norm:rows=6,cols=4,dtype=f32,layout=native"));
  add("aten::layer_norm", 40, 50, "[[2, 3, 4], []]", R"(["", "[4]"])", "c10::BFloat16");
  add("aten::linear", 60, 70, "[[6, 8], [4, 8]]");
  ASSERT_EQ(sums().size(), 1);
  EXPECT_EQ(sums()[0].dtype, "bf16+f32");
  EXPECT_EQ(sums()[0].totals[0]->timing.median_us, 20);
  EXPECT_TRUE(sums()[0].totals[0]->complete);
}

TEST_F(Traces, EachWeightFormatGetsASumOfAllLayers) {
  add("aten::linear", 0, 10, "[[6, 64], [4, 64]]");
  add("aten::linear", 20, 30, "[[6, 48], [4, 48]]");
  add("aten::silu", 40, 50, "[[6, 4]]");
  const std::vector<NetworkSum> both = sums({.model = {.weights = {"q8_0", "q4_0"}}});
  ASSERT_EQ(both.size(), 2);
  for (const NetworkSum& sum : both) {
    EXPECT_EQ(sum.totals[0]->timing.median_us, 15);
  }
  EXPECT_THAT(names_of(both[1].layers, &NetworkLayer::name),
              ElementsAre("6x64→4 q4_0", "6x48→4", "silu 6x4"));
}

TEST_F(Traces, ACustomOpIsListedIfMostOfItsTimeIsItsOwn) {
  add("ThinFunction", 0, 10);
  add("aten::silu", 1, 9, "[[6, 4]]");
  EXPECT_TRUE(sums()[0].totals[0]->complete);
  add("FusedFunction", 100, 200);
  add("mine::experts", 300, 400);
  add("aten::silu", 301, 309, "[[6, 4]]");
  EXPECT_THAT(read().left_out, ElementsAre("FusedFunction", "mine::experts"));
  EXPECT_EQ(sums()[0].totals[0]->timing.median_us, 10);
  EXPECT_FALSE(sums()[0].totals[0]->complete);
}

TEST_F(Traces, ABackwardPassHasTheGradientsThatItsMaskAsksForEvenOnceSaved) {
  const std::string settings = R"("", "[2, 1]", "[1, 0]", "[1, 1]", "False", "[0, 0]", "1")";
  add("aten::convolution", 0, 10, "[[1, 3, 8, 8], [4, 3, 3, 1], []]",
      R"(["", "", )" + settings + ']')["args"]["Input Strides"] = {{192, 1, 24, 3}};
  add("autograd::engine::evaluate_function: ConvolutionBackward0", 20, 40);
  add("aten::convolution_backward", 21, 39, "[[1, 4, 4, 8], [1, 3, 8, 8], [4, 3, 3, 1]]",
      R"(["", "", "", )" + settings + R"(, "[False, True, True]"])");
  const auto preset = std::make_shared<const Preset>(parse_preset("saved", format_preset(read())));
  const std::string shape = ":n=1,c=3,h=8,w=8,k=4,r=3,s=1,stride_h=2,pad_h=1,dtype=f32,layout=nhwc";
  EXPECT_THAT(keys_in(*preset), ElementsAre("1 conv_fwd" + shape, "1 conv_bwd_weights" + shape));
  const NetworkSum sum =
      sum_networks(made_up_run({.presets = {{"step", {}, preset}}}, [](const Case&) {
        return 5.0F;
      })).at(0);
  EXPECT_TRUE(sum.totals[2]->complete);
  EXPECT_EQ(sum.totals[2]->timing.median_us, 10);
}

TEST_F(Traces, WhatCannotBeTimedIsListedAndCostlyWorkMarksTheNetwork) {
  add("aten::scaled_dot_product_attention", 0, 10, "[[2, 4, 5, 8], [2, 2, 9, 8], [2, 2, 9, 8]]",
      R"(["", "", "", "", "0.", "True"])");
  add("aten::relu", 20, 30, "[[4]]", "[]", "double");
  EXPECT_THAT(
      keys_in(read()),
      ElementsAre(HasSubstr("batch=2,heads=4,kv_heads=2,q_len=5,kv_len=5,head_dim=8,causal=1")));
  EXPECT_FALSE(read().layers[0].origin.network->lacks_costly_work);
  add("cudaGraphLaunch", 40, 50)["cat"] = "cuda_runtime";
  EXPECT_THAT(read().left_out,
              ElementsAre("aten::relu (of the type double)", HasSubstr("CUDA graph")));
  EXPECT_TRUE(read().layers[0].origin.network->lacks_costly_work);
}

TEST_F(Traces, AForwardPassThatIsDoneAgainIsNoGradient) {
  add("autograd::engine::evaluate_function: MmBackward0", 0, 30);
  add("aten::mm", 1, 9, "[[6, 8], [8, 4]]")["args"]["Sequence number"] = 7;
  add("aten::mm", 11, 19, "[[6, 4], [4, 8]]");
  EXPECT_THAT(keys_in(read()), ElementsAre(HasSubstr("1 matmul:m=6,n=4,k=8"),
                                           HasSubstr("1 matmul_bwd_data:m=6,n=4,k=8")));
}

TEST_F(Traces, ATransformersRecordedGradientsAreTimedAndTrainingAddsNoMore) {
  add("aten::linear", 0, 9, "[[6, 8], [4, 8], []]");
  add("autograd::engine::evaluate_function: Backward0", 10, 90);
  add("aten::mm", 11, 19, "[[6, 4], [4, 8]]");
  add("aten::_scaled_dot_product_flash_attention_for_cpu_backward", 20, 29,
      "[[1, 2, 5, 4], [1, 2, 5, 8], [1, 2, 5, 8], [1, 2, 5, 4], [1, 2, 5, 4], [1, 2, 5], [], []]",
      R"(["", "", "", "", "", "", "0.", "True"])");
  add("aten::native_layer_norm_backward", 30, 39, "[[6, 4], [6, 4], []]", R"(["", "", "[4]"])");
  add("aten::gelu_backward", 40, 49, "[[6, 4], [6, 4]]");
  EXPECT_THAT(
      keys_in(read()),
      ElementsAre(
          HasSubstr("linear:"), HasSubstr("matmul_bwd_data:"),
          HasSubstr(
              "attention_bwd:heads=2,kv_heads=2,q_len=5,kv_len=5,head_dim=8,v_head_dim=4,causal=1"),
          HasSubstr("layer_norm_bwd:rows=6,cols=4"), HasSubstr("gelu_bwd:")));
  EXPECT_TRUE(read().left_out.empty());
  EXPECT_EQ(sums({.training = true}).at(0).covers, sums().at(0).covers);
}

TEST_F(Traces, AnOptimizerIsLeftOutButNotTheClosureThatItRuns) {
  add("Optimizer.step#Adam.step", 0, 100)["cat"] = "user_annotation";
  add("aten::silu", 1, 9, "[[6, 4]]");
  add("autograd::engine::evaluate_function: SiluBackward0", 10, 20)["tid"] = 2;
  add("aten::mul_", 30, 40, "[[6, 4], [6, 4]]");
  EXPECT_THAT(keys_in(read()), ElementsAre(HasSubstr("silu")));
  EXPECT_THAT(read().left_out, ElementsAre("the optimizer's step"));
}

TEST_F(Traces, AnyLayerThatHandsOnIsTimedAtTheSizesThatRan) {
  add("aten::layer_norm", 0, 10, "[[8, 4], []]", R"(["", "[4]"])");
  add("aten::native_layer_norm", 1, 9, "[[2, 4], []]", R"(["", "[4]"])");
  add("aten::linear", 20, 30, "[[3, 9], [5, 2], [6, 8], [4, 8], []]");
  add("aten::linear", 40, 50, "[[6, 9], [4, 8], []]");
  add("aten::addmm", 60, 70, "[[4], [3, 8], [8, 4]]");
  add("aten::mm", 61, 69, "[[15, 8], [8, 4]]");
  EXPECT_THAT(keys_in(read()),
              ElementsAre(HasSubstr("layer_norm:rows=2,"), HasSubstr("1 linear:m=6,n=4,k=8"),
                          HasSubstr("1 matmul:m=15,")));
  EXPECT_THAT(read().left_out, ElementsAre("aten::linear (its inner sizes differ)"));
}

TEST_F(Traces, BrokenNamesAreReadPastWhereverAChunkEnds) {
  add("aten::silu", 0, 1, "[[4, 8]]");
  std::string trace = "{\"traceEvents\": [\n";
  for (int i = 0; i < 8000; ++i) {
    trace += R"({"cat": "python_function", "name": "C:\x "y" )"
             "\xFF"
             R"(", "pid": 1},)"
             "\n";
  }
  EXPECT_EQ(keys_in(read_shape_text(trace + events[0].dump() + "]}", "pasted")), keys_in(read()));
}

TEST_F(Traces, ItReadsAlikeGzippedOrPastedAndBadOnesAreRefused) {
  add("aten::silu", 0, 1, "[[4, 8]]");
  const std::vector<std::string> unfused = keys_in(read());
  ASSERT_EQ(
      shell(folder,
            "gzip -k step.json && head -c 150 step.json.gz > cut.json.gz && echo n | gzip > n.gz")
          .status,
      0);
  EXPECT_EQ(keys_in(read_shape_file(folder / "step.json.gz")), unfused);
  EXPECT_EQ(keys_in(read_shape_text("\xEF\xBB\xBF" + text(), "pasted")), unfused);
  EXPECT_THAT(refusal([&] { read_shape_file(folder / "cut.json.gz"); }), HasSubstr("cut short"));
  EXPECT_THAT(refusal([&] { read_shape_file(folder / "n.gz"); }), HasSubstr("Unpack it"));
  events[0].erase("args");
  EXPECT_THAT(refusal([&] { read(); }), HasSubstr("record_shapes=True"));
}

}  // namespace
}  // namespace opscope::test
