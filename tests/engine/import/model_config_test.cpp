#include <set>

#include "engine/base/json.h"
#include "engine/catalog/selection.h"
#include "engine/import/shape_file.h"
#include "engine/model/operator.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

using nlohmann::json;

json small_config(const json& changes = json::object()) {
  json config{{"model_type", "llama"},    {"num_hidden_layers", 4},   {"hidden_size", 64},
              {"num_attention_heads", 4}, {"num_key_value_heads", 2}, {"intermediate_size", 96},
              {"vocab_size", 100}};
  config.update(changes);
  return config;
}

PresetChoice as_choice(const json& config) {
  return {"mine", {}, std::make_shared<const Preset>(read_shape_text(config.dump(), "mine"))};
}

std::vector<Case> model_cases(const PresetChoice& preset, const ModelChoices& choices,
                              const std::vector<std::int64_t>& batches = {}) {
  return select_cases(
      {.presets = {preset}, .choices = {.impls = {"simd"}}, .batches = batches, .model = choices},
      find_device("cpu"));
}

std::int64_t products_of_linears(const std::vector<Case>& cases) {
  std::int64_t total = 0;
  for (const Case& one : cases) {
    total += one.problem.op->name.ends_with("linear")
                 ? one.count * std::llround(one.problem.flops() / 2)
                 : 0;
  }
  return total;
}

std::int64_t decode_weights(const PresetChoice& preset) {
  return products_of_linears(model_cases(preset, {.phases = {"decode"}}));
}

/// The count of each attention, by its sizes.
std::map<std::string, std::int64_t> attentions_in(const json& config, const char* phase) {
  std::map<std::string, std::int64_t> counts;
  for (const Case& one : model_cases(as_choice(config), {{50}, {70}, {phase}})) {
    if (one.problem.op->name == "attention") {
      counts[one.problem.shape.key()] += one.count;
    }
  }
  return counts;
}

// The figures are those of the models that the transformers library builds.
TEST(ModelConfig, ADecodeStepReadsEachWeightOnce) {
  EXPECT_EQ(decode_weights({"llama3-8b"}), 7'504'658'432);
  EXPECT_EQ(decode_weights({"qwen3-0.6b"}), 595'984'384);
  EXPECT_EQ(decode_weights({"gpt2"}), 123'532'032);
  EXPECT_EQ(decode_weights(as_choice(small_config({{"model_type", "mixtral"},
                                                   {"num_hidden_layers", 32},
                                                   {"hidden_size", 4096},
                                                   {"num_attention_heads", 32},
                                                   {"num_key_value_heads", 8},
                                                   {"intermediate_size", 14336},
                                                   {"vocab_size", 32000},
                                                   {"num_local_experts", 8},
                                                   {"num_experts_per_tok", 2}}))),
            12'748'587'008);
  EXPECT_EQ(decode_weights(as_choice(small_config({{"model_type", "qwen3_moe"},
                                                   {"num_hidden_layers", 48},
                                                   {"hidden_size", 2048},
                                                   {"num_attention_heads", 32},
                                                   {"num_key_value_heads", 4},
                                                   {"head_dim", 128},
                                                   {"moe_intermediate_size", 768},
                                                   {"vocab_size", 151936},
                                                   {"num_experts", 128},
                                                   {"num_experts_per_tok", 8}}))),
            3'041'656'832);
}

TEST(ModelConfig, WorkGrowsWithTheTokensButTheHeadSeesOnlyTheLast) {
  const PresetChoice mixed = as_choice(small_config(
      {{"model_type", "mixtral"}, {"num_local_experts", 16}, {"num_experts_per_tok", 3}}));
  const std::int64_t head = std::int64_t{100} * 64;
  const std::int64_t rest = decode_weights(mixed) - head;
  for (const std::int64_t prompt : {1, 2, 7, 500}) {
    EXPECT_EQ(products_of_linears(model_cases(mixed, {{prompt}, {}, {"prefill"}}, {3})),
              3 * (prompt * rest + head));
  }
}

TEST(ModelConfig, EachNetworkKeepsTheLayersThatItShares) {
  const std::size_t one = model_cases({"gpt2"}, {.phases = {"decode"}}).size();
  EXPECT_EQ(model_cases({"gpt2"}, {{}, {16, 32}, {"decode"}, {"q4_0", "bf16"}}, {1, 2}).size(),
            8 * one);
}

TEST(ModelConfig, AWindowAppliesOnlyWhereItIsInUse) {
  using Counts = std::map<std::string, std::int64_t>;
  const std::string step = "heads=4,kv_heads=2,q_len=1,kv_len=";
  json qwen =
      small_config({{"model_type", "qwen2"}, {"sliding_window", 32}, {"max_window_layers", 3}});
  EXPECT_EQ(attentions_in(qwen, "decode"), (Counts{{step + "70,head_dim=16,causal=1", 4}}));
  qwen["use_sliding_window"] = true;
  EXPECT_EQ(attentions_in(qwen, "decode"),
            (Counts{{step + "70,head_dim=16,causal=1", 3}, {step + "32,head_dim=16,causal=1", 1}}));
  const json mistral =
      small_config({{"model_type", "Mistral"}, {"sliding_window", 32}, {"head_dim", 8}});
  EXPECT_EQ(attentions_in({{"model_type", "llava"}, {"text_config", mistral}}, "prefill"),
            (Counts{{"heads=4,kv_heads=2,q_len=50,kv_len=50,head_dim=8,causal=1,window=32", 4}}));
}

TEST(ModelConfig, QwensWindowSparesItsFirst28LayersUnlessItSaysOtherwise) {
  const json qwen = small_config(
      {{"model_type", "qwen2"}, {"num_hidden_layers", 30}, {"use_sliding_window", true}});
  EXPECT_EQ(read_shape_text(qwen.dump(), "config").model->local.count, 2);
}

TEST(ModelConfig, ALayerHasExpertsAtEachStepUnlessItIsListedAsDense) {
  const auto expert_layers = [](const std::vector<int>& dense) {
    const json config = small_config({{"model_type", "qwen3_moe"},
                                      {"num_experts", 4},
                                      {"num_experts_per_tok", 2},
                                      {"moe_intermediate_size", 32},
                                      {"decoder_sparse_step", 2},
                                      {"mlp_only_layers", dense}});
    return read_shape_text(config.dump(), "config").model->expert_layers;
  };
  EXPECT_EQ(expert_layers({}), 2);  // Layers 1 and 3.
  EXPECT_EQ(expert_layers({0, 2, 5}), 2);
  EXPECT_EQ(expert_layers({3}), 1);
}

TEST(ModelConfig, NullsMeanTheDefaults) {
  EXPECT_EQ(attentions_in(small_config({{"head_dim", nullptr}, {"num_key_value_heads", nullptr}}),
                          "decode")
                .begin()
                ->first,
            "heads=4,kv_heads=4,q_len=1,kv_len=70,head_dim=16,causal=1");
}

TEST(ModelConfig, AVisionTransformerHasItsPublishedMultiplyAdds) {
  std::map<std::string, double> billions;
  for (const Case& one : select_cases({.presets = {{"vit-base"}}}, find_device("cpu"))) {
    billions[one.name] =
        one.problem.op->is_light ? 0 : static_cast<double>(one.count) * one.problem.flops() / 2e9;
  }
  double total = 0;
  for (const auto& [name, own] : billions) {
    total += own;
  }
  EXPECT_NEAR(total, 17.56, 0.01);  // torchvision's figure for vit_b_16.
}

TEST(ModelConfig, WhatCannotBeReadIsNamed) {
  for (const auto& [changes, cause] : std::vector<std::pair<json, std::string>>{
           {{{"hidden_size", nullptr}}, "lacks hidden_size"},
           {{{"hidden_size", "wide"}}, "hidden_size"},
           {{{"hidden_size", 66}}, "no multiple of the 4 heads"},
           {{{"num_key_value_heads", 3}}, "num_key_value_heads (3)"},
           {{{"model_type", "t5"}}, "unknown model_type 't5'"},
           {{{"kv_lora_rank", 512}}, "'llama' has no latent attention"},
           {{{"model_type", "nemotron_h"}}, "Mamba"},
           {{{"model_type", "deepseek_v32"}}, "a sparse indexer"},
           {{{"model_type", "deepseek_v3"}, {"index_topk", 2048}}, "a sparse indexer"},
           {{{"model_type", "qwen3_5_text"}}, "DeltaNet"},
           {{{"architectures", {"LlamaForCausalLMEagle3"}}}, "'LlamaForCausalLMEagle3'"},
           {{{"draft_vocab_size", 32}}, "draft model"},
           {{{"layer_types", {"linear_attention"}}}, "'linear_attention'"},
           {{{"model_type", "bert"}, {"auto_map", {{"AutoModel", "a.B"}}}}, "auto_map"},
           {{{"model_type", "gemma4_text"}}, "hidden_size_per_layer_input"},
           {{{"model_type", "mixtral"}}, "lacks num_local_experts"},
           {{{"hidden_act", "relu2"}}, "hidden_act is 'relu2'"},
           {{{"num_hidden_layers", 2'000'000'000}}, "past the limit"}}) {
    EXPECT_THAT(refusal([own = changes] { as_choice(small_config(own)); }), HasSubstr(cause));
  }
  EXPECT_THAT(refusal([] { model_cases({"vit-base"}, {.phases = {"decode"}}); }),
              HasSubstr("encoder"));
  EXPECT_THAT(refusal([] { model_cases({"quick"}, {{8}}); }), HasSubstr("needs a model"));
}

// Each has what the transformers library did with a prompt of 95 and a context of 96.
TEST(ModelConfig, EachFamilyHasTheWorkThatItsLibraryDoes) {
  const json families = json::parse(slurp(data_path("families.json")));
  ASSERT_EQ(families.size(), 24);
  for (const auto& [name, family] : families.items()) {
    SCOPED_TRACE(name);
    const PresetChoice model = as_choice(family["config"]);
    const std::vector<Case> cases = model_cases(model, {{95}, {}, {"prefill"}});
    std::map<std::string, double> flops;
    std::int64_t turned = 0;
    for (const Case& one : cases) {
      flops[one.problem.op->name] += static_cast<double>(one.count) * one.problem.flops();
      turned += one.problem.op->name == "rope" ? one.count * one.problem.first_output().size() : 0;
    }
    EXPECT_EQ(products_of_linears(cases), family["prefill_products"]);
    EXPECT_EQ(flops["attention"], family["attention_flops"]);
    EXPECT_EQ(turned, family["turned_by_rope"]);
    if (family.contains("decode_weights")) {
      EXPECT_EQ(decode_weights(model), family["decode_weights"]);
    }
  }
}

/// "count × sizes" of each layer with that name.
std::vector<std::string> layers_named(const std::vector<Case>& cases, const std::string& name) {
  std::vector<std::string> found;
  for (const Case& one : cases) {
    if (one.name == name) {
      found.push_back(std::to_string(one.count) + " × " + one.problem.op->name + ':' +
                      one.problem.shape.key());
    }
  }
  return found;
}

json mixture(int experts, int width) {
  return small_config({{"model_type", "mixtral"},
                       {"num_local_experts", experts},
                       {"num_experts_per_tok", 3},
                       {"intermediate_size", width}});
}

TEST(ModelConfig, MatricesThatReadOneInputAreOneProductAndALayersExpertsOneLaunch) {
  const std::vector<Case> cases = model_cases(as_choice(mixture(16, 96)), {{100}});
  EXPECT_THAT(layers_named(cases, "decode query, key, value"),
              ElementsAre("4 × linear:m=1,n=128,k=64"));
  EXPECT_THAT(layers_named(cases, "decode expert gate, up"),
              ElementsAre("4 × grouped_linear:experts=3,m=3,n=192,k=64"));
  EXPECT_THAT(layers_named(cases, "prefill expert down"),
              ElementsAre("4 × grouped_linear:experts=16,m=300,n=64,k=96"));
  const std::vector<Case> huge = model_cases(as_choice(mixture(16, 1 << 20)), {{100}});
  EXPECT_THAT(layers_named(huge, "prefill expert down"),
              ElementsAre("4 × grouped_linear:experts=8,m=148,n=64,k=1048576",
                          "4 × grouped_linear:experts=8,m=152,n=64,k=1048576"));
}

TEST(ModelConfig, EachFamilysAttentionAndGateHaveTheirOwnFields) {
  const json families = json::parse(slurp(data_path("families.json")));
  const auto decode = [&](const char* name) {
    return model_cases(as_choice(families[name]["config"]), {{}, {10}, {"decode"}});
  };
  EXPECT_THAT(layers_named(decode("gemma2"), "decode attention"),
              ElementsAre(testing::EndsWith("softcap=50")));
  EXPECT_THAT(layers_named(decode("gemma2"), "decode activation"),
              ElementsAre("9 × geglu:rows=1,cols=320,tanh=1"));
  EXPECT_THAT(layers_named(decode("gpt_oss"), "decode attention"),
              ElementsAre(testing::EndsWith("sinks=1")));
  const std::vector<Case> latent = decode("deepseek_v3");
  EXPECT_THAT(
      layers_named(latent, "decode attention"),
      ElementsAre(
          "5 × attention:heads=9,kv_heads=1,q_len=1,kv_len=10,head_dim=88,v_head_dim=80,causal=1"));
  EXPECT_EQ(latent.at(0).origin.network->phase->cached_values, 5 * 10 * 88);
}

TEST(ModelConfig, TensorParallelismSharesOutAllButTheNormsAndTheLastKvHead) {
  const std::vector<Case> cases =
      model_cases({"llama3-8b"}, {.phases = {"decode"}, .gpus = {1, 4, 16}});
  EXPECT_THAT(layers_named(cases, "decode query, key, value tp4"),
              ElementsAre("32 × linear:m=1,n=1536,k=4096"));
  EXPECT_THAT(layers_named(cases, "decode query, key, value tp16"),
              ElementsAre("32 × linear:m=1,n=512,k=4096"));
  EXPECT_THAT(layers_named(cases, "decode down tp4"), ElementsAre("32 × linear:m=1,n=4096,k=3584"));
  EXPECT_EQ(layers_named(cases, "decode norm tp4"), layers_named(cases, "decode norm tp1"));
  const Network& whole = *cases.front().origin.network;
  const Network& share = *std::ranges::find(cases, "decode norm tp4", &Case::name)->origin.network;
  EXPECT_EQ(4 * share.phase->plain_weights, whole.phase->plain_weights);
  EXPECT_EQ(4 * share.phase->cached_values, whole.phase->cached_values);
  EXPECT_THAT(share.left_out, testing::Contains("communication between the 4 GPUs"));
}

TEST(ModelConfig, ATrainingStepHasThreeTimesTheProductsAndItsHeadSeesEveryToken) {
  const PresetChoice model = as_choice(mixture(16, 96));
  std::int64_t products = 0;
  std::set<std::string> ops;
  for (const Case& one : select_cases({.presets = {model},
                                       .choices = {.impls = {"onednn", "simd"}},
                                       .training = true,
                                       .model = {{50}}},
                                      find_device("cpu"))) {
    products += one.problem.op->family == "linear" && one.impl == "onednn"
                    ? one.count * std::llround(one.problem.flops() / 2)
                    : 0;
    ops.insert(one.problem.op->name);
  }
  EXPECT_EQ(products, decode_weights(model) * 3 * 50);
  EXPECT_THAT(ops, testing::IsSupersetOf({"attention_bwd", "rms_norm_bwd", "swiglu_bwd"}));
}

TEST(ModelConfig, ADecodeStepSeesOnlyItsOwnChunk) {
  const json llama4 = small_config({{"model_type", "llama4_text"},
                                    {"attention_chunk_size", 32},
                                    {"num_local_experts", 2},
                                    {"num_experts_per_tok", 1}});
  using testing::Pair;
  EXPECT_THAT(attentions_in(llama4, "decode"),
              ElementsAre(Pair(HasSubstr("kv_len=6,"), 3), Pair(HasSubstr("kv_len=70,"), 1)));
}

TEST(ModelConfig, AFolderInHuggingFacesCacheIsReadAndNamedAfterItsModel) {
  const TempFolder folder;
  const std::filesystem::path home = folder / "models--someone--tiny-1b";
  std::filesystem::create_directories(home / "snapshots/0a1b");
  std::filesystem::create_directories(home / "refs");
  folder.write("models--someone--tiny-1b/refs/main", "0a1b");
  folder.write("models--someone--tiny-1b/snapshots/0a1b/config.json", small_config().dump());
  EXPECT_EQ(read_shape_file(home).name, "tiny-1b");
  EXPECT_THAT(refusal([&] { read_shape_file(home / "refs"); }), HasSubstr("without a config.json"));
}

TEST(LinearShapes, TheBatchScalesTheRowsAndWeightsReachATypedShape) {
  const std::vector<Case> cases = select_cases({.shapes = {"linear:m=5,n=8,k=64"},
                                                .choices = {.impls = {"simd"}},
                                                .batches = {3},
                                                .model = {.weights = {"Q4_0"}}},
                                               find_device("cpu"));
  EXPECT_EQ(cases.at(0).key(),
            "linear:m=15,n=8,k=64,weights=q4_0,dtype=f32,layout=native,impl=simd");
  EXPECT_EQ(cases.at(0).problem.bytes(), 4 * 15 * (64 + 8) + 8 * 2 * 18);
}

TEST(ModelChoices, AShareThatIsTooNarrowForLongBlocksGetsShortOnesOfItsSize) {
  const std::vector<Case> cases = select_cases(
      {.presets = {{"gpt2"}}, .model = {.phases = {"decode"}, .weights = {"q4_k"}, .gpus = {2}}},
      find_device("cpu"));
  const Case& output = *std::ranges::find(cases, "decode output", &Case::name);
  EXPECT_THAT(output.key(), HasSubstr("k=384,weights=q4_0"));
  EXPECT_EQ(output.origin.network->phase->plain_weights, 0);
  EXPECT_THAT(output.origin.network->left_out, Contains(HasSubstr("timed as q4_0")));
}

TEST(ModelChoices, ThoseThatCannotApplyAreRefusedAndFp8ReachesEveryPieceOfTheHead) {
  const auto refusal_of = [](const Selection& selection) {
    return refusal([&] { select_cases(selection, find_device("cpu")); });
  };
  EXPECT_THAT(refusal_of({.presets = {{"gpt2"}},
                          .choices = {.dtypes = {"f32"}},
                          .model = {.weights = {"bf16", "q4_0"}}}),
              HasSubstr("not among the chosen dtypes"));
  EXPECT_THAT(refusal_of({.presets = {{"gpt2"}}, .choices = {.dtypes = {"s8"}}}),
              HasSubstr("--weights q8_0"));
  const auto narrow = std::make_shared<const Preset>(read_shape_text(
      R"({"model_type": "gpt2", "n_layer": 1, "n_embd": 10, "n_head": 1, "vocab_size": 9})",
      "narrow"));
  EXPECT_THAT(refusal_of({.presets = {{"narrow", {}, narrow}}, .model = {.weights = {"q4_0"}}}),
              HasSubstr("none of its linears"));
  EXPECT_THAT(refusal_of({.presets = {{"gpt2"}}, .training = true, .model = {.contexts = {8}}}),
              HasSubstr("no context"));
  const auto encoder = std::make_shared<const Preset>(read_shape_text(
      R"({"model_type": "vit", "num_hidden_layers": 1, "hidden_size": 32, "num_attention_heads": 1,
 "intermediate_size": 64, "image_size": 32, "patch_size": 16})",
      "vit"));
  EXPECT_THAT(refusal_of({.presets = {{"vit", {}, encoder}}, .model = {.contexts = {8}}}),
              HasSubstr("a context needs"));
  EXPECT_THAT(refusal_of({.presets = {{"vit", {}, encoder}}, .model = {.prompts = {8}}}),
              HasSubstr("a prompt needs"));
  EXPECT_THAT(refusal_of({.presets = {{"gpt2"}}, .training = true, .model = {.weights = {"q4_0"}}}),
              HasSubstr("gradients need"));
  EXPECT_THAT(refusal_of({.presets = {{"gpt2"}}, .model = {.gpus = {5}}}),
              HasSubstr("5 GPUs cannot share its 12 heads"));
  EXPECT_THAT(refusal_of({.presets = {{"resnet18"}}, .model = {.gpus = {2}}}),
              HasSubstr("needs a model"));
  EXPECT_THAT(refusal_of({.presets = {{"resnet18"}}, .model = {.weights = {"q4_0"}}}),
              HasSubstr("a weight format needs"));
  for (const Case& one : select_cases({.presets = {{"qwen3-0.6b"}}, .model = {.weights = {"f8"}}},
                                      find_device("cpu"))) {
    EXPECT_EQ(one.problem.types.input == Dtype::f8, one.problem.op->name == "linear") << one.name;
  }
}

}  // namespace
}  // namespace opscope::test
