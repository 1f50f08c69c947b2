#include <fmt/format.h>

#include <array>
#include <utility>

#include "engine/backends/onednn/onednn_planners.h"
#include "engine/backends/onednn/onednn_program.h"
#include "engine/base/units.h"
#include "engine/ops/convolution/conv.h"

namespace opscope::onednn {
namespace {

using Slot = Program::Slot;

Desc row_major(const Library& library, const Dims& dims, Dtype dtype) {
  return {library, dims, dtype, std::string_view("abcdef").substr(0, dims.size())};
}

class ConvPlanner {
 public:
  ConvPlanner(Library library, const Problem& problem, DeviceOptions options, bool fuse)
      : library_(std::move(library)),
        problem_(problem),
        conv_(as_convolution(problem)),
        options_(std::move(options)),
        fused_(conv_.bias_relu && fuse),
        tensors_(problem.inputs()),
        program_(std::make_unique<Program>(library_, problem.first_output())) {
    tensors_.insert(tensors_.begin() + result, problem.first_output());
    // oneDNN's addition goes wrong on one channel that is padded to a block.
    if (conv_.bias_relu && !fuse && conv_.shape.k == 1 && problem.layout == Layout::native) {
      problem_.layout = Layout::nhwc;
    }
  }

  std::unique_ptr<Kernel> build() { return build_around(choose_primitive()); }

  /// oneDNN's NCHW kernel applies a ReLU one element at a time, which can take many times as long
  /// as the convolution. Frameworks convert to its own layout and back. Null where that is no
  /// other way than `build`'s.
  std::unique_ptr<Kernel> build_between_conversions() {
    const auto direct = find_fast(Layout::nchw);
    // The brgemm kernels work in nhwc, to which converting costs far more than to blocks of
    // channels.
    const auto blocked = find(
        Layout::native, [&](const auto& p) { return is_fast(p) && p.name().starts_with("jit"); });
    const auto native = blocked ? blocked : find_fast(Layout::native);
    if (!direct || !native || direct->name() == native->name()) {
      return nullptr;
    }
    program_->notes().warnings.push_back(
        {"includes layout conversions", "with them it is faster than oneDNN's own nchw kernel"});
    return build_around(*native);
  }

  std::unique_ptr<Kernel> build_around(const PrimitiveDesc& primitive) {
    std::map<int, Slot> arguments;
    std::array<Slot, 3> outer{};
    for (const std::size_t i : {first, second, result}) {
      const Desc own = primitive.argument(argument(i));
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
      arguments[abi::arg_bias] = program_->add_memory(canonical(bias));
      program_->bind_input(canonical(bias), arguments[abi::arg_bias]);
    }
    program_->add_step(primitive, arguments);
    convert(arguments[argument(result)], outer[result]);
    if (conv_.bias_relu && !fused_) {
      add_bias_and_relu(outer[result]);
    }
    program_->bind_output(canonical(result), outer[result]);
    if (problem_.types.input == Dtype::s8) {
      program_->notes().numerics.sums_through_f32 = true;
      program_->notes().known_loss = {
          "without VNNI, oneDNN halves the s8 weights and loses their lowest bit",
          InputChange::round_weights_to_even};
    }
    return std::move(program_);
  }

  /// Among those for the layout asked for, or, if only a reference kernel has that, for any.
  std::optional<PrimitiveDesc> search(const Accept& accept) const {
    const bool has_fast = find(problem_.layout, std::not_fn(is_reference)).has_value();
    return find(has_fast ? problem_.layout : Layout::native,
                [&](const auto& own) { return !races(own) && accept(own); });
  }

  /// With activations in `layout`.
  std::optional<PrimitiveDesc> find(Layout layout, const Accept& accept) const {
    const auto named = [&](std::string_view letter) {
      const auto found = std::ranges::find_if(
          tensors_, [&](const TensorSpec& tensor) { return tensor.name.ends_with(letter); });
      return requested(found - tensors_.begin(), layout);
    };
    return convolution(
        library_,
        {conv_.shape, conv_.pass, named("x"), named("w"), named("y"),
         fused_ ? std::optional(canonical(bias)) : std::nullopt},
        [&](const auto& own) { return !mistakes_layout(own, layout) && accept(own); });
  }

 private:
  // Positions in `tensors_`.
  static constexpr std::size_t first = 0;
  static constexpr std::size_t second = 1;
  static constexpr std::size_t result = 2;
  static constexpr std::size_t bias = 3;

  int argument(std::size_t i) const {
    static const std::map<std::string, int> by_name{
        {"x", abi::arg_src},       {"w", abi::arg_weights},       {"y", abi::arg_dst},
        {"dx", abi::arg_diff_src}, {"dw", abi::arg_diff_weights}, {"dy", abi::arg_diff_dst}};
    return by_name.at(tensors_[i].name);
  }

  Dims dims(std::size_t i) const {
    Dims sizes = tensors_[i].dims;
    if (tensors_[i].role == TensorRole::filter && conv_.shape.groups > 1) {
      sizes[0] /= conv_.shape.groups;
      sizes.insert(sizes.begin(), conv_.shape.groups);
    }
    return sizes;
  }

  Desc canonical(std::size_t i) const { return row_major(library_, dims(i), tensors_[i].dtype); }

  bool is_bound(std::size_t i, Layout layout) const {
    return tensors_[i].role == TensorRole::activation && layout != Layout::native;
  }

  Desc requested(std::size_t i, Layout layout) const {
    if (!is_bound(i, layout)) {
      return {library_, dims(i), tensors_[i].dtype, "any"};
    }
    if (layout == Layout::nchw) {
      return canonical(i);
    }
    return {library_, dims(i), tensors_[i].dtype, conv_.shape.is_3d ? "acdeb" : "acdb"};
  }

  /// Below AVX-512, oneDNN's strided 1×1 s8 kernel gathers channels 16 at a time. With any other
  /// count, each thread overruns its scratch into the next one's, and the result is sometimes
  /// wrong.
  bool races(const PrimitiveDesc& primitive) const {
    return primitive.name().starts_with("jit_uni_int8_1x1") &&
           conv_.shape.out_size() != conv_.shape.in_size() && conv_.shape.c % 16 != 0;
  }

  /// oneDNN 3's s8 gemm kernel is for channels-last only. Where one tensor is the same in both
  /// layouts, it also accepts NCHW, and then gets the other tensor wrong.
  bool mistakes_layout(const PrimitiveDesc& primitive, Layout layout) const {
    const ConvShape& shape = conv_.shape;
    const bool layout_matters =
        (shape.c > 1 && shape.in_size() > 1) || (shape.k > 1 && shape.out_size() > 1);
    return problem_.types.input == Dtype::s8 && layout == Layout::nchw && layout_matters &&
           primitive.name().find("gemm") != std::string::npos;
  }

  bool is_fast(const PrimitiveDesc& primitive) const {
    return !is_reference(primitive) && fits(primitive, options_.workspace_limit) &&
           !races(primitive);
  }

  std::optional<PrimitiveDesc> find_fast(Layout layout) const {
    return find(layout, [&](const auto& p) { return is_fast(p); });
  }

  /// A fast kernel in the layout asked for; else one between conversions; else the reference.
  PrimitiveDesc choose_primitive() {
    if (!options_.algorithm.empty()) {
      return choose(
          problem_, options_, [&](const Accept& accept) { return search(accept); },
          program_->notes());
    }
    if (const auto primitive = find_fast(problem_.layout)) {
      return *primitive;
    }
    if (const auto primitive = find_fast(Layout::native)) {
      program_->notes().warnings.push_back(
          {"includes layout conversions",
           fmt::format("in {} oneDNN has only its slow reference kernel",
                       name_of(problem_.layout))});
      return *primitive;
    }
    const bool limited = find(Layout::native, std::not_fn(is_reference)).has_value();
    const std::string limit =
        limited ? " within the workspace limit of " + format_bytes(options_.workspace_limit) : "";
    return reference(
        find(problem_.layout, [&](const auto& p) { return fits(p, options_.workspace_limit); }),
        fmt::format("{} {}{}", name_of(problem_.types.input), problem_.op->name, limit));
  }

  PrimitiveDesc reference(const std::optional<PrimitiveDesc>& primitive, const std::string& what) {
    return settle_for_reference(primitive, problem_, what, program_->notes());
  }

  void convert(Slot from, Slot to) {
    if (from != to) {
      program_->add_reorder(from, to);
    }
  }

  void add_bias_and_relu(Slot y) {
    const Desc data = program_->desc(y);
    const auto any = [](const PrimitiveDesc&) { return true; };
    Dims sizes(tensors_[result].dims.size(), 1);
    sizes[1] = conv_.shape.k;
    const Desc plain = row_major(library_, sizes, tensors_[bias].dtype);
    const auto blocked = [&](std::string_view in_2d, std::string_view in_3d) {
      return Desc(library_, sizes, tensors_[bias].dtype, conv_.shape.is_3d ? in_3d : in_2d);
    };
    // Where K does not fill the last channel block, the fast kernel wants the bias blocked too.
    std::optional<PrimitiveDesc> add;
    for (const Desc& addend :
         {plain, blocked("aBcd8b", "aBcde8b"), blocked("aBcd16b", "aBcde16b")}) {
      add = add ? add : binary(library_, abi::binary_add, data, addend, std::not_fn(is_reference));
    }
    if (!add) {
      add =
          reference(binary(library_, abi::binary_add, data, plain, any), "separate bias addition");
    }
    auto relu = row_function(library_, {RowFunction::relu}, data, std::not_fn(is_reference));
    if (!relu) {
      relu = reference(row_function(library_, {RowFunction::relu}, data, any), "separate ReLU");
    }
    const Slot addend = program_->add_memory(add->argument(abi::arg_src_1));
    program_->bind_input(plain, addend);
    program_->add_step(*add, {{abi::arg_src, y}, {abi::arg_src_1, addend}, {abi::arg_dst, y}});
    program_->add_step(*relu, {{abi::arg_src, y}, {abi::arg_dst, y}});
  }

  Library library_;
  Problem problem_;
  Convolution conv_;
  DeviceOptions options_;
  bool fused_;
  std::vector<TensorSpec> tensors_;
  std::unique_ptr<Program> program_;
};

/// A kernel whose candidates are other kernels for the same problem, the favourite first.
class Alternatives final : public Kernel {
 public:
  explicit Alternatives(std::vector<std::unique_ptr<Kernel>> kernels)
      : kernels_(std::move(kernels)), chosen_(kernels_.at(0).get()) {}

  Footprint footprint() const override {
    Footprint total;
    for (const auto& kernel : kernels_) {
      total = total + kernel->footprint();
    }
    return total;
  }

  void load(const Tensors& inputs) override {
    for (const auto& kernel : kernels_) {
      kernel->load(inputs);
    }
  }

  std::size_t candidates() const override { return kernels_.size(); }
  void select(std::size_t candidate) override { chosen_ = kernels_.at(candidate).get(); }
  Algorithm algorithm() const override { return chosen_->algorithm(); }
  void poison_output(std::size_t number, std::uint8_t byte) override {
    chosen_->poison_output(number, byte);
  }
  void restore() override { chosen_->restore(); }
  double time_launches(std::int64_t count) override { return chosen_->time_launches(count); }
  Tensor read_output(std::size_t number) override { return chosen_->read_output(number); }

 private:
  std::vector<std::unique_ptr<Kernel>> kernels_;
  Kernel* chosen_;
};

std::unique_ptr<Kernel> plan_each_way(const Library& library, const Problem& problem,
                                      const DeviceOptions& options, bool fuse) {
  std::vector<std::unique_ptr<Kernel>> ways;
  ways.push_back(ConvPlanner(library, problem, options, fuse).build());
  if (problem.op->is_fused && problem.layout == Layout::nchw && options.algorithm.empty()) {
    if (auto converting =
            ConvPlanner(library, problem, options, fuse).build_between_conversions()) {
      ways.push_back(std::move(converting));
    }
  }
  return ways.size() > 1 ? std::make_unique<Alternatives>(std::move(ways))
                         : std::move(ways.front());
}

}  // namespace

Planner conv_planner(Fusion fusion) {
  const bool fuse = fusion == Fusion::fused;
  return {[fuse](const Library& library, const Problem& problem, const DeviceOptions& options) {
            return plan_each_way(library, problem, options, fuse);
          },
          [fuse](const Library& library, const Problem& problem) -> Search {
            return [=](const Accept& accept) {
              return ConvPlanner(library, problem, {}, fuse).search(accept);
            };
          }};
}

std::vector<Dtype> conv_dtypes(const Library& library) {
  Problem problem{
      &conv_fwd(),
      conv_fwd().make_shape(parse_key_fields("n=1,c=32,h=14,w=14,k=32,r=3,s=3"), Dtype::f32)};
  std::vector<Dtype> dtypes;
  for (const Dtype dtype : {Dtype::f32, Dtype::f16, Dtype::bf16, Dtype::s8}) {
    problem.types.input = dtype;
    if (ConvPlanner(library, problem, {}, true).find(Layout::native, std::not_fn(is_reference))) {
      dtypes.push_back(dtype);
    }
  }
  return dtypes;
}

}  // namespace opscope::onednn
