
#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/import/shape_file.h"
#include "engine/report/records.h"
#include "tests/support/expect.h"
#include "tests/support/imports.h"

// Each file in tests/data/inputs has the form of a public bug report or file.
namespace opscope::test {
namespace {

using nlohmann::json;

/// One record for each layer, with its sizes among its other fields.
std::vector<json> layers_in(std::vector<Case> cases) {
  std::set<std::string> seen;
  std::erase_if(cases,
                [&](const Case& one) { return !seen.insert(one.name + one.problem.key()).second; });
  std::vector<json> layers = json::parse(encode_cases(cases, Encoding::json)).at("cases");
  for (json& layer : layers) {
    json whole{{"batch", 1}};
    whole.update(layer.at("shape"));
    whole.update(layer);
    whole["weights"] = parse_key_fields(layer.at("key").get<std::string>())["weights"];
    layer = whole;
  }
  return layers;
}

bool fits(const json& wanted, const json& layer) {
  return std::ranges::all_of(wanted.get<json::object_t>(), [&](const auto& field) {
    return field.second.is_null() || layer.value(field.first, json()) == field.second;
  });
}

/// `args` has a dimension of an ONNX file, or for a config a prompt of 24 and perhaps its phase.
std::pair<Preset, std::vector<Case>> read_input(const std::string& name, const json& args) {
  DimensionSizes sizes;
  if (name.ends_with(".onnx") && !args.empty()) {
    parse_dimension(args.back().get<std::string>(), sizes);
  }
  const Preset preset = read_shape_file(data_path("inputs") / name, sizes);
  Selection selection;
  if (preset.model) {
    selection.model.prompts = {24};
    selection.model.phases.resize(args.front() == "--phase" ? 1 : 0, "prefill");
  }
  return {preset, cases_in(preset, selection)};
}

void expect_weights(const std::vector<json>& layers, const Case& first, const json& note) {
  std::int64_t weights = 0;
  for (const json& layer : layers) {
    const auto size = [&](const char* name) { return layer.at(name).get<std::int64_t>(); };
    weights += layer.at("op") == "linear" ? size("count") * size("n") * size("k") : 0;
  }
  if (note.contains("linear_weights")) {
    EXPECT_EQ(weights, note["linear_weights"][0]);
  }
  if (note.contains("weight_bytes")) {
    EXPECT_EQ(4 * first.origin.network->phase.value().plain_weights, note["weight_bytes"]);
  }
}

void expect_reading(const std::string& name, const json& wanted, const json& note) {
  const json args = note.value("args", json::array());
  if (const std::string cause = note.value("must_refuse", note.value("may_refuse", ""));
      !cause.empty()) {
    const std::string message = refusal([&] { read_input(name, args); });
    EXPECT_THAT(message.substr(message.find(name) + name.size()), testing::ContainsRegex(cause));
    return;
  }
  const auto [preset, cases] = read_input(name, args);
  std::vector<json> layers = layers_in(cases);
  expect_weights(layers, cases.front(), note);
  for (const json& one : wanted) {
    const auto found = std::ranges::find_if(layers, std::bind_front(fits, one));
    ASSERT_NE(found, layers.end()) << one << " is not in " << json(layers);
    layers.erase(found);
  }
  for (const json& other : note.contains("more_cases_allowed") ? std::vector<json>() : layers) {
    EXPECT_THAT(other.at("op").get<std::string>(),
                testing::Not(testing::ContainsRegex(
                    note.contains("no_other_cases") ? "." : "conv|matmul|pool")));
  }
  for (const std::string words : note.value("must_list", json::array())) {
    EXPECT_THAT(join(preset.left_out), testing::ContainsRegex(words));
  }
}

TEST(ReportedInputs, AreReadAsTheirAuthorsMeantThem) {
  const json expected = json::parse(slurp(data_path("inputs/expected.json")));
  const json notes = json::parse(slurp(data_path("inputs/notes.json")));
  ASSERT_EQ(expected.size(), 64);
  for (const auto& [name, wanted] : expected.items()) {
    SCOPED_TRACE(name);
    expect_reading(name, wanted, notes.value(name, json::object()));
  }
}

/// Each layer's count and key, and then what is left out.
std::vector<std::string> reading_of(const std::string& text) {
  const Preset preset = read_shape_text(text, "pasted");
  std::vector<std::string> lines;
  for (const Case& one : cases_in(preset)) {
    add_once(lines, fmt::format("{} {}", one.count, one.problem.key()));
  }
  lines.insert(lines.end(), preset.left_out.begin(), preset.left_out.end());
  return lines;
}

TEST(LibraryLogs, WhateverChangesAProductIsAppliedOrListed) {
  EXPECT_THAT(reading_of("./rocblas-bench -f gemm_strided_batched -r h --transposeA N -m 8 -n 4 "
                         "-k 2 --batch_count 3 | tee log\nrocblas-bench -f axpy -n 9\n"
                         "Then run hipblaslt-bench as above."),
              ElementsAre(HasSubstr("1 matmul:batch=3,m=4,n=8,k=2,dtype=f16"), HasSubstr("axpy")));
  EXPECT_THAT(
      reading_of("hipblaslt-bench -m 8 -n 4 -k 2 --transA T --bias_vector\n"
                 "[0]:transA,transB,m,n,k,lda,a_type,b_type,us\n    T,N,8,4,2,2,f16_r,f16_r,5\n"
                 "hipblaslt-bench -m 8 --grouped_gemm"),
      ElementsAre(HasSubstr("1 linear:m=4,n=8,k=2,dtype=f16"), "a grouped product",
                  HasSubstr("bias")));
  EXPECT_THAT(
      reading_of("GemmStridedBatchedTunableOp_float_NT;nt_8_4_2_B_5_ld_8_4_8;Default;0,1"),
      ElementsAre(HasSubstr("matmul:batch=5,m=4,n=8,k=2,dtype=f32"), HasSubstr("transposed")));
  EXPECT_THAT(reading_of("MUL_MAT(type_a=f16,type_b=f32,m=8,n=4,k=2,bs=[3,1],nr=[2,1]): OK\n"
                         "MUL_MAT_ID(type_a=f16,type_b=f32,n_mats=4,m=8,n=4,k=2): OK"),
              ElementsAre(HasSubstr("matmul:batch=3,m=8,n=8,k=2,dtype=f16"), HasSubstr("f32 input"),
                          "ggml's MUL_MAT_ID"));
  EXPECT_THAT(reading_of("K;LDA;M;N;TRANSB;TRANSA;US\n2;2;8;4;N;T;0,5"),
              ElementsAre(HasSubstr("1 linear:m=4,n=8,k=2")));
  const std::string call =
      "[Trace][cublasLtSSSMatmul] Adesc=[type=R_32F rows=4 cols=2 order=ORDER_ROW] "
      "Bdesc=[type=R_32F rows=2 cols=8 order=ORDER_ROW] Ddesc=[type=R_32F rows=4 cols=8 "
      "order=ORDER_ROW] computeDesc=[computeType=COMPUTE_32F_FAST_TF32] stream=0X";
  EXPECT_THAT(reading_of(call + "1\n" + call + "2"),
              ElementsAre(HasSubstr("2 matmul:m=4,n=8,k=2,dtype=f32"), HasSubstr("TF32")));
}

TEST(LibraryLogs, OnlyCudnnsCallsThatComputeCount) {
  const std::string forward = slurp(data_path("inputs/63-cudnn-api.log"));
  const auto as = [&](const std::string& function) {
    std::string text = forward;
    const std::string own = "ConvolutionForward";
    return text.replace(text.find(own), own.size(), function);
  };
  EXPECT_THAT(reading_of(as("GetConvolutionForwardWorkspaceSize") + forward + forward +
                         as("ConvolutionBackwardData") + as("BackendExecute")),
              ElementsAre(HasSubstr("2 conv_fwd:n=6"), HasSubstr("1 conv_bwd_data:n=6"),
                          "cudnnBackendExecute"));
}

}  // namespace
}  // namespace opscope::test
