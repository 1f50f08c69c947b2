#include "engine/backends/cpu/onednn_conv.h"

#include <fmt/format.h>

#include <array>
#include <utility>

#include "engine/backends/cpu/onednn_api.h"
#include "engine/backends/cpu/onednn_choice.h"
#include "engine/backends/cpu/onednn_program.h"
#include "engine/base/errors.h"
#include "engine/base/units.h"
#include "engine/problem/conv.h"

namespace opscope {
namespace {

using onednn::Desc;
using Slot = onednn::Program::Slot;
using onednn::data_type;
using onednn::is_reference;
using Tag = dnnl::memory::format_tag;

Desc row_major(const dnnl::memory::dims& dims, Dtype dtype) {
  constexpr std::array by_rank{Tag::a, Tag::ab, Tag::abc, Tag::abcd, Tag::abcde, Tag::abcdef};
  return {dims, data_type(dtype), by_rank.at(dims.size() - 1)};
}

/// Without VNNI, oneDNN's s8 kernels would saturate their 16-bit sums, so they store each weight
/// as rne(w / 2) and double the result.
void halve_weights(Tensors& inputs) {
  Tensor& weights = inputs[1];
  // An even weight can be 128, so the model needs a wider type.
  TensorSpec spec = weights.spec();
  spec.dtype = Dtype::s16;
  Tensor rounded(spec);
  std::ranges::transform(weights.as<std::int8_t>(), rounded.as<std::int16_t>().begin(),
                         [](int w) { return 2 * ((w + (w >> 1 & 1)) >> 1); });
  weights = std::move(rounded);
}

class ConvPlanner {
 public:
  ConvPlanner(const Problem& problem, DeviceOptions options, bool fuse)
      : problem_(problem),
        conv_(as_convolution(problem)),
        options_(std::move(options)),
        fused_(conv_.bias_relu && fuse),
        tensors_(problem.inputs()),
        program_(std::make_unique<onednn::Program>(engine_, problem.output())) {
    tensors_.insert(tensors_.begin() + result, problem.output());
    // oneDNN's addition goes wrong on one channel that is padded to a block.
    if (conv_.bias_relu && !fuse && conv_.shape.k == 1 && problem.layout == Layout::native) {
      problem_.layout = Layout::nhwc;
    }
  }

  std::unique_ptr<Kernel> build() {
    const dnnl::primitive_desc primitive = choose();
    std::map<int, Slot> arguments;
    std::array<Slot, 3> outer{};
    for (const std::size_t i : {first, second, result}) {
      const Desc own = primitive.query_md(dnnl::query::exec_arg_md, argument(i));
      const Desc asked = requested(i, problem_.layout);
      outer[i] = arguments[argument(i)] = program_->add_memory(own);
      if (is_bound(i, problem_.layout) && asked != own) {
        outer[i] = program_->add_memory(asked);
      }
    }
    for (const std::size_t i : {first, second}) {
      program_->bind_input(canonical(i), outer[i]);
      convert(outer[i], arguments[argument(i)]);
    }
    if (fused_) {
      arguments[DNNL_ARG_BIAS] = program_->add_memory(canonical(bias));
      program_->bind_input(canonical(bias), arguments[DNNL_ARG_BIAS]);
    }
    program_->add_step(primitive, arguments);
    convert(arguments[argument(result)], outer[result]);
    if (conv_.bias_relu && !fused_) {
      add_bias_and_relu(outer[result]);
    }
    program_->bind_output(canonical(result), outer[result]);
    if (problem_.dtype == Dtype::s8) {
      program_->notes().numerics.sums_through_f32 = true;
      program_->notes().known_loss = {
          "without VNNI, oneDNN halves the s8 weights and loses their lowest bit", halve_weights};
    }
    return std::move(program_);
  }

  /// Among those for the layout asked for, or, if only a reference kernel has that, for any.
  std::optional<dnnl::primitive_desc> search(const onednn::Accept& accept) const {
    const bool has_fast = find(problem_.layout, std::not_fn(is_reference)).has_value();
    return find(has_fast ? problem_.layout : Layout::native,
                [&](const auto& own) { return !races(own) && accept(own); });
  }

  /// With activations in `layout`.
  std::optional<dnnl::primitive_desc> find(Layout layout, const onednn::Accept& accept) const {
    const auto named = [&](std::string_view letter) {
      const auto found = std::ranges::find_if(
          tensors_, [&](const TensorSpec& tensor) { return tensor.name.ends_with(letter); });
      return requested(found - tensors_.begin(), layout);
    };
    return onednn::convolution(engine_,
                               {conv_.shape, conv_.pass, named("x"), named("w"), named("y"),
                                fused_ ? std::optional(canonical(bias)) : std::nullopt},
                               accept);
  }

 private:
  // Positions in `tensors_`.
  static constexpr std::size_t first = 0;
  static constexpr std::size_t second = 1;
  static constexpr std::size_t result = 2;
  static constexpr std::size_t bias = 3;

  int argument(std::size_t i) const {
    static const std::map<std::string, int> by_name{
        {"x", DNNL_ARG_SRC},       {"w", DNNL_ARG_WEIGHTS},       {"y", DNNL_ARG_DST},
        {"dx", DNNL_ARG_DIFF_SRC}, {"dw", DNNL_ARG_DIFF_WEIGHTS}, {"dy", DNNL_ARG_DIFF_DST}};
    return by_name.at(tensors_[i].name);
  }

  dnnl::memory::dims dims(std::size_t i) const {
    dnnl::memory::dims sizes = tensors_[i].dims;
    if (tensors_[i].role == TensorRole::filter && conv_.shape.groups > 1) {
      sizes[0] /= conv_.shape.groups;
      sizes.insert(sizes.begin(), conv_.shape.groups);
    }
    return sizes;
  }

  Desc canonical(std::size_t i) const { return row_major(dims(i), tensors_[i].dtype); }

  bool is_bound(std::size_t i, Layout layout) const {
    return tensors_[i].role == TensorRole::activation && layout != Layout::native;
  }

  Desc requested(std::size_t i, Layout layout) const {
    if (!is_bound(i, layout)) {
      return {dims(i), data_type(tensors_[i].dtype), Tag::any};
    }
    if (layout == Layout::nchw) {
      return canonical(i);
    }
    return {dims(i), data_type(tensors_[i].dtype), conv_.shape.is_3d ? Tag::ndhwc : Tag::nhwc};
  }

  bool fits(const dnnl::primitive_desc& primitive) const {
    return onednn::fits(primitive, options_.workspace_limit);
  }

  /// Below AVX-512, oneDNN's strided 1×1 s8 kernel gathers channels 16 at a time. With any other
  /// count, each thread overruns its scratch into the next one's, and the result is sometimes
  /// wrong.
  bool races(const dnnl::primitive_desc& primitive) const {
    return std::string_view(primitive.impl_info_str()).starts_with("jit_uni_int8_1x1") &&
           conv_.shape.out_size() != conv_.shape.in_size() && conv_.shape.c % 16 != 0;
  }

  /// A fast kernel in the layout asked for; else one between conversions; else the reference.
  dnnl::primitive_desc choose() {
    if (!options_.algorithm.empty()) {
      return onednn::choose(
          problem_, options_, [&](const onednn::Accept& accept) { return search(accept); },
          program_->notes());
    }
    const auto fast = [&](const auto& p) { return !is_reference(p) && fits(p) && !races(p); };
    if (const auto primitive = find(problem_.layout, fast)) {
      return *primitive;
    }
    if (const auto primitive = find(Layout::native, fast)) {
      program_->notes().warnings.push_back(fmt::format(
          "includes layout conversions: in {} oneDNN has only its slow reference kernel",
          name_of(problem_.layout)));
      return *primitive;
    }
    const bool limited = find(Layout::native, std::not_fn(is_reference)).has_value();
    const std::string limit =
        limited ? " within the workspace limit of " + format_bytes(options_.workspace_limit) : "";
    return reference(find(problem_.layout, [&](const auto& p) { return fits(p); }),
                     fmt::format("{} {}{}", name_of(problem_.dtype), problem_.op->name(), limit));
  }

  dnnl::primitive_desc reference(const std::optional<dnnl::primitive_desc>& primitive,
                                 const std::string& what) {
    return onednn::settle_for_reference(primitive, problem_, what, program_->notes());
  }

  void convert(Slot from, Slot to) {
    if (from != to) {
      program_->add_reorder(from, to);
    }
  }

  void add_bias_and_relu(Slot y) {
    const Desc data = program_->desc(y);
    const auto any = [](const dnnl::primitive_desc&) { return true; };
    dnnl::memory::dims sizes(tensors_[result].dims.size(), 1);
    sizes[1] = conv_.shape.k;
    const Desc plain = row_major(sizes, tensors_[bias].dtype);
    const auto blocked = [&](Tag in_2d, Tag in_3d) {
      return Desc(sizes, data_type(tensors_[bias].dtype), conv_.shape.is_3d ? in_3d : in_2d);
    };
    // Where K does not fill the last channel block, the fast kernel wants the bias blocked too.
    std::optional<dnnl::primitive_desc> add;
    for (const Desc& addend :
         {plain, blocked(Tag::nChw8c, Tag::nCdhw8c), blocked(Tag::nChw16c, Tag::nCdhw16c)}) {
      add = add ? add : onednn::add_in_place(engine_, data, addend, std::not_fn(is_reference));
    }
    if (!add) {
      add = reference(onednn::add_in_place(engine_, data, plain, any), "separate bias addition");
    }
    auto relu = onednn::relu_in_place(engine_, data, std::not_fn(is_reference));
    if (!relu) {
      relu = reference(onednn::relu_in_place(engine_, data, any), "separate ReLU");
    }
    const Slot addend = program_->add_memory(add->src_desc(1));
    program_->bind_input(plain, addend);
    program_->add_step(*add, {{DNNL_ARG_SRC_0, y}, {DNNL_ARG_SRC_1, addend}, {DNNL_ARG_DST, y}});
    program_->add_step(*relu, {{DNNL_ARG_SRC, y}, {DNNL_ARG_DST, y}});
  }

  dnnl::engine engine_ = onednn::cpu_engine();
  Problem problem_;
  Convolution conv_;
  DeviceOptions options_;
  bool fused_;
  std::vector<TensorSpec> tensors_;
  std::unique_ptr<onednn::Program> program_;
};

}  // namespace

std::unique_ptr<Kernel> plan_onednn_conv(const Problem& problem, const DeviceOptions& options) {
  return ConvPlanner(problem, options, true).build();
}

std::unique_ptr<Kernel> plan_onednn_conv_unfused(const Problem& problem,
                                                 const DeviceOptions& options) {
  return ConvPlanner(problem, options, false).build();
}

onednn::Search search_onednn_conv(const Problem& problem) {
  return
      [=](const onednn::Accept& accept) { return ConvPlanner(problem, {}, true).search(accept); };
}

onednn::Search search_onednn_conv_unfused(const Problem& problem) {
  return
      [=](const onednn::Accept& accept) { return ConvPlanner(problem, {}, false).search(accept); };
}

std::vector<Dtype> onednn_conv_dtypes() {
  Problem problem{
      &conv_fwd(),
      conv_fwd().make_shape(parse_key_fields("n=1,c=32,h=14,w=14,k=32,r=3,s=3"), Dtype::f32)};
  std::vector<Dtype> dtypes;
  for (const Dtype dtype : {Dtype::f32, Dtype::f16, Dtype::bf16, Dtype::s8}) {
    problem.dtype = dtype;
    if (ConvPlanner(problem, {}, true).find(Layout::native, std::not_fn(is_reference))) {
      dtypes.push_back(dtype);
    }
  }
  return dtypes;
}

}  // namespace opscope
