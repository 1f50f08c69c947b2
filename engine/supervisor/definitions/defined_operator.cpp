#include "engine/supervisor/definitions/defined_operator.h"

#include <fmt/format.h>

#include <cmath>
#include <mutex>

#include "engine/base/names.h"
#include "engine/check/check.h"
#include "engine/protocol/shared_tensors.h"

namespace opscope {
namespace {

constexpr std::int64_t fewest_telling_elements = 32;

/// One problem, as the definition's worker has found it.
struct Description {
  std::vector<TensorSpec> inputs;
  std::vector<TensorSpec> outputs;
  double flops = 0;
  std::optional<double> touched_bytes;
  bool makes_inputs = false;
  std::string recipe;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Description, inputs, outputs, flops, touched_bytes, makes_inputs,
                                   recipe)

/// The reference's answers for one set of inputs.
struct Truth {
  std::string key;  ///< The problem, and a hash of each input.
  Tensors outputs;  ///< Each holds an Expected for every element.
  /// For each output: the most for the root mean square of its errors, in units of their tolerance.
  /// An integer that differs at all is off by one such unit.
  std::vector<double> mean_limits;

  const Expected* of(std::size_t output) const {
    return static_cast<const Expected*>(outputs.at(output).data());
  }
};

/// What the operators of one worker share. Only the last answers are kept, as they may be large.
struct LastTruth {
  std::mutex mutex;
  std::shared_ptr<const Truth> truth;
};

OperatorTraits traits_of(const DefinitionInfo& info) {
  constexpr std::size_t digits_in_a_key = 8;
  OperatorTraits traits{.name = info.name, .title = "Your own", .dtypes = info.dtypes};
  for (const auto& [name, size] : info.sizes) {
    traits.example += fmt::format("{}{}={}", traits.example.empty() ? "" : ",", name, size);
    if (name == "batch" || (name == "batch_size" && traits.batch_field.empty())) {
      traits.batch_field = name;
    }
  }
  traits.definition = info.hash.substr(0, digits_in_a_key);
  return traits;
}

class DefinedOperator final : public Operator {
 public:
  DefinedOperator(const DefinitionInfo& info, DefinitionLink link, std::shared_ptr<LastTruth> last)
      : Operator(traits_of(info)),
        sizes_(info.sizes),
        link_(std::move(link)),
        last_(std::move(last)) {}

  Shape make_shape(Fields fields, Dtype dtype) const override {
    FieldReader reader(std::move(fields));
    Shape shape;
    for (const auto& [field, usual] : sizes_) {
      shape.fields.push_back({field, reader.number(field, -max_dimension).value_or(usual)});
    }
    reader.finish();
    description_of(shape, dtype);
    return shape;
  }
  Fields golden_fields(const GoldenSizes& /*sizes*/) const override {
    throw InputError(name + " has no golden cases");
  }
  std::string describe(const Shape& shape) const override {
    const auto sizes = names_of(shape.fields, &ShapeField::text);
    return std::string(trim(name + ' ' + join(sizes, "x")));
  }

  std::vector<TensorSpec> inputs(const Problem& problem) const override {
    return of(problem).inputs;
  }
  std::vector<TensorSpec> outputs(const Problem& problem) const override {
    return of(problem).outputs;
  }
  double flops(const Problem& problem) const override { return of(problem).flops; }
  std::string recipe(const Problem& problem) const override { return of(problem).recipe; }
  std::int64_t unread_bytes(const Problem& problem) const override {
    const auto all = static_cast<double>(problem.bytes());
    return std::llround(all - std::min(of(problem).touched_bytes.value_or(all), all));
  }

  Tensors make_inputs(const Problem& problem, const DataSource& source) const override {
    Tensors tensors = Operator::make_inputs(problem, source);
    // A few sums over many like terms would hardly change if some of those were missing.
    const bool is_uneven =
        !source.is_timed && std::ranges::any_of(of(problem).outputs, [](const TensorSpec& spec) {
          return spec.size() < fewest_telling_elements && !is_integer(spec.dtype);
        });
    if (of(problem).makes_inputs || is_uneven) {
      for (Tensor& tensor : tensors) {
        tensor = tensor.shared_id() ? std::move(tensor) : tensor.clone_to(Tensor::Pages::shared);
      }
      SharedTensors shared;
      Message request = request_about("make_inputs", problem, tensors, shared);
      request["seed"] = source.seed >> 1U;
      request["uneven"] = is_uneven;
      link_(request, source.stop);
    }
    return tensors;
  }

  void work_out(const Problem& problem, const Tensors& inputs,
                const std::stop_token& stop) const override {
    truth_for(problem, inputs, stop);
  }
  void forget_answers() const override {
    const std::scoped_lock lock(last_->mutex);
    last_->truth.reset();
  }

  std::vector<Expected> expected(const Problem& problem, const Tensors& inputs,
                                 const Numerics& /*numerics*/,
                                 std::span<const std::int64_t> indices,
                                 std::size_t output) const override {
    const std::shared_ptr<const Truth> truth = truth_for(problem, inputs, {});
    return mapped<Expected>(indices, [all = truth->of(output)](std::int64_t i) { return all[i]; });
  }

  Projection project(const Problem& problem, const Tensors& inputs, const Numerics& /*numerics*/,
                     const Tensor& output) const override {
    const TensorSpec& spec = output.spec();
    const std::vector<TensorSpec>& specs = of(problem).outputs;
    const std::size_t number =
        std::ranges::find(specs, spec.name, &TensorSpec::name) - specs.begin();
    const std::shared_ptr<const Truth> truth = truth_for(problem, inputs, {});
    const Expected* const want = truth->of(number);
    const std::int64_t size = spec.size();
    double squares = 0;
    for (std::int64_t i = 0; i < size; ++i) {
      const double got = output.at(i);
      if (!agrees(got, want[i])) {
        return {true, describe_miss(spec, i, got, want[i]), "full"};
      }
      const double miss = got == want[i].value ? 0 : (got - want[i].value) / want[i].tolerance;
      squares += is_integer(spec.dtype) && miss != 0 ? 1 : miss * miss;
    }
    const double excess =
        std::sqrt(squares / static_cast<double>(size)) / truth->mean_limits.at(number);
    return {true,
            excess <= 1 ? ""
                        : fmt::format("the errors of {} are on average {:.1f} times what rounding "
                                      "explains, which suggests a missing term, or a lower "
                                      "precision than {}",
                                      spec.name, excess, name_of(problem.types.input)),
            "full"};
  }

 private:
  Message request_about(const char* call, const Shape& shape, Dtype dtype) const {
    Message request{{"call", call}, {"op", name}, {"dtype", dtype}, {"fields", Message::object()}};
    for (const ShapeField& field : shape.fields) {
      request["fields"][field.name] = field.value;
    }
    return request;
  }

  Message request_about(const char* call, const Problem& problem, const Tensors& inputs,
                        SharedTensors& shared) const {
    Message request = request_about(call, problem.shape, problem.types.input);
    request["inputs"] =
        mapped<TensorHandle>(inputs, [&](const Tensor& one) { return shared.share(one); });
    return request;
  }

  const Description& of(const Problem& problem) const {
    return description_of(problem.shape, problem.types.input);
  }

  /// What is known is given at once, even while the worker is busy.
  const Description& description_of(const Shape& shape, Dtype dtype) const {
    const std::pair key(shape.key(), dtype);
    std::unique_lock lock(mutex_);
    if (const auto known = descriptions_.find(key); known != descriptions_.end()) {
      return known->second;
    }
    lock.unlock();
    if (!contains(dtypes, dtype)) {
      throw InputError(fmt::format("{} is not defined for {}", name, name_of(dtype)));
    }
    Description found = link_(request_about("describe", shape, dtype), {});
    lock.lock();
    return descriptions_.try_emplace(key, std::move(found)).first->second;
  }

  std::shared_ptr<const Truth> truth_for(const Problem& problem, const Tensors& inputs,
                                         const std::stop_token& stop) const {
    Truth truth{problem.key()};
    for (const Tensor& input : inputs) {
      const std::string_view bytes(static_cast<const char*>(input.data()), input.spec().bytes());
      truth.key += fmt::format(" {}", std::hash<std::string_view>()(bytes));
    }
    const std::scoped_lock lock(last_->mutex);
    if (last_->truth && last_->truth->key == truth.key) {
      return last_->truth;
    }
    last_->truth.reset();
    SharedTensors shared;
    Message request = request_about("expect", problem, inputs, shared);
    request["outputs"] = of(problem).outputs;
    for (const TensorSpec& spec : of(problem).outputs) {
      const TensorSpec bytes{.dtype = Dtype::u8, .dims = {spec.size(), sizeof(Expected)}};
      request["answers"].push_back(
          truth.outputs.emplace_back(bytes, Tensor::Pages::shared).shared_id());
    }
    link_(request, stop).get_to(truth.mean_limits);
    return last_->truth = std::make_shared<const Truth>(std::move(truth));
  }

  std::vector<std::pair<std::string, std::int64_t>> sizes_;
  DefinitionLink link_;
  std::shared_ptr<LastTruth> last_;
  mutable std::mutex mutex_;
  mutable std::map<std::pair<std::string, Dtype>, Description> descriptions_;
};

}  // namespace

Operators make_defined_operators(std::span<const DefinitionInfo> definitions,
                                 const DefinitionLink& link) {
  const auto last = std::make_shared<LastTruth>();
  return mapped<Operators::value_type>(definitions, [&](const DefinitionInfo& info) {
    return std::make_shared<const DefinedOperator>(info, link, last);
  });
}

}  // namespace opscope
