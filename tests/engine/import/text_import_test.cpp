#include <cstdlib>
#include <random>

#include "engine/base/names.h"
#include "engine/import/preset_file.h"
#include "engine/import/shape_file.h"
#include "engine/ops/convolution/conv.h"
#include "engine/ops/convolution/conv_fields.h"
#include "engine/report/records.h"
#include "tests/support/expect.h"
#include "tests/support/imports.h"
#include "tests/support/made_up.h"
#include "tests/support/property.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

std::vector<std::string> shapes_in(const std::string& text) {
  return counted_shapes(cases_in(read_shape_text(text, "text")));
}

std::vector<std::string> keys_in(const std::string& text) {
  return names_of(cases_in(read_shape_text(text, "text")), &Case::key);
}

std::string complaint(const std::string& text, const std::string& name = "t.csv") {
  return refusal([&] { read_shape_text(text, name); });
}

TEST(ShapeTables, ReadAlikeHoweverTheyWereSaved) {
  const std::vector<std::string> want{
      "2 conv_fwd:n=1,c=1024,h=8,w=8,k=4,r=3,s=3,stride_h=2,stride_w=2"};
  for (const char* text :
       {"N,C,H,W,K,R,S,stride_h,stride_w\n1,1024,8,8,4,3,3,2,2\n1,1024,8,8,4,3,3,2,2\n",
        "\xEF\xBB\xBF"
        "c;h;w;k;r;s;Stride;Count\r\n1024;8;8;4;3;3;2;2\r\n;;;;;;;\r\n",
        "My layers, v2\n\n\"C\"\tH\tW\tK\tR\tS\tstride\tcount\tpad h\n\n\"1,024\"\t8.0\t 8 "
        "\t4\t3\t3\t2\t2\t",
        "sep=|\r|s|r|k|w|h|c|stride|\r|3|3|4|8|8|1024|2|\r|s|r|k|w|h|c|stride|\r# "
        "again\r|3|3|4|8|8|1024|2|"}) {
    EXPECT_EQ(shapes_in(text), want) << text;
  }
  EXPECT_THAT(shapes_in("m,n,k\n1,2,3\n"), ElementsAre("1 matmul:m=1,n=2,k=3"));
}

TEST(ShapeTables, ErrorsNameTheFileTheLineAndTheField) {
  const std::string header = "title\nname,c,h,w,k,r,s\n\"two\nlines\",1,8,8,4,3,3\n";
  EXPECT_THAT(complaint(header + "b,1,8,eight,4,3,3\n"),
              testing::StartsWith("t.csv: line 5: w must be a whole number"));
  EXPECT_THAT(complaint(header + "b,1.000,8,8,4,3,3\n"),
              HasSubstr("line 5: c must be a whole number"));
  EXPECT_THAT(complaint(header + "b,1,8,99999999999999999999,4,3,3\n"),
              HasSubstr("line 5: w must be"));
  EXPECT_THAT(complaint(header + "b,1,8,8,4,3"), HasSubstr("line 5: the row ends before its s"));
  EXPECT_THAT(complaint(header + "b,1,024,8,8,4,3,3"), HasSubstr("line 5: '3' lies past"));
  EXPECT_THAT(complaint(header + "b,1,2,8,4,3,3"),
              HasSubstr("line 5: the filter spans 3 in height"));
  EXPECT_THAT(complaint(header + "\"b,1,8,8,4,3,3\n"),
              HasSubstr("line 5: a quote is never closed"));
  EXPECT_THAT(complaint("c,h,w,k,r,s,C\n"), HasSubstr("line 1: the column c is there twice"));
  EXPECT_THAT(complaint("c,h,w,k,r,s\n"), HasSubstr("no row below its header"));
  EXPECT_THAT(complaint("1,8,8,4,3,3\n"), HasSubstr("is a header"));
  EXPECT_THAT(complaint(std::string("c\0,\0", 4)), HasSubstr("UTF-8"));
  EXPECT_THAT(read_shape_text("c,h,w,k,r,s,owner\n1,8,8,4,3,3,2\n", "t").left_out,
              ElementsAre("the unknown column 'owner'"));
}

TEST(ShapeTables, ACellThatStartsWithAHashIsNoComment) {
  EXPECT_THAT(complaint("m,n,k\n#DIV/0!,2,3\n1,2,3\n"), HasSubstr("line 2: m must be"));
  EXPECT_THAT(shapes_in("name,m,n,k\n#1,1,2,3\n"), ElementsAre("1 matmul:m=1,n=2,k=3"));
}

TEST(ShapeTables, OurOwnExportsLoadBack) {
  const Selection selection{
      .presets =
          {{"pytorch-qpool"}, {"caffe2-rowwise"}, {"nervana-int16"}, {"mxnet-int8"}, {"bert-base"}},
      .shapes = {"ic8ih8oc8kh3n\"=A1,é\"", "n=1,c=8,h=8,w=8,k=8,r=1,s=1,threads=1,2"}};
  const auto run = made_up_run(selection, [](const Case&) { return 1; });
  const auto line = [](const Case& one) {
    return fmt::format("{} {} {}", one.key(), one.name, one.count);
  };
  for (const std::string& text :
       {encode_run(run, Encoding::csv), encode_cases(run.cases, Encoding::csv)}) {
    EXPECT_EQ(names_of(cases_in(read_shape_text(text, "export")), line), names_of(run.cases, line));
  }
}

TEST(Logs, ARealOneFromPyTorch) {
  const Preset preset = read_shape_file(data_path("pytorch-onednn3.log"));
  const char* const dilated =
      "2 conv_bwd_data:n=4,c=16,h=32,w=24,k=16,r=3,s=3,pad_h=2,pad_w=2,"
      "dilation_h=2,dilation_w=2,groups=4";
  EXPECT_THAT(
      counted_shapes(cases_in(preset)),
      testing::IsSupersetOf(
          {"2 conv_fwd:n=4,c=3,h=64,w=48,k=16,r=7,s=7,stride_h=2,stride_w=2,pad_h=3,pad_w=3",
           dilated, "2 conv_bwd_weights:n=4,c=16,h=32,w=24,k=32,r=1,s=3,stride_w=2",
           "1 max_pool:n=2,c=8,h=20,w=20,r=3,s=3,stride_h=2,stride_w=2,pad_h=1,pad_w=1",
           "1 matmul:m=5,n=10,k=24", "1 conv_fwd:n=2,c=4,d=9,h=30,w=30,k=8,t=3,r=3,s=3"}));
  EXPECT_EQ(preset.layers.size(), 12);
  EXPECT_THAT(preset.left_out, ElementsAre(testing::StartsWith("reorder ×")));
}

TEST(Logs, OneDnnOfBothMajorVersionsWithPrefixesAndACutLine) {
  const std::string line =
      "[rank 0] "
      "dnnl_verbose,1712.5,exec,cpu,convolution,jit:avx2,forward_inference,src_u8::blocked:acdb:f0 "
      "wei_s8::blocked:abcd:f0,,"
      "alg:convolution_direct,mb1_ic3oc8_ih9oh9kh1sh1dh0ph0_iw99ow99kw1sw1dw0pw0";
  const Preset preset = read_shape_text(
      line +
          ",0.1\nonednn_verbose,create:cache_miss,cpu,convolution,,,,,,mb1_ic1oc1_ih1kh1,0.1\n"
          "onednn_verbose,primitive,exec,cpu,matmul,gemm:jit,undef,src_bf16::blocked:abc::f0,,,"
          "6x5x4:1x4x3,0.2\n" +
          line,
      "log");
  EXPECT_THAT(names_of(cases_in(preset, {.choices = {.impls = {"onednn"}}}), &Case::key),
              ElementsAre("conv_fwd:n=1,c=3,h=9,w=99,k=8,r=1,s=1,dtype=s8,layout=nhwc,impl=onednn",
                          "matmul:m=30,n=3,k=4,dtype=bf16,layout=native,impl=onednn"));
  EXPECT_THAT(preset.left_out,
              ElementsAre("a oneDNN line that is cut short", HasSubstr("timed as s8")));
}

TEST(Logs, MiopensSamePaddingDependsOnWhatTheStrideLeavesOver) {
  EXPECT_THAT(shapes_in("MIOpenDriver conv -F 1 -n 1 -c 2 -k 2 -H 9 -W 8 -u 2 -v 2 -z same"),
              ElementsAre("1 conv_fwd:n=1,c=2,h=9,w=8,k=2,r=3,s=3,stride_h=2,stride_w=2,pad_h=1"));
}

TEST(Logs, MiopenDriverLines) {
  EXPECT_THAT(
      keys_in("MIOpen(HIP): Command [LogCmdConvolution] ./bin/MIOpenDriver convfp16 -n 128 -c 4 -H "
              "32 -W 30 -k 64 -y 3 -x 5 -p 1 -q 2 -u 2 -v 1"
              " -l 1 -j 2 -g 2 -m conv -F 5 -t 1 -s 1 -r 9 --conv_stride_d 0 --in_layout NHWC\n"),
      ElementsAre(testing::StartsWith("conv_fwd:n=128,c=4,h=32,w=30,k=64,r=3,s=5,stride_h=2,pad_h="
                                      "1,pad_w=2,dilation_w=2,groups=2,dtype=f16,layout=nhwc"),
                  testing::StartsWith("conv_bwd_weights:")));
  const std::string sizes =
      " --batchsize 1 --in_channels 2 --in_h 5 --in_w 6 --out_channels 3 --fil_h 1 --fil_w 2";
  EXPECT_EQ(keys_in("MIOpenDriver conv -F 0" + sizes).size(), 3);
  EXPECT_THAT(shapes_in("MIOpenDriver conv -F 2 --spatial_dim 3 --in_d 4 --fil_d 2" + sizes),
              ElementsAre("1 conv_bwd_data:n=1,c=2,d=4,h=5,w=6,k=3,t=2,r=1,s=2"));
  EXPECT_THAT(complaint("MIOpenDriver bnorm -n 1\nMIOpenDriver conv -m trans" + sizes, "log"),
              HasSubstr("MIOpenDriver bnorm; transposed convolution"));
  EXPECT_THAT(complaint("ok\nMIOpenDriver conv -n 1 -c 2 -H", "log"),
              HasSubstr("log: line 2: -H has no value"));
  EXPECT_THAT(shapes_in("MIOpenDriver conv -n 1 -c 2 -F 1"),
              ElementsAre("1 conv_fwd:n=1,c=2,h=32,w=32,k=32,r=3,s=3"));
}

TEST(Logs, DescriptorsAndKeysAmongOtherWords) {
  EXPECT_THAT(
      shapes_in(
          "# ic1ih1oc1kh1\nThe doc10 at 0x1f:0x20 of 12:30, mb2 or so\n--reset "
          "ic8ih9oc8kh3n\"first one*3\" # a note\n"
          "  4x8:8x2n\"fc\"\nran sub_scale_sum:rows=1,cols=2 today\nic8ih9oc8kh3n\"first one\""),
      ElementsAre("4 conv_fwd:n=2,c=8,h=9,w=9,k=8,r=3,s=3", "1 matmul:m=4,n=2,k=8",
                  "1 sub_scale_sum:rows=1,cols=2"));
  EXPECT_THAT(complaint("fine\nmb2ic8ih9oc8", "log"), HasSubstr("log: line 2: kh is missing"));
  EXPECT_THAT(complaint("nothing here", "log"), HasSubstr("it has no layer to time"));
}

TEST(PresetFiles, ErrorsNameThePlace) {
  EXPECT_THAT(complaint("{\n\"layers\": [}", "p.json"), HasSubstr("line 2"));
  EXPECT_THAT(complaint(R"({"ops": "conv_fwd", "layers": [{}]})", "p.json"),
              HasSubstr("p.json: ops: expected a list of names"));
  EXPECT_THAT(complaint(R"({"ops": ["matmul"], "layers": [{}, {"count": 0}]})", "p.json"),
              HasSubstr("layer 2: count must be"));
  EXPECT_THAT(complaint(R"({"layers": [{"m": 1}]})", "p.json"), HasSubstr("layer 1: it has no op"));
  EXPECT_THAT(complaint(R"({"ops": ["matmul"], "dtype": [], "layers": [{}]})", "p.json"),
              HasSubstr("unknown field 'dtype'"));
  EXPECT_THAT(complaint(R"({"ops": ["matmul"], "layers": [{"network": "net"}]})", "p.json"),
              HasSubstr(R"("networks": {"NAME": []})"));
}

/// The same convolution as each kind of source writes it.
std::vector<std::string> spellings(const ConvShape& shape) {
  const Case one{
      {&conv_fwd(), to_shape(shape, Dtype::f32), {Dtype::f32}, Layout::nchw}, "onednn", "layer"};
  std::string descriptor = fmt::format("g{}mb{}_ic{}oc{}", shape.groups, shape.n, shape.c, shape.k);
  std::string driver =
      fmt::format("MIOpenDriver conv -F 1 -n {} -c {} -k {} -g {} --spatial_dim {}", shape.n,
                  shape.c, shape.k, shape.groups, shape.spatial().size());
  for (std::size_t i = shape.is_3d ? 0 : 1; i < shape.axes.size(); ++i) {
    const ConvAxis& axis = shape.axes[i];
    descriptor +=
        fmt::format("_i{0}{1}o{0}{2}k{0}{3}s{0}{4}d{0}{5}p{0}{6}", "dhw"[i], axis.in, axis.out(),
                    axis.taps, axis.stride, axis.dilation - 1, axis.pad_begin);
    driver += fmt::format(
        " --in_{0} {1} --fil_{0} {2} --conv_stride_{0} {3} --dilation_{0} {4} --pad_{0} {5}",
        "dhw"[i], axis.in, axis.taps, axis.stride, axis.dilation, axis.pad_begin);
  }
  return {one.key(),
          "--stag=abx " + descriptor,
          driver,
          "onednn_verbose,exec,cpu,convolution,jit,forward_training,src_f32::blocked:abx:f0,,"
          "alg:direct," +
              descriptor + ",1.5",
          encode_cases({&one, 1}, Encoding::csv),
          format_preset(preset_of_cases("saved", {&one, 1}, false))};
}

TEST(Importers, GiveBackAnyConvolutionHoweverItIsWritten) {
  check_property(100, [] {
    ConvShape shape = pick_conv_shape();
    for (ConvAxis& axis : shape.axes) {
      axis.in += axis.pad_end;
      axis.pad_end = axis.pad_begin;
    }
    const std::vector<std::string> texts = spellings(shape);
    for (const std::string& text : texts) {
      RC_ASSERT(keys_in(text) == std::vector{texts.front()});
    }
  });
}

void mutate(std::string& text, std::mt19937& random) {
  constexpr std::array<std::string_view, 14> pieces{"0",  "-1", "99999999999", "2147483647", ",",
                                                    "\"", "\n", ":",           "x",          "=",
                                                    " ",  "#",  "n",           "\x7F"};
  const std::size_t at = random() % (text.size() + 1);
  const unsigned kind = random() % 4;
  if (kind == 0) {
    text.erase(at, 1 + random() % 6);
  } else if (kind == 1) {
    text.insert(at, pieces.at(random() % pieces.size()));
  } else {
    text.replace(at, 1, 1, static_cast<char>(random() % (kind == 2 ? 8 : 256)));
  }
}

/// OPSCOPE_FUZZ_ROUNDS makes it longer. CI runs it under the sanitizers.
TEST(Importers, MangledInputIsReadOrRefusedAndNothingElse) {
  const char* const asked = std::getenv("OPSCOPE_FUZZ_ROUNDS");
  const int rounds = asked ? std::stoi(asked) : 60;
  std::vector<std::string> seeds =
      spellings({2, 4, 8, 2, true, {{{4, 2}, {9, 3, 2, 1, 1, 1}, {9, 3, 1, 2}}}});
  const char* const pooling =
      "onednn_verbose,exec,cpu,pooling,x,forward,src_f32,,alg:pooling_max,mb2ic8_ih20oh10kh3sh2ph1,"
      "1";
  seeds.insert(seeds.end(), {"2x3x4:2x4x5n\"a*2\"", pooling, "m=1:4,n=2,4,k=1:64:x2,threads=1,2",
                             slurp(data_path("models/resnet18.onnx")),
                             slurp(data_path("models/transformer.onnx"))});
  const TempFolder folder;
  const DeviceInfo cpu = find_device("cpu");
  std::mt19937 random(1);
  int read = 0;
  for (int i = 0; i < rounds * std::ssize(seeds); ++i) {
    std::string text = seeds[i % seeds.size()];
    const bool is_model = text.size() > 2000;
    for (unsigned count = 1 + random() % 3; count > 0; --count) {
      mutate(text, random);
    }
    read += static_cast<int>(
        refusal([&] {
          cases_in(is_model ? read_shape_file(folder.write("m.onnx", text), {{"tokens", 5}})
                            : read_shape_text(text, "text"),
                   {.batches = {1, 3}});
        }) == "(it was accepted)");
    refusal([&] { select_cases({.shapes = {text}}, cpu); });
  }
  EXPECT_GT(read, rounds);
}

}  // namespace
}  // namespace opscope::test
