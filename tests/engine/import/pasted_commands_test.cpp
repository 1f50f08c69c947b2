#include "engine/base/names.h"
#include "engine/import/shape_file.h"
#include "tests/support/expect.h"
#include "tests/support/imports.h"

namespace opscope::test {
namespace {

using testing::Contains;
using testing::UnorderedElementsAre;

/// Each layer's count and problem.
std::vector<std::string> problems_in(const Preset& preset) {
  std::vector<std::string> lines;
  for (const Case& one : cases_in(preset)) {
    add_once(lines, fmt::format("{} {}", one.count, one.problem.key()));
  }
  return lines;
}

std::vector<std::string> problems_in(const std::string& text) {
  return problems_in(read_shape_text(text, "text"));
}

constexpr const char* plain = "1 conv_fwd:n=2,c=8,h=9,w=9,k=4,r=3,s=3,dtype=f32,layout=native";

TEST(BenchdnnCommands, OptionsHoldUntilTheyAreResetAndListsMultiply) {
  EXPECT_THAT(problems_in("--conv --dir=BWD_D,BWD_WB --mb=1,5 --stag=abx\nic8ih9oc4kh3ph0\n"
                          "--reset mb2ic8ih9oc4kh3ph0\n"),
              UnorderedElementsAre(
                  "1 conv_bwd_data:n=1,c=8,h=9,w=9,k=4,r=3,s=3,dtype=f32,layout=nchw",
                  "1 conv_bwd_data:n=5,c=8,h=9,w=9,k=4,r=3,s=3,dtype=f32,layout=nchw",
                  "1 conv_bwd_weights:n=1,c=8,h=9,w=9,k=4,r=3,s=3,dtype=f32,layout=nchw",
                  "1 conv_bwd_weights:n=5,c=8,h=9,w=9,k=4,r=3,s=3,dtype=f32,layout=nchw", plain));
}

TEST(BenchdnnCommands, AnotherDriverResetsTheOptions) {
  EXPECT_THAT(problems_in("--matmul --dt=bf16 3x4x5:3x5x6 --conv mb2ic8ih9oc4kh3ph0\n"),
              ElementsAre(HasSubstr("dtype=bf16"), plain));
}

TEST(BenchdnnCommands, EachCommandBeginsAnew) {
  EXPECT_THAT(problems_in("./benchdnn --matmul --dt=bf16 3x4x5:3x5x6\n"
                          "./benchdnn --conv mb2ic8ih9oc4kh3ph0\n"),
              ElementsAre("1 matmul:batch=3,m=4,n=6,k=5,dtype=bf16,layout=native", plain));
}

TEST(BenchdnnCommands, WhatCannotBeTimedIsLeftOutByName) {
  for (const auto& [command, name] : {std::pair{"--deconv ic8ih9oc4kh3", "transposed"},
                                      {"--conv --dt=f64 ic8ih9oc4kh3", "f64"},
                                      {"--conv --stag=abx --dtag=axb ic8ih9oc4kh3", "layout"},
                                      {"--pool --dir=BWD_D ic8ih9kh3", "gradient of pooling"},
                                      {"--softmax 8x9", "softmax"},
                                      {"--batch=nowhere", "nowhere"},
                                      {"--conv --dir BWD_D ic8ih9oc4kh3", "--dir needs an ="},
                                      {"--conv --match=[ ic8ih9oc4kh3", "--match"},
                                      {"| MIOpenDriver conv -n 1 --padding 1", "--padding"},
                                      {"--conv ic8ih9oc0kh3", "line 1"}}) {
    const Preset preset = read_shape_text(
        fmt::format("benchdnn {}\nbenchdnn --conv mb2ic8ih9oc4kh3ph0\n", command), "text");
    EXPECT_THAT(problems_in(preset), ElementsAre(plain)) << command;
    EXPECT_THAT(preset.left_out, Contains(HasSubstr(name))) << command;
  }
}

TEST(BenchdnnCommands, IncludesHaveLimitsAndNoCycles) {
  const TempFolder folder;
  const auto complaint = [&](const std::string& name) {
    return refusal([&] { read_shape_file(folder / name); });
  };
  folder.write("a", "--batch=below/b\n");
  folder.write("below/b", "--batch=../a\n");
  EXPECT_THAT(complaint("a"), HasSubstr("'a' includes itself"));

  for (int level = 0; level < 20; ++level) {
    folder.write(fmt::format("deep{}", level), fmt::format("--batch=deep{}\n", level + 1));
    folder.write(fmt::format("wide{}", level),
                 fmt::format("--batch=wide{0} --batch=wide{0} --batch=wide{0}\n", level + 1));
  }
  folder.write("deep20", "mb2ic8ih9oc4kh3ph0\n");
  EXPECT_THAT(problems_in(read_shape_file(folder / "deep4")), ElementsAre(plain));
  EXPECT_THAT(complaint("deep3"), HasSubstr("16 files deep"));
  EXPECT_THAT(complaint("wide8"), HasSubstr("10000 files"));
}

TEST(BenchdnnCommands, ListsThatMultiplyPastTheLimitAreRefused) {
  std::string numbers = "1";
  for (int number = 2; number < 800; ++number) {
    numbers += fmt::format(",{}", number);
  }
  EXPECT_THAT(refusal([&] {
                read_shape_text(fmt::format("--mb={0} --dt={0} ic8ih9oc4kh3\n", numbers), "text");
              }),
              HasSubstr("500000 different calls"));
}

TEST(PastedCommands, ReadAlikeWhateverSurroundsThem) {
  const std::string flags = "-n 2 -c 8 -H 9 -W 9 -k 4 -F 1";
  for (const std::string& text :
       {"MIOpenDriver conv " + flags, "`./bin/MIOpenDriver conv " + flags + "`",
        "```sh\n$ MIOpenDriver.exe conv \\\r\n  " + flags + "\n```",
        "cd build && MIOpenDriver conv " + flags + " && echo -n 7",
        "MIOpenDriver conv " + flags + " 2>&1 | tail -n 5",
        "MIOpenDriver conv " + flags + "; head -c 3", "MIOpenDriver conv " + flags + " # -n 9",
        "MIOpenDriver conv " + flags + " > log -k 1",
        "It fails with MIOpenDriver conv " + flags + ", but not with -n 1.",
        "MIOpenDriver conv " + flags +
            "\nstats: name, n, c, ho, wo, y, x, k\nstats: fwd, 2, 8, 7, 7, 3, 3, 4\n",
        "| m | n | k |\n|---|---|---|\n| 1 | 2 | 3 |\n\nMIOpenDriver conv " + flags,
        "MIOpenDriver\u00A0conv\u00A0" + flags, "MIOpenDriver.exe conv `\n  " + flags,
        "> MIOpenDriver conv -t 1\n> " + flags,
        std::string("MIOpenDriver conv –n 2 –c 8 –H 9 –W 9 –k 4 –F 1"),
        std::string("MIOpenDriver conv -n 2 -c 8 -W 0\n9 -H 9 -k\n4 -F 1")}) {
    EXPECT_THAT(problems_in(text),
                ElementsAre("1 conv_fwd:n=2,c=8,h=9,w=9,k=4,r=3,s=3,dtype=f32,layout=nchw"))
        << text;
  }
  for (const char* text : {"It fails on `mb2ic8ih9oc4kh3ph0`.", "(mb2ic8ih9oc4kh3ph0)",
                           "(--conv --dir=FWD_D) ic8ih9oc4kh3",
                           "benchdnn --conv ic8ih9oc4kh3 # prints onednn_verbose,info",
                           "benchdnn --conv \\\n mb2ic8ih9oc4kh3ph0|tail -n 5"}) {
    EXPECT_THAT(problems_in(text), ElementsAre(plain)) << text;
  }
}

TEST(PastedTables, EverydayColumnsAndTypesReadAsOurs) {
  const std::string want =
      "1 conv_fwd:n=2,c=8,h=9,w=9,k=4,r=3,s=5,stride_h=2,stride_w=2,dtype=f16,layout=native";
  for (const char* text :
       {"Batch Size,in_channels,Height,Width,out_channels,kernel_size,Stride,Precision\n"
        "2,8,9,9,4,3x5,2,FP16\n",
        "```csv\nn,c,h,w,k,r,s,stride,dtype\n2,8,9,9,4,3,5,2,f16\n```\n",
        "Some layers:\n\n| name | N | Cin | H | W | Cout | KH | KW | strides | dtype |\n"
        "|:--|--:|---|---|---|---|---|---|---|---|\n"
        "| a | 2 | 8 | 9 | 9 | 4 | 3 | 5 | (2, 2) | torch.float16 |\n\nThat is all.\n",
        "name;n;c;h;w;k;r;s;stride;dtype\na;2;8;9;9;4;3;5;2;half\nTotal;2;8;9;9;4;3;5;2;\n"}) {
    EXPECT_THAT(problems_in(text), ElementsAre(want)) << text;
  }
}

TEST(PastedCommands, ACountSurvivesBracketsInAName) {
  EXPECT_THAT(problems_in("ic8ih9oc4kh3nblock(1)[a]*3\n"), ElementsAre(testing::StartsWith("3 ")));
}

TEST(PastedCommands, ATableBesideThemIsListed) {
  EXPECT_THAT(
      read_shape_text("ic8ih9oc4kh3\n\n| m | n | k |\n|-|-|-|\n| 1 | 2 | 3 |\n", "t").left_out,
      ElementsAre(HasSubstr("the table at line 3")));
}

TEST(PastedCommands, ACudnnDumpThatNamesItsPassIsReadAsThatPass) {
  const std::string dump = slurp(data_path("inputs/27-pytorch-cudnn-dump.txt"));
  EXPECT_THAT(problems_in(dump + "Additional pointer addresses:\n    grad_weight: 0x7f00\n"
                                 "Backward filter algorithm: 1\n"),
              ElementsAre(testing::StartsWith("1 conv_bwd_weights:")));
}

TEST(BenchdnnCommands, AnOutputsLayoutAloneHoldsForTheInputToo) {
  EXPECT_THAT(problems_in("--conv --dtag=axb ic8ih9oc4kh3"), ElementsAre(HasSubstr("layout=nhwc")));
}

TEST(PastedTables, LettersMeanWhatTheirNeighboursSay) {
  EXPECT_THAT(problems_in("B,Cin,Cout,H,W,K,S,P\n5,8,4,9,9,3,2,1\n"),
              ElementsAre("1 conv_fwd:n=5,c=8,h=9,w=9,k=4,r=3,s=3,stride_h=2,stride_w=2,pad_h=1,"
                          "pad_w=1,dtype=f32,layout=native"));
}

TEST(PastedTables, ALayerWithOnlyItsFeaturesHasOneRow) {
  EXPECT_THAT(problems_in(read_shape_text("name,in_features,out_features\nfc,16,32\n", "t")),
              ElementsAre(testing::StartsWith("1 matmul:m=1,n=32,k=16")));
  EXPECT_THAT([] { read_shape_text("name,in_features,out_features\nfc,,32\n", "t"); },
              testing::ThrowsMessage<InputError>(testing::HasSubstr("both in_features and out")));
}

TEST(PastedTables, LayersOfSeveralKindsShareOne) {
  const Preset preset = read_shape_text(
      "type,batch_size,seq_len,in_channels,out_channels,h,w,kernel,in_features,out_features\n"
      "Conv2d,2,,8,4,9,9,3,,\nMaxPool2d,2,,8,8,9,9,3,,\nConvTranspose2d,2,,8,4,9,9,3,,\n"
      "Linear,2,5,,,,,,16,32\n",
      "t");
  EXPECT_THAT(problems_in(preset),
              ElementsAre(plain, testing::StartsWith("1 max_pool:n=2,c=8,h=9,w=9,r=3,s=3"),
                          testing::StartsWith("1 linear:m=10,n=32,k=16")));
  EXPECT_THAT(preset.left_out, ElementsAre("ConvTranspose2d"));
  EXPECT_THAT(cases_in(preset, {.batches = {3}}).back().key(), testing::StartsWith("linear:m=15,"));
}

TEST(PastedTables, ARowCalledSumIsALayerUnlessItSumsTheOthersUp) {
  const std::string rows = "name,m,n,k\na,1,2,3\nb,4,5,6\n";
  for (const char* total :
       {"sum,5,7,9", "Mean,2.5,3.5,4.5", "Total FLOPs,1,1,1", "**Total**,,,9"}) {
    EXPECT_EQ(problems_in(rows + total).size(), 2) << total;
  }
  EXPECT_EQ(problems_in(rows + "sum,5,7,8").size(), 3);
}

TEST(PastedTables, ACellIsReadByWhatItHolds) {
  EXPECT_THAT(problems_in("m,n,k,precision,pass\n1,2,3,0.91,yes\n"),
              ElementsAre("1 matmul:m=1,n=2,k=3,dtype=f32,layout=native"));
  EXPECT_THAT(problems_in("m,n,k,dtype\n1,2,3,uint8\n"),
              ElementsAre(HasSubstr("dtype=s8"), HasSubstr("quantize_int8")));
  EXPECT_THAT(problems_in("type,c,h,w,k,kernel\nDepthwiseConv,8,9,9,8,3\n"),
              ElementsAre(HasSubstr("groups=8")));
  EXPECT_THAT(refusal([] { problems_in("c,h,w,k,r,s,kernel\n8,9,9,8,3,3,5\n"); }),
              HasSubstr("kernel is '5', but s is '3'"));
}

TEST(PastedText, WithTooManyLayersIsRefusedBeforeTheyAreRead) {
  // Each is faulty, so a reader that got to them would complain of that.
  std::string table = "m,n,k\n";
  std::string log;
  for (int i = 0; i <= 100'000; ++i) {
    table += fmt::format("{},0,1\n", i);
    log += fmt::format("ic{}ih9oc0kh3\n", i);
  }
  for (const std::string& text : {table, log}) {
    EXPECT_THAT(refusal([&] { problems_in(text); }), HasSubstr("100000 different layers"));
  }
}

TEST(PastedTables, AnUnknownColumnThatMayChangeTheShapeIsRefused) {
  EXPECT_THAT(refusal([] { problems_in("c,h,w,k,r,s,conv_strde\n8,9,9,4,3,3,2\n"); }),
              HasSubstr("may change the shape"));
  EXPECT_EQ(problems_in("c,h,w,k,r,s,kernel_time_ms\n8,9,9,4,3,3,2\n").size(), 1);
}

TEST(PresetFiles, TakeWholeNumbersWithAPointAndEverydayTypes) {
  EXPECT_THAT(problems_in(R"({"ops": ["matmul"], "dtypes": ["int8"],
                              "layers": [{"m": 2.0, "n": 3, "k": 4e0, "count": 5.0}]})"),
              ElementsAre("5 matmul:m=2,n=3,k=4,dtype=s8,layout=native"));
  EXPECT_THAT(refusal([] { problems_in(R"({"ops": "matmul", "layers": []})"); }),
              HasSubstr("ops: expected a list of names"));
}

}  // namespace
}  // namespace opscope::test
