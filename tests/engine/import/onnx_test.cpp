#include <onnx/defs/parser.h>

#include "engine/base/names.h"
#include "engine/import/shape_file.h"
#include "tests/support/expect.h"
#include "tests/support/imports.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

class Onnx : public testing::Test {
 protected:
  /// `graph` is in ONNX's text form.
  static onnx::ModelProto parse_model(const std::string& graph, int opset = 17) {
    onnx::ModelProto model;
    const std::string text =
        fmt::format(R"(<ir_version: 10, opset_import: ["" : {}]> g {})", opset, graph);
    const auto status = onnx::OnnxParser::Parse(model, text.c_str());
    EXPECT_TRUE(status.IsOK()) << status.ErrorMessage();
    return model;
  }

  Preset read(const onnx::ModelProto& model, const DimensionSizes& sizes = {}) const {
    return read_shape_file(folder.write("m.onnx", model.SerializeAsString()), sizes);
  }

  std::vector<std::string> shapes(const std::string& graph, int opset = 17,
                                  const Selection& selection = {}) const {
    std::vector<std::string> lines =
        counted_shapes(cases_in(read(parse_model(graph, opset)), selection));
    lines.erase(std::ranges::unique(lines).begin(), lines.end());  // Of several implementations.
    return lines;
  }

  /// The shape that reaches a convolution after `nodes`, which make t from x.
  std::string shape_after(const std::string& nodes, int opset) const {
    return shapes("(float[1,4,9,9] x, float[1,4,1,1] w) => (float[] y) {" + nodes +
                      " y = Conv(t, w) }",
                  opset)
        .back();
  }

  TempFolder folder;
};

std::vector<std::string> convolutions(const Preset& preset,
                                      const std::vector<std::int64_t>& batches) {
  return counted_shapes(cases_in(preset, {.choices = {.ops = {"conv_fwd"}}, .batches = batches}));
}

TEST_F(Onnx, TorchvisionsNetworksMatchWhatPyTorchSawAndSoDoThePresets) {
  for (const auto& [file, preset] : {std::pair{"resnet18", "resnet18"},
                                     {"resnet50", "resnet50"},
                                     {"mobilenet_v2", "mobilenet-v2"}}) {
    const Preset model = read_shape_file(data_path("models") / (file + std::string(".onnx")));
    const Preset table = read_shape_file(data_path("models") / (file + std::string(".csv")));
    EXPECT_EQ(convolutions(model, {}), convolutions(table, {})) << file;
    EXPECT_EQ(convolutions(model, {3}), convolutions(table, {3})) << file;
    EXPECT_THAT(counted_shapes(cases_in(model, {.batches = {5}})),
                testing::UnorderedElementsAreArray(
                    counted_shapes(cases_in(find_preset(preset), {.batches = {5}}))));
    EXPECT_THAT(model.left_out, testing::IsEmpty());
  }
  EXPECT_EQ(convolutions(find_preset("vgg16"), {}),
            convolutions(read_shape_file(data_path("models/vgg16.csv")), {}));
}

TEST_F(Onnx, ALayerThatItsModuleOnlyNumbersKeepsItsOpInItsName) {
  onnx::ModelProto model =
      parse_model("(float[1,4,9,9] x, float[1,4,1,1] w) => (float[] y) { y = Conv(x, w) }");
  const auto name_for = [&](const char* node) {
    model.mutable_graph()->mutable_node(0)->set_name(node);
    return read(model).layers.at(0).name;
  };
  EXPECT_EQ(name_for("/0/Conv"), "0/Conv");
  EXPECT_EQ(name_for("/1/1.2/Conv"), "1.2/Conv");
  EXPECT_EQ(name_for("/features/0/Conv"), "features/0");
}

TEST_F(Onnx, BiasesBroadcastsAndGatesFollowTheBatch) {
  const std::string graph =
      R"((float[batch,4,6,6] x, float[4,4,1,1] w, float[4] b, float[1,4,6,6] p) => (float[] y) {
      c = Conv(x, w, b)
      g = GlobalAveragePool(c)
      s = Sigmoid(g)
      m = Mul(s, c)
      a = Add(m, p)
      low = Constant<value = float {-1}>()
      high = Constant<value = float {1}>()
      y = Clip(a, low, high) })";
  EXPECT_THAT(
      shapes(graph, 17, {.batches = {3}}),
      testing::IsSupersetOf({"1 broadcast_add:n=3,c=4,size=36", "1 sigmoid:rows=3,cols=4",
                             "1 broadcast_mul:n=1,c=12,size=36", "1 broadcast_add:n=3,c=144,size=1",
                             "1 clip:rows=3,cols=144,low=-1,high=1"}));
}

TEST_F(Onnx, ConvolutionsOfOneToThreeDimensionsWithAutoPadAndGroups) {
  EXPECT_THAT(
      shapes(
          R"((float[2,4,10] a, float[6,2,4] u, float[2,4,10,10] b, float[6,4,4,3] v, float[2,4,5,6,7] c, float[6,4,1,2,3] w) => (float[] z) {
      x = Conv<group = 2, auto_pad = "SAME_UPPER">(a, u)
      y = Conv<auto_pad = "SAME_LOWER", strides = [1, 2]>(b, v)
      z = Conv<pads = [0, 1, 0, 0, 0, 2], dilations = [1, 1, 2]>(c, w) })"),
      ElementsAre("1 conv_fwd:n=2,c=4,h=1,w=10,k=6,r=1,s=4,pad_w=1,pad_end_w=2,groups=2",
                  "1 "
                  "conv_fwd:n=2,c=4,h=10,w=10,k=6,r=4,s=3,stride_w=2,pad_h=2,pad_w=1,pad_end_h=1,"
                  "pad_end_w=0",
                  "1 "
                  "conv_fwd:n=2,c=4,d=5,h=6,w=7,k=6,t=1,r=2,s=3,pad_h=1,pad_end_h=0,pad_end_w=2,"
                  "dilation_w=2"));
}

TEST_F(Onnx, PoolingsAreTimedWhereOursMeanTheSameAndListedOtherwise) {
  const Preset preset =
      read(parse_model(R"((float[1,4,10,10] x, float[1,4,3,5,5] v) => (float[] d) {
      a = MaxPool<kernel_shape = [3, 3], strides = [2, 2], auto_pad = "SAME_UPPER">(x)
      b = GlobalAveragePool(v)
      c = MaxPool<kernel_shape = [2, 2], auto_pad = "SAME_UPPER">(x)
      d = AveragePool<kernel_shape = [2, 2, 2]>(v) })"));
  EXPECT_THAT(counted_shapes(cases_in(preset)),
              ElementsAre("1 max_pool:n=1,c=4,h=10,w=10,r=3,s=3,stride_h=2,stride_w=2,ceil_mode=1",
                          "1 avg_pool:n=1,c=4,h=15,w=5,r=15,s=5"));
  EXPECT_THAT(preset.left_out, ElementsAre("AveragePool 'd' (pooling along three axes)",
                                           "MaxPool 'c' (pooling with unequal pads)"));
}

TEST_F(Onnx, ShapesSurviveTheOpsThatTheLibraryLosesOrGetsWrong) {
  const auto expect = [&](const std::string& nodes, int opset, const std::string& size) {
    EXPECT_EQ(shape_after(nodes, opset), "1 conv_fwd:n=1,c=4," + size + ",k=1,r=1,s=1") << nodes;
  };
  expect("g = Gelu(x) t = Mish(g)", 20, "h=9,w=9");
  expect("t = AveragePool<kernel_shape = [3, 3], dilations = [2, 3]>(x)", 19, "h=5,w=3");
  expect(
      "t = MaxPool<kernel_shape = [2, 2], strides = [2, 2], pads = [1, 1, 1, 1], ceil_mode = 1>(x)",
      17, "h=5,w=5");
  expect("a = Constant<value = int64[1] {-1}>() t = ReduceMean(x, a)", 18, "h=9,w=1");
  expect(
      "p = Constant<value = int64[2] {1, 2}>() a = Constant<value = int64[1] {2}>() v = "
      "Constant<value = float {0.0}>() t = Pad(x, p, v, a)",
      18, "h=12,w=9");
  expect("s = Constant<value = float[1] {1.5}>() t = Resize<axes = [3]>(x, s)", 18, "h=9,w=13");
  expect("a, t = Split<axis = 2, num_outputs = 2>(x)", 18, "h=4,w=9");
  expect("t = Cast<to = 1, saturate = 1>(x)", 19, "h=9,w=9");
}

constexpr const char* attention =
    R"((float[batch,tokens,32] x, float[32,32] w, float[10,32] fc) => (float[] y) {
    q = MatMul(x, w)
    k = MatMul(x, w)
    s = Shape(q)
    zero = Constant<value = int64[1] {0}>()
    two = Constant<value = int64[1] {2}>()
    heads = Constant<value = int64[2] {4, -1}>()
    lead = Slice(s, zero, two)
    target = Concat<axis = 0>(lead, heads)
    r = Reshape(q, target)
    a = Transpose<perm = [0, 2, 1, 3]>(r)
    b = Transpose<perm = [0, 2, 3, 1]>(r)
    scores = MatMul(a, b)
    m = ReduceMax<axes = [1], keepdims = 0>(k)
    y = Gemm<transB = 1>(m, fc) })";

TEST_F(Onnx, ComputedShapesAreFollowedAndTheBatchScalesTheRightSize) {
  const Preset preset = read(parse_model(attention), {{"tokens", 7}});
  EXPECT_THAT(counted_shapes(cases_in(preset)),
              ElementsAre("2 matmul:m=7,n=32,k=32", "1 matmul:batch=4,m=7,n=7,k=8",
                          "1 matmul:m=1,n=10,k=32"));
  EXPECT_THAT(counted_shapes(cases_in(preset, {.batches = {3}})),
              ElementsAre("2 matmul:m=21,n=32,k=32", "1 matmul:batch=12,m=7,n=7,k=8",
                          "1 matmul:m=3,n=10,k=32"));
  EXPECT_THAT(dynamic_dimensions(folder / "m.onnx"), ElementsAre("tokens"));
  EXPECT_THAT(refusal([&] { read(parse_model(attention)); }),
              HasSubstr("with --dim NAME=SIZE, to tokens"));
}

TEST_F(Onnx, ALayerInDoubtIsListedUnlessTheFileStoresItsShape) {
  onnx::ModelProto model = parse_model(
      "(float[N,4,9,9] x, float[4,4,1,1] w) => (float[] y) { a = Conv(x, w) t = Novelty(a) y = "
      "Conv(t, w) }");
  EXPECT_THAT(read(model).left_out,
              ElementsAre(testing::AllOf(HasSubstr("after Novelty 't'"), HasSubstr("Conv 'y'")),
                          "Novelty"));
  *model.mutable_graph()->add_value_info() =
      parse_model("(float[N,4,3,3] t) => (float[] y) { y = Relu(t) }").graph().input(0);
  EXPECT_EQ(counted_shapes(cases_in(read(model), {.batches = {8}})).back(),
            "1 conv_fwd:n=8,c=4,h=3,w=3,k=4,r=1,s=1");
}

TEST_F(Onnx, ABatchThatTheModelCannotTakeIsNotGuessedAt) {
  const Preset preset = read(parse_model(R"((float[N,16] x, float[16,2] w) => (float[] y) {
      s = Constant<value = int64[2] {1, -1}>()
      t = Reshape(x, s)
      y = MatMul(t, w) })"));
  EXPECT_EQ(cases_in(preset, {.batches = {1}}).size(), 1);
  EXPECT_THAT(refusal([&] { cases_in(preset, {.batches = {2}}); }),
              HasSubstr("known only at batch 1"));
}

TEST_F(Onnx, WeightsMayBeInsideOrInAFileThatIsMissing) {
  onnx::ModelProto model = parse_model("(float[1,4,9,9] x) => (float[] y) { y = Conv(x, w) }");
  onnx::TensorProto& weights = *model.mutable_graph()->add_initializer();
  weights.set_name("w");
  weights.set_data_type(onnx::TensorProto::FLOAT);
  for (const int size : {2, 4, 3, 3}) {
    weights.add_dims(size);
  }
  weights.set_raw_data(std::string(288, '\0'));
  const std::vector<std::string> inside = counted_shapes(cases_in(read(model)));
  weights.clear_raw_data();
  weights.set_data_location(onnx::TensorProto::EXTERNAL);
  EXPECT_EQ(counted_shapes(cases_in(read(model))), inside);
  EXPECT_THAT(inside, ElementsAre("1 conv_fwd:n=1,c=4,h=9,w=9,k=2,r=3,s=3"));
}

TEST_F(Onnx, NodesNeedNotBeInOrderButMustNotFormACycle) {
  EXPECT_EQ(
      shapes("(float[1,4,9,9] x, float[4,4,1,1] w) => (float[] y) { y = Conv(t, w) t = Relu(x) }")
          .size(),
      2);
  EXPECT_THAT(
      refusal([&] { shapes("(float[4,4,1,1] w) => (float[] y) { y = Conv(t, w) t = Relu(y) }"); }),
      HasSubstr("m.onnx: its graph has a cycle"));
}

TEST_F(Onnx, WhatIsCutShortOrImpossibleIsRefusedByName) {
  const std::string whole = slurp(data_path("models/resnet18.onnx"));
  for (std::size_t length = 0; length < whole.size(); length += 997) {
    EXPECT_THAT(
        refusal([&] { read_shape_file(folder.write("cut.onnx", whole.substr(0, length))); }),
        HasSubstr("cut.onnx: it is cut short"));
  }
  for (const auto& [graph, cause] :
       {std::pair{"(float[1,4,4611686018427387904,9] x, float[4,4,1,1] w) => (float[] y) { y = "
                  "Conv(x, w) }",
                  "a size must be from"},
        {"(float[1,4,2000000000,2000000000] x, float[4,4,1,1] w) => (float[] y) { y = Conv(x, w) }",
         "2^50"},
        {"(float[1,4,9,9] x, float[4,4,1,1] w) => (float[] y) { y = Conv<strides = [0, 1]>(x, w) }",
         "Conv 'y': strides must be"},
        {"(float[1,4,9,9] x, float[4,3,1,1] w) => (float[] y) { y = Conv(x, w) }", "do not fit"}}) {
    EXPECT_THAT(refusal([&, text = graph] { shapes(text); }), HasSubstr(cause));
  }
}

TEST_F(Onnx, NormsAndActivationsAreReadAsOneNodeOrSpeltOut) {
  const std::string head =
      "(float[N,5,8] x, float[N,5,8] up, float[8] w) => (float[] y) { c = Constant<value = float "
      "{2.0}>() ";
  for (const auto& [nodes, op] : std::map<std::string, std::string>{
           {"y = LayerNormalization(x, w, w)", "layer_norm"},
           {"m = ReduceMean<axes = [-1]>(x) d = Sub(x, m) p = Pow(d, c) v = ReduceMean<axes = "
            "[-1]>(p) "
            "e = Add(v, c) s = Sqrt(e) q = Div(d, s) g = Mul(q, w) y = Add(g, w)",
            "layer_norm"},
           {"p = Pow(x, c) v = ReduceMean<axes = [-1]>(p) e = Add(v, c) s = Sqrt(e) r = Div(c, s) "
            "q = Mul(x, r) y = Mul(w, q)",
            "rms_norm"},
           {"d = Div(x, c) e = Erf(d) a = Add(e, c) m = Mul(x, a) y = Mul(m, c)", "gelu"},
           {"s = Sigmoid(x) y = Mul(s, x)", "silu"},
           {"s = Sigmoid(x) g = Mul(x, s) y = Mul(g, up)", "swiglu"},
           {"y = Softmax(x)", "softmax"},
           {"y = Add(x, up)", "add"}}) {
    EXPECT_THAT(shapes(head + nodes + '}', 17, {.batches = {3}}),
                ElementsAre("1 " + op + ":rows=15,cols=8"));
    EXPECT_THAT(read(parse_model(head + nodes + '}')).left_out, testing::IsEmpty()) << nodes;
  }
  EXPECT_THAT(shapes(head + "h = Mul(x, c) p = Pow(x, c) q = Mul(p, c) a = Add(x, q) b = Mul(a, c) "
                            "t = Tanh(b) u = Add(t, c) y = Mul(h, u) }"),
              ElementsAre("1 gelu:rows=5,cols=8,tanh=1"));
  EXPECT_THAT(
      read(
          parse_model(
              head +
              "a = Add(x, w) s = Softmax<axis = 1>(a) g = Sigmoid(s) m = Mul(g, up) y = Relu(m) }"))
          .left_out,
      ElementsAre("Softmax (not along the last axis)"));
}

TEST_F(Onnx, AttentionIsReadAsOneNodeOrAsTheUsualPattern) {
  EXPECT_THAT(
      shapes(
          R"((float[N,4,7,8] q, float[N,4,8,9] k, float[N,4,9,8] v, float[N,1,1,9] mask) => (float[] y) {
      c = Constant<value = float {2.0}>()
      s = MatMul(q, k) t = Div(s, c) m = Add(mask, t) p = Softmax(m) y = MatMul(p, v) })",
          17, {.batches = {2}}),
      ElementsAre("1 attention:batch=2,heads=4,kv_heads=4,q_len=7,kv_len=9,head_dim=8,causal=0"));
  EXPECT_THAT(counted_shapes(cases_in(read_shape_file(folder / "m.onnx"),
                                      {.choices = {.ops = {"matmul"}}, .batches = {2}})),
              ElementsAre("1 matmul:batch=8,m=7,n=9,k=8", "1 matmul:batch=8,m=7,n=8,k=9"));
  EXPECT_THAT(shapes(R"((float[1,7,32] q, float[1,7,16] k) => (float[] y) {
      a = Attention<q_num_heads = 4, kv_num_heads = 2, is_causal = 1>(q, k, k) y = Relu(a) })",
                     23),
              ElementsAre("1 attention:heads=4,kv_heads=2,q_len=7,kv_len=7,head_dim=8,causal=1",
                          "1 relu:rows=7,cols=32"));
}

TEST_F(Onnx, FreeOpsAreNotListedAndACostlyOneMakesTheSumIncomplete) {
  const Preset whole = read(parse_model(attention), {{"tokens", 7}});
  EXPECT_THAT(whole.left_out, ElementsAre("ReduceMax", "Transpose ×2"));
  EXPECT_FALSE(whole.layers[0].origin.network->lacks_costly_work);
  const Preset part =
      read(parse_model("(float[1,4,9,9] x, float[4,4,1,1] w) => (float[] y) { t = Conv(x, w) y = "
                       "ConvTranspose(t, w) }"));
  EXPECT_TRUE(part.layers[0].origin.network->lacks_costly_work);
}

TEST_F(Onnx, AnAddThatBroadcastsOverTheBatchIsReadSoAndLargeWeightsAreCold) {
  onnx::ModelProto model = parse_model(
      "(float[N,5,4096] x, float[1,5,4096] p) => (float[] y) { t = Add(x, p) y = MatMul(t, w) }");
  onnx::TensorProto& weights = *model.mutable_graph()->add_initializer();
  weights.set_name("w");
  weights.set_data_type(onnx::TensorProto::FLOAT);
  weights.add_dims(4096);
  weights.add_dims(4096);
  EXPECT_EQ(counted_shapes(cases_in(read(model), {.batches = {2}})).at(0),
            "1 broadcast_add:n=2,c=20480,size=1");
  EXPECT_EQ(cases_in(read(model), {.batches = {2}}).back().variant.cache, "");
  weights.set_dims(1, 4097);
  EXPECT_EQ(cases_in(read(model)).back().variant.cache, "cold");
}

}  // namespace
}  // namespace opscope::test
