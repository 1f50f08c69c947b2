// Files as programs really save them, files past a limit, and choices that would have no effect.

#include <fmt/format.h>

#include "engine/import/logs/call_finder.h"
#include "engine/import/shape_file.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

constexpr std::string_view gpt2_config =
    R"({"model_type": "gpt2", "n_layer": 28.0, "n_embd": 64, "n_head": 4, "vocab_size": 1e3})";

TEST(SavedFiles, WholeNumbersMayHaveAPointOrAnExponent) {
  EXPECT_EQ(read_shape_text(gpt2_config, "config").model->layers, 28);
  const Fields fields =
      read_shape_text("m;n;k\n1E+00;1,024E+03;2.5e1\n", "t.csv").layers.at(0).fields;
  EXPECT_EQ(fields.at("m") + ' ' + fields.at("n") + ' ' + fields.at("k"), "1 1024 25");
  EXPECT_THAT(refusal([] { read_shape_text("m,n,k\n1.5E+00,1,1\n", "t.csv"); }),
              HasSubstr("whole number"));
}

TEST(SavedFiles, JsonIsKnownByItsStructureAndNotByAWordInIt) {
  const std::string config = std::string(gpt2_config).insert(1, R"("note": {"traceEvents": 1}, )");
  EXPECT_EQ(read_shape_text(config, "config").model->layers, 28);
  EXPECT_EQ(read_shape_text(R"({"from": "layers"} ic4ih8oc4kh3)", "a.log").layers.size(), 1);
}

TEST(SavedFiles, Utf16ReadsLikeUtf8) {
  std::string little = "\xFF\xFE";
  std::string big = "\xFE\xFF";
  for (const char letter : gpt2_config) {
    little += {letter, '\0'};
    big += {'\0', letter};
  }
  EXPECT_EQ(read_shape_text(little, "config").model->layers, 28);
  EXPECT_EQ(read_shape_text(big, "config").model->layers, 28);
  EXPECT_THAT(refusal([&] { read_shape_text(little + 'x', "config"); }), HasSubstr("cut short"));
}

TEST(SavedFiles, APresetPastALimitIsRefused) {
  std::string layers = R"({"layers": [{})";
  std::string fields = R"({"layers": [])";
  for (int i = 0; i < 400'000; ++i) {
    layers += ",{}";
    fields += fmt::format(",\"{}\":0", i);
  }
  EXPECT_THAT(refusal([&] { read_shape_text(layers + "]}", "p.json"); }), HasSubstr("1 to"));
  EXPECT_THAT(refusal([&] { read_shape_text(fields + '}', "p.json"); }), HasSubstr("10000 fields"));
}

TEST(SavedFiles, AListThatMultipliesPastTheLimitIsRefusedBeforeALayerIsRead) {
  const auto list_of = [](int descriptors) {
    std::string text = "--conv --mb=1";
    for (int batch = 2; batch <= 500; ++batch) {
      text += fmt::format(",{}", batch);
    }
    for (int channels = 1; channels <= descriptors; ++channels) {
      text += fmt::format("\nic{}ih8oc16kh3", channels);
    }
    return text;
  };
  EXPECT_EQ(find_calls(list_of(200), "").size(), 200);
  EXPECT_THAT(refusal([&] { find_calls(list_of(201), ""); }), HasSubstr("100000 different layers"));

  // A matmul has no use for --mb.
  std::string products = list_of(0).replace(0, std::string_view("--conv").size(), "--matmul");
  for (int rows = 1; rows <= 201; ++rows) {
    products += fmt::format("\n{}x8:8x8", rows);
  }
  EXPECT_EQ(find_calls(products, "").size(), 201);
}

TEST(IdleChoices, AreRefusedAndNotIgnored) {
  const auto complaint = [](const Selection& selection) {
    return refusal([&] { select_cases(selection, find_device("cpu")); });
  };
  EXPECT_THAT(complaint({.presets = {{"quick"}}, .quantizes = true}),
              HasSubstr("nothing to quantize"));
  EXPECT_THAT(complaint({.shapes = {"rope:heads=1,len=4,head_dim=8"}, .training = true}),
              HasSubstr("no training"));
  EXPECT_THAT(complaint({.presets = {{"qwen3-0.6b"}}, .choices = {.dtypes = {"bf16", "s8"}}}),
              HasSubstr("run in s8"));
  EXPECT_THAT(complaint({.shapes = {"m=4,n=4,k=4"}, .choices = {.layouts = {"nhwc"}}}),
              HasSubstr("run in nhwc"));
  EXPECT_THAT(complaint({.presets = {{"caffe2-rowwise"}}, .batches = {2}}),
              HasSubstr("has a batch to set"));
  EXPECT_EQ(complaint({.shapes = {"m=4,n=4,k=4", "ic8ih8oc8kh3"},
                       .choices = {.layouts = {"nhwc"}},
                       .filter = "matmul"}),
            "(it was accepted)");
}

}  // namespace
}  // namespace opscope::test
