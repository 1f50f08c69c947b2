#include <dlpack/dlpack.h>
#include <fmt/format.h>

#include "engine/backends/plugins/kernel_code.h"
#include "engine/base/names.h"
#include "engine/base/stopwatch.h"
#include "engine/codec/json.h"
#include "engine/ops/table.h"

namespace opscope {
namespace {

using Json = nlohmann::json;

Json ask_python(const PythonBridge& bridge, const Json& request) {
  const char* const text = bridge.ask(json_text(request).c_str());
  const Json reply = Json::parse(text ? text : R"({"error": "its interpreter failed"})");
  if (reply.contains("unsupported")) {
    throw Unsupported(reply.at("unsupported").get<std::string>());
  }
  if (reply.contains("error")) {
    throw std::runtime_error(reply.at("error").get<std::string>());
  }
  return reply.at("result");
}

/// A tensor for Python. Its memory lives until Python calls the deleter, however long the kernel
/// holds on to an array.
struct LentTensor {
  DLManagedTensor managed{};
  PlugInTensor tensor;
};

Json lend(const PlugInTensor& tensor) {
  LentTensor* const lent = std::make_unique<LentTensor>(LentTensor{{}, tensor}).release();
  lent->managed = {
      lent->tensor.described(), lent, [](DLManagedTensor* managed) {
        std::default_delete<LentTensor>()(static_cast<LentTensor*>(managed->manager_ctx));
      }};
  const DLTensor& view = lent->managed.dl_tensor;
  const std::array<std::string_view, 3> types{name_of(tensor.spec().dtype), "s64", "bool"};
  return {{"name", tensor.spec().name},
          {"dtype", types.at(static_cast<std::size_t>(tensor.spec().shown_as))},
          {"is_weight", tensor.is_weight()},
          {"managed", reinterpret_cast<std::uintptr_t>(&lent->managed)},
          {"deleter", reinterpret_cast<std::uintptr_t>(lent->managed.deleter)},
          {"data", reinterpret_cast<std::uintptr_t>(view.data)},
          {"shape", std::vector(view.shape, view.shape + view.ndim)},
          {"strides", std::vector(view.strides, view.strides + view.ndim)}};
}

void add_fields(const Problem& problem, Json& request) {
  const Shape usual = example_problem(*problem.op, problem.types.input).full_shape();
  for (const ShapeField& field : problem.full_shape().fields) {
    request["fields"][field.name] = field.is_real ? Json(field.real()) : Json(field.value);
    const auto* const same = std::ranges::find(usual.fields, field.name, &ShapeField::name);
    if (field.in_key && same != usual.fields.end() && !same->in_key) {
      request["unusual"].push_back(field.name);
    }
  }
}

Json request_to_bind(const PlugInCall& call) {
  const Problem& problem = call.problem;
  Json request{{"call", "bind"},
               {"op", problem.op->name},
               {"dtype", problem.types.input},
               {"layout", name_of(call.layout)},
               {"threads", call.threads},
               {"gpu", call.arena.gpu()},
               {"stream", reinterpret_cast<std::uintptr_t>(call.arena.stream())},
               {"unusual", Json::array()},
               {"fields", Json::object()},
               {"tuned", Json::object()},
               {"recipe", Json::object()}};
  for (const auto& [name, values] : parameters_in(call.combination)) {
    request["tuned"][name] = values.front();
  }
  for (const PlugInTensor& output : call.outputs) {
    request["outputs"].push_back(lend(output));
  }
  if (problem.op->is_defined()) {
    request["recipe"] = Json::parse(problem.op->recipe(problem));
    for (const ShapeField& field : problem.shape.fields) {
      request["fields"][field.name] = field.value;
    }
  } else {
    add_fields(problem, request);
  }
  for (const PlugInTensor& input : call.inputs) {
    if (input.spec().role != TensorRole::scalar) {
      request["inputs"].push_back(lend(input));
      continue;
    }
    Tensor scalar(input.spec());
    input.arena().read(scalar.data(), input.memory().data, input.memory().bytes);
    request["fields"][input.spec().name] = is_integer(input.spec().dtype)
                                               ? Json(static_cast<std::int64_t>(scalar.at(0)))
                                               : Json(scalar.at(0));
  }
  return request;
}

class PythonBinding final : public Binding {
 public:
  PythonBinding(const PythonBridge& bridge, const PlugInCall& call, double call_us)
      : bridge_(bridge),
        bound_(ask_python(bridge, request_to_bind(call))),
        number_(bound_.at("number")),
        call_us_(call.arena.gpu() ? 0 : call_us),
        numerics_{.transformed = bound_.at("winograd") && can_use_winograd(call.problem),
                  .breaks_ties_freely = bound_.at("own_ties"),
                  .rounded_partial_sums = bound_.at("partial_sums")
                                              ? call.problem.op->sum_sizes(call.problem).length
                                              : 0} {}
  PythonBinding(const PythonBinding&) = delete;
  PythonBinding& operator=(const PythonBinding&) = delete;
  ~PythonBinding() override {
    bridge_.ask(fmt::format(R"({{"call": "release", "number": {}}})", number_).c_str());
  }

  void launch(std::span<std::byte*> made) override {
    void* const output = bridge_.launch(number_);
    if (!output) {
      ask_python(bridge_, {{"call", "raise_failure"}});
    }
    if (made.size() == 1) {
      made[0] = static_cast<std::byte*>(output);
    } else {
      std::copy_n(static_cast<std::byte**>(output), made.size(), made.begin());
    }
  }

  bool is_interpreted() const override { return true; }
  bool has_prepared() const override { return bound_.at("has_prepared"); }
  Numerics numerics() const override { return numerics_; }
  std::string hint() const override { return bound_.at("hint"); }

  std::vector<Warning> warnings(double launch_us) const override {
    constexpr double noticeable_share = 0.1;
    std::vector<Warning> all;
    for (const auto& [title, detail] : bound_.at("warnings").items()) {
      all.push_back({title, detail});
    }
    if (ask_python(bridge_, {{"call", "converts"}, {"number", number_}})) {
      all.push_back({"includes layout conversions", "it returns its output in another order"});
    }
    if (launch_us > 0 && call_us_ > noticeable_share * launch_us) {
      all.push_back({fmt::format("Python costs {:.1f} µs a call", call_us_),
                     "that is the time of a function that adds two numbers in arrays, and it is a "
                     "part of this time"});
    }
    return all;
  }

 private:
  PythonBridge bridge_;
  Json bound_;
  int number_;
  double call_us_;  ///< 0 on a GPU, whose held stream hides it.
  Numerics numerics_;
};

class PythonCode final : public KernelCode {
 public:
  PythonCode(const PythonBridge& bridge, const CodeToLoad& code) : bridge_(bridge) {
    const PlugIn& plug_in = code.plug_in;
    if (plug_in.runs_references()) {
      load({{"call", "load_references"},
            {"files", code.definitions},
            {"compiles", plug_in.name == compiled_plug_in}});
      return;
    }
    const Json loaded = load({{"call", "load"},
                              {"path", plug_in.path},
                              {"source", plug_in.source},
                              {"modules", plug_in.companions},
                              {"ops", names_of(all_operators(), &Operator::name)},
                              {"defined", code.defined},
                              {"tuned", code.tuned}});
    in_context(plug_in.path, [&] {
      const std::vector<std::string> devices = loaded.at("devices");
      for (const std::string& device : devices) {
        find_named(std::array{"cpu", "cuda"}, device, "device");
      }
      offer_ = {loaded.at("coverage").get<Coverage>(),
                contains(devices, "cpu"),
                contains(devices, "cuda"),
                loaded.at("runtime"),
                loaded.at("version"),
                loaded.at("steps")};
      loaded.at("tuned").get_to(offer_.tuned);
      layouts_ = parse_plug_in_layouts(loaded.at("layouts"));
    });
  }

  Offer offer() const override { return offer_; }
  std::vector<Layout> layouts() const override { return layouts_; }

  std::unique_ptr<Binding> bind(const PlugInCall& call) override {
    call_us_ = call_us_ > 0 ? call_us_ : least_call_us();
    return std::make_unique<PythonBinding>(bridge_, call, call_us_);
  }

 private:
  Json load(const Json& request) const {
    try {
      return ask_python(bridge_, request);
    } catch (const std::runtime_error& error) {
      throw InputError(error.what());
    }
  }

  /// Binding 0 is a function that does next to nothing.
  double least_call_us() const {
    constexpr int calls = 50;
    double least = INFINITY;
    for (int batch = 0; batch < 10; ++batch) {
      const Stopwatch watch;
      for (int i = 0; i < calls; ++i) {
        bridge_.launch(0);
      }
      least = std::min(least, watch.microseconds() / calls);
    }
    return least;
  }

  PythonBridge bridge_;
  Offer offer_;
  std::vector<Layout> layouts_{Layout::nchw};
  double call_us_ = 0;
};

}  // namespace

std::unique_ptr<KernelCode> load_python_code(const PythonBridge& bridge, const CodeToLoad& code) {
  return std::make_unique<PythonCode>(bridge, code);
}

}  // namespace opscope
