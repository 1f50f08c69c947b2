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

/// The library stays loaded, since threads of its own may outlive any call.
class NativeCode final : public KernelCode {
 public:
  NativeCode(const std::string& library, std::string shown_path)
      : library_(dlopen(library.c_str(), RTLD_NOW | RTLD_LOCAL)), path_(std::move(shown_path)) {
    if (!library_) {
      const std::string cause = dlerror();
      const std::size_t prefix = cause.starts_with(library + ": ") ? library.size() + 2 : 0;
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
    in_context(path_, [&] {
      layouts_ = parse_plug_in_layouts(list("layouts"));
      std::ranges::transform(list("dtypes"), std::back_inserter(dtypes_), parse_dtype);
    });
  }

  Offer offer() const override {
    const bool for_cuda = find<void*>("for_cuda") != nullptr;
    Offer offer{.for_cpu = !for_cuda, .for_cuda = for_cuda};
    for (const Operator* op : all_operators()) {
      if (const NativeSteps steps = steps_of(*op); steps.launch != nullptr) {
        for (const auto& [step, prefix] : {std::pair{steps.launch, ""},
                                           {steps.prepare, "prepare_"},
                                           {steps.release, "release_"}}) {
          if (step != nullptr) {
            offer.steps.push_back(prefix + op->name);
          }
        }
        offer.coverage[op->name] =
            dtypes_.empty() ? std::vector{usual_plug_in_dtype(*op)} : dtypes_;
      }
    }
    return offer;
  }

  std::vector<Layout> layouts() const override { return layouts_; }

  std::unique_ptr<Binding> bind(const PlugInCall& call) override {
    return std::make_unique<NativeBinding>(steps_of(*call.problem.op), call);
  }

 private:
  template <class Pointer>
  Pointer find(std::string_view name, std::string_view op = "") const {
    return reinterpret_cast<Pointer>(
        dlsym(library_, fmt::format("opscope_{}{}", name, op).c_str()));
  }

  std::vector<std::string> list(std::string_view name) const {
    const auto* const text = find<const char*>(name);
    return split(text ? text : "", ',');
  }

  NativeSteps steps_of(const Operator& op) const {
    const auto* const line = find<const std::int32_t*>("line_", op.name);
    const bool has_lines = line != nullptr && language_of(path_) != Language::library;
    return {find<NativeStep>("prepare_", op.name), find<NativeStep>("launch_", op.name),
            find<NativeStep>("release_", op.name),
            has_lines ? fmt::format("{}:{}", path_, *line) : path_};
  }

  void* library_;
  std::string path_;
  std::vector<Layout> layouts_;
  std::vector<Dtype> dtypes_;
};

}  // namespace

std::unique_ptr<KernelCode> load_native_code(const std::string& library,
                                             const std::string& shown_path) {
  return std::make_unique<NativeCode>(library, shown_path);
}

}  // namespace opscope
