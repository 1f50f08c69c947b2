#include <dlfcn.h>
#include <dlpack/dlpack.h>
#include <fmt/format.h>

#include <bit>

#include "engine/backends/plugins/kernel_code.h"
#include "engine/base/names.h"
#include "engine/ops/table.h"

#define OPSCOPE_IS_CALLER
#include "include/opscope/kernel.h"

namespace opscope {
namespace {

static_assert(offsetof(opscope_tensor, device_id) == offsetof(DLTensor, device.device_id) &&
              offsetof(opscope_tensor, ndim) == offsetof(DLTensor, ndim) &&
              offsetof(opscope_tensor, dtype_lanes) == offsetof(DLTensor, dtype.lanes) &&
              offsetof(opscope_tensor, strides) == offsetof(DLTensor, strides));

using NativeStep = int (*)(opscope_call*);

struct NativeSteps {
  NativeStep prepare = nullptr;
  NativeStep launch = nullptr;
  NativeStep release = nullptr;
  std::string place;  ///< Of its OPSCOPE_KERNEL, for a failure that has no line of its own.
  bool shares_our_team = false;
};

class NativeBinding final : public Binding {
 public:
  NativeBinding(NativeSteps steps, const PlugInCall& call)
      : steps_(std::move(steps)),
        shape_(call.problem.full_shape()),
        can_use_winograd_(can_use_winograd(call.problem)) {
    for (const ShapeField& field : shape_.fields) {
      fields_.push_back({field.name.c_str(), field.value});
    }
    for (PlugInTensor& input : call.inputs) {
      inputs_.push_back(std::bit_cast<opscope_tensor>(input.described()));
      inputs_.back().data = input.is_weight() ? input.memory().data : nullptr;
    }
    for (PlugInTensor& output : call.outputs) {
      outputs_.push_back(std::bit_cast<opscope_tensor>(output.described()));
      outputs_.back().data = nullptr;
    }
    call_ = {.version = OPSCOPE_KERNEL_VERSION,
             .threads = call.threads,
             .dtype = dtype_.assign(name_of(call.problem.types.input)).c_str(),
             .layout = call.layout == Layout::nhwc ? "nhwc" : "nchw",
             .inputs = inputs_.data(),
             .fields = fields_.data(),
             .input_count = static_cast<std::int32_t>(inputs_.size()),
             .field_count = static_cast<std::int32_t>(fields_.size()),
             .output = outputs_[0],
             .stream = call.arena.stream(),
             .outputs = outputs_.data(),
             .output_count = static_cast<std::int32_t>(outputs_.size())};
    if (steps_.prepare) {
      take(steps_.prepare);
    }
    for (std::size_t i = 0; i < inputs_.size(); ++i) {
      inputs_[i].data = call.inputs[i].memory().data;
    }
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      outputs_[i].data = call.outputs[i].memory().data;
    }
    call_.output = outputs_[0];
  }
  NativeBinding(const NativeBinding&) = delete;
  NativeBinding& operator=(const NativeBinding&) = delete;
  ~NativeBinding() override {
    if (steps_.release) {
      steps_.release(&call_);
    }
  }

  void launch(std::span<std::byte*> /*made*/) override { take(steps_.launch); }
  bool has_prepared() const override { return steps_.prepare != nullptr; }
  bool shares_our_team() const override { return steps_.shares_our_team; }
  Numerics numerics() const override {
    return {.transformed = can_use_winograd_ && call_.winograd != 0};
  }

 private:
  void take(NativeStep step) {
    int status = OPSCOPE_OK;
    try {
      status = step(&call_);
    } catch (const std::exception& error) {
      throw std::runtime_error(fmt::format("{}: it threw: {}", steps_.place, error.what()));
    } catch (...) {
      throw std::runtime_error(steps_.place + ": it threw something that is no std::exception");
    }
    if (status == OPSCOPE_OK) {
      return;
    }
    if (!call_.message || !call_.file) {
      throw std::runtime_error(
          fmt::format("{}: it returned {} in place of OPSCOPE_OK", steps_.place, status));
    }
    if (status == 1) {
      throw Unsupported(call_.message);
    }
    throw std::runtime_error(fmt::format("{}:{}: {}", call_.file, call_.line, call_.message));
  }

  NativeSteps steps_;
  Shape shape_;
  bool can_use_winograd_;
  std::string dtype_;
  std::vector<opscope_field> fields_;
  std::vector<opscope_tensor> inputs_;
  std::vector<opscope_tensor> outputs_;
  opscope_call call_{};
};

/// It stays loaded, since threads of its own may outlive any call.
class Library {
 public:
  Library(const std::string& file, std::string shown_path)
      : handle_(dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)), path_(std::move(shown_path)) {
    if (!handle_) {
      const std::string cause = dlerror();
      const std::size_t prefix = cause.starts_with(file + ": ") ? file.size() + 2 : 0;
      throw InputError(fmt::format("{} cannot be loaded: {}", path_, cause.substr(prefix)));
    }
    const auto* const version = find<const std::int32_t*>("version_built");
    if (!version) {
      throw InputError(path_ + " was not built with #include <opscope/kernel.h>");
    }
    if (*version > OPSCOPE_KERNEL_VERSION) {
      throw InputError(
          fmt::format("{} was built with version {} of opscope/kernel.h, and this opscope has {}",
                      path_, *version, OPSCOPE_KERNEL_VERSION));
    }
  }

  template <class Pointer>
  Pointer find(std::string_view name, std::string_view op = "") const {
    return reinterpret_cast<Pointer>(dlsym(handle_, fmt::format("opscope_{}{}", name, op).c_str()));
  }

  std::vector<std::string> list(std::string_view name) const {
    const auto* const text = find<const char*>(name);
    return split(text ? text : "", ',');
  }

  NativeSteps steps_of(const std::string& op) const {
    const auto* const line = find<const std::int32_t*>("line_", op);
    const bool has_lines = line != nullptr && language_of(path_) != Language::library;
    return {find<NativeStep>("prepare_", op), find<NativeStep>("launch_", op),
            find<NativeStep>("release_", op),
            has_lines ? fmt::format("{}:{}", path_, *line) : path_,
            dlsym(handle_, "GOMP_parallel") == dlsym(RTLD_DEFAULT, "GOMP_parallel")};
  }

 private:
  void* handle_;
  std::string path_;
};

class NativeCode final : public KernelCode {
 public:
  explicit NativeCode(CodeToLoad code)
      : code_(std::move(code)), library_(code_.built, code_.plug_in.path) {
    in_context(code_.plug_in.path, [&] {
      layouts_ = parse_plug_in_layouts(library_.list("layouts"));
      dtypes_ = mapped<Dtype>(library_.list("dtypes"), parse_dtype);
    });
  }

  Offer offer() const override {
    const bool for_cuda = library_.find<void*>("for_cuda") != nullptr;
    Offer offer{.for_cpu = !for_cuda, .for_cuda = for_cuda};
    for (const std::string& op : code_.defined) {
      add_op(op, Dtype::f32, offer);
    }
    for (const Operator* op : all_operators()) {
      add_op(op->name, usual_plug_in_dtype(*op), offer);
    }
    return offer;
  }

  std::vector<Layout> layouts() const override { return layouts_; }

  std::unique_ptr<Binding> bind(const PlugInCall& call) override {
    const Library library = call.combination.empty()
                                ? library_
                                : Library(code_.libraries.at(call.combination), code_.plug_in.path);
    const NativeSteps steps = library.steps_of(call.problem.op->name);
    if (steps.launch == nullptr) {
      throw Unsupported("this combination has no kernel for " + call.problem.op->name);
    }
    return std::make_unique<NativeBinding>(steps, call);
  }

 private:
  void add_op(const std::string& op, Dtype usual, Offer& offer) const {
    const NativeSteps steps = library_.steps_of(op);
    if (steps.launch == nullptr) {
      return;
    }
    for (const auto& [step, prefix] :
         {std::pair{steps.launch, ""}, {steps.prepare, "prepare_"}, {steps.release, "release_"}}) {
      if (step != nullptr) {
        offer.steps.push_back(prefix + op);
      }
    }
    offer.coverage[op] = dtypes_.empty() ? std::vector{usual} : dtypes_;
    offer.tuned[op] = code_.tuned;
  }

  CodeToLoad code_;
  Library library_;
  std::vector<Layout> layouts_;
  std::vector<Dtype> dtypes_;
};

}  // namespace

std::unique_ptr<KernelCode> load_native_code(const CodeToLoad& code) {
  return std::make_unique<NativeCode>(code);
}

}  // namespace opscope
