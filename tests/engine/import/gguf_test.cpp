#include <fmt/format.h>

#include <bit>

#include "engine/base/names.h"
#include "engine/catalog/selection.h"
#include "engine/import/preset_file.h"
#include "engine/import/shape_file.h"
#include "engine/model/operator.h"
#include "tests/support/expect.h"
#include "tests/support/in_process.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

template <class T>
std::string bytes_of(T number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof(T)>>(number);
  return {bytes.begin(), bytes.end()};
}

std::string gguf_text(const std::string& text) {
  return bytes_of(text.size()) + text;
}

/// The header of a Llama with two layers, whose parts a test may change.
struct GgufFile {
  struct Stored {
    std::vector<std::uint64_t> dims;
    std::uint32_t type = 12;
  };

  explicit GgufFile(const std::string& architecture = "llama") : prefix(architecture + '.') {
    keys["general.architecture"] = bytes_of(8) + gguf_text(architecture);
    keys["tokenizer.ggml.tokens"] =
        bytes_of(9) + bytes_of(8) + bytes_of(2UL) + gguf_text("a") + gguf_text("bc");
    keys[prefix + "attention.layer_norm_rms_epsilon"] = bytes_of(6) + bytes_of(1e-6F);
    set({{"block_count", 2},
         {"embedding_length", 256},
         {"feed_forward_length", 512},
         {"attention.head_count", 4},
         {"attention.head_count_kv", 2}});
    tensors["token_embd"] = {{256, 100}, 14};
    in_each_layer({{"attn_q", {{256, 256}}},
                   {"attn_k", {{256, 128}}},
                   {"attn_v", {{256, 128}}},
                   {"attn_output", {{256, 256}}},
                   {"ffn_gate", {{256, 512}}},
                   {"ffn_up", {{256, 512}}},
                   {"ffn_down", {{512, 256}}},
                   {"attn_norm", {{256}, 0}}});
  }

  void set(const std::map<std::string, int>& numbers) {
    for (const auto& [name, value] : numbers) {
      keys[prefix + name] = bytes_of(4) + bytes_of(value);
    }
  }

  /// One without sizes is taken out.
  void in_each_layer(const std::map<std::string, Stored>& some) {
    for (const auto& [name, stored] : some) {
      tensors["blk.0." + name] = tensors["blk.1." + name] = stored;
    }
    std::erase_if(tensors, [](const auto& tensor) { return tensor.second.dims.empty(); });
  }

  std::string bytes() const {
    std::string all = "GGUF" + bytes_of(3) + bytes_of(tensors.size()) + bytes_of(keys.size());
    for (const auto& [name, value] : keys) {
      all += gguf_text(name) + value;
    }
    for (const auto& [name, stored] : tensors) {
      all += gguf_text(name + ".weight") + bytes_of(static_cast<int>(stored.dims.size()));
      for (const std::uint64_t size : stored.dims) {
        all += bytes_of(size);
      }
      all += bytes_of(stored.type) + bytes_of(0UL);
    }
    return all;
  }

  Preset read() const { return read_shape_text(bytes(), "mine.gguf"); }

  std::string prefix;
  std::map<std::string, std::string> keys;
  std::map<std::string, Stored> tensors;
};

std::vector<Case> decode_cases(const Preset& preset, ModelChoices choices = {}) {
  choices.phases = {"decode"};
  return select_cases({.presets = {{"mine", {}, std::make_shared<const Preset>(preset)}},
                       .choices = {.impls = {"simd"}},
                       .model = choices},
                      find_device("cpu"));
}

/// "count × sizes" of each case of the ops whose names end so.
std::vector<std::string> sizes_in(const std::vector<Case>& cases,
                                  const std::string& op = "linear") {
  std::vector<std::string> found;
  for (const Case& one : cases) {
    if (one.problem.op->name.ends_with(op)) {
      found.push_back(fmt::format("{} × {}", one.count, one.problem.full_shape().key()));
    }
  }
  return found;
}

using testing::Contains;
using testing::UnorderedElementsAre;

TEST(Gguf, EachTensorKeepsItsOwnTypeAndOnlyThoseOfOneTypeAreFused) {
  GgufFile file;
  file.tensors["blk.1.attn_v"].type = 14;
  file.tensors["blk.0.ffn_down"].type = 13;
  const Preset preset = file.read();
  const std::vector<Case> cases = decode_cases(preset);
  EXPECT_THAT(
      sizes_in(cases),
      UnorderedElementsAre("1 × m=1,n=512,k=256,weights=q4_k", "1 × m=1,n=384,k=256,weights=q4_k",
                           "1 × m=1,n=128,k=256,weights=q6_k", "2 × m=1,n=256,k=256,weights=q4_k",
                           "2 × m=1,n=1024,k=256,weights=q4_k", "1 × m=1,n=256,k=512,weights=q4_k",
                           "1 × m=1,n=256,k=512,weights=q6_k", "1 × m=1,n=100,k=256,weights=q6_k"));
  EXPECT_THAT(names_of(cases, &Case::name),
              testing::IsSupersetOf({"decode output", "decode down q4_k", "decode down q6_k"}));
  EXPECT_THAT(sizes_in(cases, "rms_norm"), ElementsAre("5 × rows=1,cols=256,eps=1e-06"));
  EXPECT_THAT(
      preset.left_out,
      Contains("q5_k for 11% of the weights, which are timed as q6_k unless a format is chosen"));
  EXPECT_EQ(cases[0].origin.network->phase->other_weight_bytes,
            (100 + 128) * 210 + 512 * 176 + (2 * 2304 - 128 - 512) * 144);
  EXPECT_EQ(sizes_in(decode_cases(parse_preset("saved", format_preset(preset)))), sizes_in(cases));
  EXPECT_THAT(sizes_in(decode_cases(preset, {.weights = {"q8_0"}})),
              testing::Each(testing::EndsWith("q8_0")));
  // Half of the output's 256 terms are no block of q4_k.
  EXPECT_THAT(sizes_in(decode_cases(preset, {.gpus = {2}})),
              Contains("2 × m=1,n=256,k=128,weights=q4_0"));
}

TEST(Gguf, TheArchitectureSaysWhichLayersHaveAWindowAndSinks) {
  const std::vector<Case> cases =
      decode_cases(read_shape_file(data_path("fuzz/gguf/seed-experts.gguf")), {.contexts = {96}});
  EXPECT_THAT(sizes_in(cases, "attention"),
              UnorderedElementsAre(
                  "1 × heads=4,kv_heads=1,q_len=1,kv_len=96,head_dim=16,causal=1,sinks=1",
                  "2 × heads=4,kv_heads=1,q_len=1,kv_len=22,head_dim=16,causal=1,sinks=1"));
  EXPECT_THAT(sizes_in(cases, "grouped_linear"),
              ElementsAre("3 × experts=3,m=3,n=128,k=96,weights=mxfp4",
                          "3 × experts=3,m=3,n=96,k=64,weights=mxfp4"));
}

TEST(Gguf, FusedTensorsPartialRopeAndAFileOfFloats) {
  GgufFile file("phi3");
  file.set({{"rope.dimension_count", 48}, {"attention.sliding_window", 0}});
  file.in_each_layer({{"attn_q", {}},
                      {"attn_k", {}},
                      {"attn_v", {}},
                      {"ffn_gate", {}},
                      {"attn_qkv", {{256, 512}}},
                      {"ffn_up", {{256, 1024}}}});
  EXPECT_EQ(sizes_in(decode_cases(file.read())), sizes_in(decode_cases(GgufFile().read())));
  EXPECT_THAT(sizes_in(decode_cases(file.read()), "rope"),
              testing::Each(testing::EndsWith("head_dim=48")));
  for (auto& [name, stored] : file.tensors) {
    stored.type = 30;
  }
  EXPECT_EQ(decode_cases(file.read()).at(0).origin.network->name, "mine decode 4096");
  EXPECT_EQ(file.read().model->dtype, "bf16");
}

TEST(Gguf, LatentAttentionWithSharedExpertsAndALayerThatDoesNotRun) {
  GgufFile file("deepseek2");
  file.set({{"block_count", 3},
            {"nextn_predict_layers", 1},
            {"attention.head_count_kv", 1},
            {"attention.kv_lora_rank", 256},
            {"attention.key_length", 288},
            {"attention.value_length", 256},
            {"attention.key_length_mla", 96},
            {"attention.value_length_mla", 64},
            {"rope.dimension_count", 32},
            {"expert_count", 8},
            {"expert_used_count", 2},
            {"expert_shared_count", 1},
            {"expert_feed_forward_length", 256}});
  file.in_each_layer({{"attn_k", {}},
                      {"attn_v", {}},
                      {"ffn_gate", {}},
                      {"ffn_up", {}},
                      {"ffn_down", {}},
                      {"attn_q", {{256, 384}}},
                      {"attn_kv_a_mqa", {{256, 288}}},
                      {"attn_k_b", {{64, 256, 4}, 8}},
                      {"attn_v_b", {{256, 64, 4}}},
                      {"ffn_gate_inp", {{256, 8}, 0}}});
  for (const std::string name : {"ffn_gate", "ffn_up", "ffn_down"}) {
    file.in_each_layer({{name + "_exps", {{256, 256, 8}}}, {name + "_shexp", {{256, 256}}}});
  }
  file.tensors["blk.2.nextn.eh_proj"] = {{512, 256}};
  const std::vector<Case> cases = decode_cases(file.read());
  EXPECT_THAT(
      sizes_in(cases, "attention"),
      ElementsAre(
          "2 × heads=4,kv_heads=1,q_len=1,kv_len=4096,head_dim=288,v_head_dim=256,causal=1"));
  EXPECT_THAT(sizes_in(cases), Contains("2 × experts=4,m=4,n=256,k=64,weights=q8_0"));
}

TEST(Gguf, WindowsAndSizesMayBeListedByLayerOrLeftOut) {
  EXPECT_EQ(GgufFile("gemma3").read().model->local.count, 0);
  GgufFile olmo("olmo2");
  olmo.set({{"attention.sliding_window", 16}});
  olmo.keys["olmo2.attention.sliding_window_pattern"] =
      bytes_of(9) + bytes_of(7) + gguf_text({0, 1});
  olmo.keys["olmo2.attention.head_count_kv"] = bytes_of(9) + bytes_of(0) + gguf_text("\2\2");
  olmo.tensors["token_embd"] = {{256, 100'000}, 0};
  const Transformer model = olmo.read().model.value();
  EXPECT_EQ(model.local.count, 1);
  EXPECT_EQ(model.full.kv_heads, 2);
  EXPECT_EQ(model.dtype, "f16");
}

TEST(Gguf, OnlyTheHeadersAreReadOfEveryPartOfAHugeFile) {
  const TempFolder folder;
  GgufFile first;
  first.keys["split.count"] = bytes_of(2) + bytes_of(std::uint16_t{2});
  GgufFile second = first;
  second.keys = {{"split.count", first.keys["split.count"]}};
  std::erase_if(first.tensors,
                [](const auto& tensor) { return tensor.first.starts_with("blk.1"); });
  std::erase_if(second.tensors,
                [&](const auto& tensor) { return first.tensors.contains(tensor.first); });
  folder.write("big-00002-of-00002.gguf", second.bytes());
  EXPECT_THAT(refusal([&] { read_shape_file(folder / "big-00002-of-00002.gguf"); }),
              HasSubstr("big-00001-of-00002.gguf is not beside it"));
  folder.write("big-00001-of-00002.gguf", first.bytes());
  std::filesystem::resize_file(folder / "big-00001-of-00002.gguf", 2 * max_text_bytes);
  for (const char* part : {"big-00001-of-00002.gguf", "big-00002-of-00002.gguf"}) {
    EXPECT_EQ(read_shape_file(folder / part).name, "big");
    EXPECT_EQ(sizes_in(decode_cases(read_shape_file(folder / part))),
              sizes_in(decode_cases(GgufFile().read())));
  }
}

TEST(Gguf, WhatIsNotAStockModelIsRefusedByName) {
  const auto refusal_after = [](const std::function<void(GgufFile&)>& change) {
    GgufFile file;
    change(file);
    return refusal([&] { file.read(); });
  };
  EXPECT_THAT(refusal([] { GgufFile("nemotron_h").read(); }), HasSubstr("Mamba"));
  EXPECT_THAT(refusal([] { GgufFile("qwen3next").read(); }), HasSubstr("DeltaNet"));
  EXPECT_THAT(refusal([] { GgufFile("glm-dsa").read(); }), HasSubstr("sparse indexer"));
  EXPECT_THAT(refusal_after([](GgufFile& own) { own.set({{"pooling_type", 3}}); }),
              HasSubstr("for embeddings"));
  EXPECT_THAT(refusal_after([](GgufFile& own) { own.set({{"attention.causal", 0}}); }),
              HasSubstr("for embeddings"));
  EXPECT_THAT(refusal([] { GgufFile("clip").read(); }), HasSubstr("unknown architecture 'clip'"));
  EXPECT_THAT(refusal_after([](GgufFile& own) { own.tensors["blk.0.ssm_in"] = {{256, 8}}; }),
              HasSubstr("'blk.0.ssm_in.weight'"));
  EXPECT_THAT(refusal_after([](GgufFile& own) { own.tensors["blk.0.ffn_up"].dims[1] = 256; }),
              HasSubstr("its layers must differ"));
  EXPECT_THAT(refusal_after([](GgufFile& own) { own.tensors.erase("blk.1.attn_v"); }),
              HasSubstr("attn_v in 2 layers"));
  EXPECT_THAT(refusal_after([](GgufFile& own) { own.tensors["blk.1.attn_v"].type = 77; }),
              HasSubstr("the type 77"));
  EXPECT_THAT(refusal_after([](GgufFile& own) { own.keys.erase("llama.block_count"); }),
              HasSubstr("lacks the key llama.block_count"));
  EXPECT_THAT(refusal_after([](GgufFile& own) {
                own.keys["llama.attention.head_count_kv"] =
                    bytes_of(9) + bytes_of(0) + gguf_text("\1\2");
              }),
              HasSubstr("differs by layer"));
}

TEST(Gguf, EveryCountAndLengthHasALimitAndEveryCutIsNoticed) {
  const std::string huge = bytes_of(1UL << 61);
  const std::string start = "GGUF" + bytes_of(3);
  const std::string key = start + bytes_of(0UL) + bytes_of(1UL) + gguf_text("a");
  const std::string tensor = start + bytes_of(1UL) + bytes_of(0UL) + gguf_text("a");
  const std::array files{start + huge,
                         start + bytes_of(0UL) + huge,
                         start + bytes_of(0UL) + bytes_of(1UL) + huge,
                         key + bytes_of(8) + huge,
                         key + bytes_of(9) + bytes_of(8) + huge,
                         key + bytes_of(9) + bytes_of(10) + huge,
                         tensor + bytes_of(5),
                         tensor + bytes_of(1) + huge};
  for (const std::string& bytes : files) {
    EXPECT_THAT(refusal([&] { read_shape_text(bytes, "mine"); }), HasSubstr("past the limit"));
  }
  EXPECT_THAT(refusal([&] { read_shape_text(key + bytes_of(9) + bytes_of(9), "mine"); }),
              HasSubstr("array of arrays"));
  EXPECT_THAT(refusal([] { read_shape_text("GGUF" + bytes_of(3 << 24), "mine"); }),
              HasSubstr("little-endian"));
  const std::string whole = GgufFile().bytes();
  for (std::size_t length = 4; length < whole.size(); ++length) {
    ASSERT_THAT(refusal([&] { read_shape_text(whole.substr(0, length), "mine"); }),
                HasSubstr("cut short"))
        << length;
  }
}

}  // namespace
}  // namespace opscope::test
