#include "engine/backends/cuda/cudnn/cudnn_frontend_plans.h"

#include <cudnn_frontend.h>

#include <cmath>

#include "engine/base/errors.h"
#include "engine/base/names.h"
#include "engine/model/operator.h"
#include "engine/ops/transformer/attention.h"
#include "engine/ops/transformer/row_functions.h"

// The frontend looks cuDNN's functions up here as it needs them, so the module binds none of them.
void* cudnn_frontend::cudnn_dlhandle = RTLD_DEFAULT;  // NOLINT(*-non-const-global-variables)

namespace opscope::cudnn {
namespace {

namespace frontend = cudnn_frontend;
using FrontendGraph = frontend::graph::Graph;
using FrontendTensor = std::shared_ptr<frontend::graph::Tensor_attributes>;
using FrontendTensors = std::vector<FrontendTensor>;

/// Each may take seconds to compile.
constexpr std::size_t most_frontend_plans = 4;

/// The ids of the outputs and of the inputs count on from these.
constexpr std::int64_t first_output_id = 1;
constexpr std::int64_t first_input_id = 4;

void require_good(frontend::error_t status) {
  if (status.is_bad()) {
    const std::string message = status.get_message();  // It may go on with a log of each engine.
    throw Unsupported("cuDNN does not take it: " +
                      message.substr(0, std::min(message.find(" for \n"), message.find('\n'))));
  }
}

/// In the canonical order, with four axes. A norm's are the row, the column and two of size 1.
void lay_out(const TensorSpec& spec, std::int64_t id, frontend::graph::Tensor_attributes& tensor) {
  std::vector<std::int64_t> dims = spec.dims;
  if (dims.size() >= 3) {
    dims.resize(4, 1);
    tensor.set_stride({dims[1] * dims[2] * dims[3], dims[2] * dims[3], dims[3], 1});
  } else {
    const std::int64_t columns = dims.back();
    dims = {spec.size() / columns, columns, 1, 1};
    tensor.set_stride({columns, 1, columns, columns});
  }
  tensor.set_name(spec.name).set_uid(id).set_dim(dims);
  if (spec.dtype == Dtype::f32) {
    tensor.set_data_type(frontend::DataType_t::FLOAT);
  }
}

/// The keys that a query sees, in the frontend's terms.
struct Band {
  explicit Band(const AttentionShape& shape)
      : alignment(shape.q_len == shape.kv_len ? frontend::DiagonalAlignment_t::TOP_LEFT
                                              : frontend::DiagonalAlignment_t::BOTTOM_RIGHT) {
    if (shape.window > 0 && shape.window < shape.kv_len) {
      left = shape.window;
    }
    // A single query sees every key, and older cuDNNs refuse to mask it.
    if (left || (shape.causal && shape.q_len > 1)) {
      right = 0;
    }
  }

  frontend::DiagonalAlignment_t alignment;
  std::optional<std::int64_t> left;
  std::optional<std::int64_t> right;
};

namespace modifiers = frontend::graph::attn::score_modifiers;

/// What the two passes of an attention have alike. With a cap, the frontend wants the mask among
/// the steps that change the scores.
template <class Settings>
Settings attention_settings(const AttentionShape& shape, FrontendGraph& graph) {
  Settings settings;
  settings.set_attn_scale(1 / std::sqrt(static_cast<float>(shape.head_dim)));
  const Band band(shape);
  if (shape.softcap > 0) {
    using Graph = const std::shared_ptr<FrontendGraph>&;
    const auto steps = std::make_shared<modifiers::Softcap>();
    const FrontendTensor cap = graph.tensor(shape.softcap);
    settings.set_score_mod([=](Graph own, const FrontendTensor& scores) {
      return modifiers::sliding_window_mask(own, steps->forward(own, scores, cap), band.alignment,
                                            band.left, band.right, shape.q_len, shape.kv_len,
                                            nullptr, nullptr);
    });
    if constexpr (std::is_same_v<Settings, frontend::graph::SDPA_backward_attributes>) {
      settings.set_score_mod_bprop([=](Graph own, const FrontendTensor& scores) {
        return steps->backward(own, scores, cap);
      });
    }
    return settings;
  }
  if (band.right) {
    settings.set_diagonal_band_right_bound(0).set_diagonal_alignment(band.alignment);
  }
  if (band.left) {
    settings.set_diagonal_band_left_bound(static_cast<int>(*band.left));
  }
  return settings;
}

FrontendTensor add_attention(const AttentionShape& shape, const FrontendTensors& inputs,
                             FrontendGraph& graph) {
  auto settings = attention_settings<frontend::graph::SDPA_attributes>(shape, graph);
  if (shape.has_sinks) {
    settings.set_sink_token(inputs[3]);
  }
  return graph.sdpa(inputs[0], inputs[1], inputs[2], settings.set_generate_stats(false))[0];
}

FrontendTensors add_attention_gradient(const AttentionShape& shape, const FrontendTensors& inputs,
                                       FrontendGraph& graph) {
  const auto outputs = graph.sdpa_backward(
      inputs[0], inputs[1], inputs[2], inputs[3], inputs[4], inputs[5],
      attention_settings<frontend::graph::SDPA_backward_attributes>(shape, graph));
  return {outputs.begin(), outputs.end()};
}

FrontendTensors add_norm_gradient(const RowShape& shape, const FrontendTensors& inputs,
                                  FrontendGraph& graph) {
  if (shape.function == RowFunction::layer_norm) {
    frontend::graph::Layernorm_backward_attributes settings;
    const auto outputs =
        graph.layernorm_backward(inputs[0], inputs[1], inputs[2],
                                 settings.set_saved_mean_and_inv_variance(inputs[4], inputs[3]));
    return {outputs.begin(), outputs.end()};
  }
  const auto outputs =
      graph.rmsnorm_backward(inputs[0], inputs[1], inputs[2], inputs[3],
                             frontend::graph::Rmsnorm_backward_attributes().has_dbias(false));
  return {outputs[0], outputs[1]};
}

FrontendTensor add_norm(const RowShape& shape, const FrontendTensors& inputs,
                        FrontendGraph& graph) {
  auto settings_of = [epsilon = graph.tensor(shape.eps)](auto settings) mutable {
    return settings.set_forward_phase(frontend::NormFwdPhase_t::INFERENCE).set_epsilon(epsilon);
  };
  return shape.function == RowFunction::layer_norm
             ? graph.layernorm(inputs[0], inputs[1], inputs[2],
                               settings_of(frontend::graph::Layernorm_attributes()))[0]
             : graph.rmsnorm(inputs[0], inputs[1],
                             settings_of(frontend::graph::Rmsnorm_attributes()))[0];
}

FrontendTensors add_op(const Problem& problem, const FrontendTensors& inputs,
                       FrontendGraph& graph) {
  const bool is_forward = problem.op->pass == 0;
  if (problem.op->family == attention().family) {
    const AttentionShape shape = as_attention(problem.shape);
    return is_forward ? FrontendTensors{add_attention(shape, inputs, graph)}
                      : add_attention_gradient(shape, inputs, graph);
  }
  const RowShape shape = as_row_function(problem);
  return is_forward ? FrontendTensors{add_norm(shape, inputs, graph)}
                    : add_norm_gradient(shape, inputs, graph);
}

void describe_device(const Target& target, FrontendGraph& graph) {
  graph.set_sm_version(target.capability);
#if CUDNN_VERSION >= 90800
  if (target.properties) {
    constexpr std::int64_t longest_description = 1 << 16;
    const auto properties = std::make_shared<frontend::DeviceProperties>();
    require_good(properties->deserialize(target.properties->read<std::uint8_t>(
        CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR, longest_description)));
    graph.set_device_properties(properties);
  }
#endif
}

/// With the heuristics' offers, none of them built yet.
std::shared_ptr<FrontendGraph> ranked_graph(const Problem& problem, const Target& target) {
  using frontend::DataType_t;
  const DataType_t narrow =
      problem.types.input == Dtype::f16 ? DataType_t::HALF : DataType_t::BFLOAT16;
  auto graph = std::make_shared<FrontendGraph>();
  graph->set_io_data_type(problem.types.input == Dtype::f32 ? DataType_t::FLOAT : narrow)
      .set_intermediate_data_type(DataType_t::FLOAT)
      .set_compute_data_type(DataType_t::FLOAT);
  describe_device(target, *graph);
  FrontendTensors inputs;
  for (const TensorSpec& spec : problem.inputs()) {
    frontend::graph::Tensor_attributes input;
    lay_out(spec, first_input_id + std::ssize(inputs), input);
    inputs.push_back(graph->tensor(input));
  }
  const FrontendTensors outputs = add_op(problem, inputs, *graph);
  for (std::int64_t i = 0; const TensorSpec& spec : problem.outputs()) {
    lay_out(spec, first_output_id + i, outputs.at(i)->set_output(true));
    ++i;
  }
  require_good(graph->validate());
  require_good(graph->build_operation_graph(target.handle));
  require_good(
      graph->create_execution_plans({frontend::HeurMode_t::A, frontend::HeurMode_t::FALLBACK}));
  return graph;
}

std::vector<std::string> names_of_offers(const FrontendGraph& graph) {
  std::vector<std::string> names(graph.get_execution_plan_count());
  for (std::size_t i = 0; i < names.size(); ++i) {
    require_good(graph.get_plan_name_at_index(static_cast<std::int64_t>(i), names[i]));
  }
  if (names.empty()) {
    throw Unsupported("cuDNN has no engine for it on this GPU");
  }
  return names;
}

auto launch_of(const std::shared_ptr<FrontendGraph>& graph, std::int64_t plan,
               cudnnHandle_t handle) {
  return [=](const cuda::Operands& buffers) {
    std::unordered_map<std::int64_t, void*> tensors{{first_output_id, buffers.output}};
    for (std::int64_t id = first_output_id; void* const output : buffers.more_outputs) {
      tensors[++id] = output;
    }
    for (std::int64_t id = first_input_id; void* const input : buffers.inputs) {
      tensors[id++] = input;
    }
    frontend::error_t status =
        graph->execute_plan_at_index(handle, tensors, buffers.workspace, plan);
    if (status.is_bad()) {
      throw Error("cuDNN could not launch a plan: " + status.get_message());
    }
  };
}

}  // namespace

Coverage frontend_coverage() {
  Coverage coverage = covering({"layer_norm", "rms_norm", "layer_norm_bwd", "rms_norm_bwd"},
                               {Dtype::f32, Dtype::f16, Dtype::bf16});
  coverage.merge(covering({"attention", "attention_bwd"}, {Dtype::f16, Dtype::bf16}));
  return coverage;
}

std::vector<std::string> frontend_offers(const Problem& problem, const Target& target) {
  std::vector<std::string> names;
  for (const std::string& name : names_of_offers(*ranked_graph(problem, target))) {
    add_once(names, name);
  }
  return names;
}

std::vector<cuda::Candidate> frontend_plans(const Problem& problem, const Target& target,
                                            const DeviceOptions& options) {
  const std::shared_ptr<FrontendGraph> graph = ranked_graph(problem, target);
  const std::vector<std::string> names = names_of_offers(*graph);
  std::vector<cuda::Candidate> plans;
  std::string reason = "cuDNN does not offer " + options.algorithm + " for it";
  for (std::int64_t i = 0; i < std::ssize(names) && plans.size() < most_frontend_plans; ++i) {
    const bool is_repeated = std::ranges::find(names, names[i]) < names.begin() + i;
    if (is_repeated || (!options.algorithm.empty() && names[i] != options.algorithm)) {
      continue;
    }
    try {
      require_good(graph->build_plan_at_index(i));
      const std::int64_t workspace = graph->get_workspace_size_plan_at_index(i);
      options.require_workspace(workspace);
      plans.push_back({names[i], workspace, launch_of(graph, i, target.handle)});
    } catch (const Unsupported& refusal) {
      reason = refusal.what();  // The heuristics also offer engines that then decline.
    }
  }
  if (plans.empty()) {
    throw Unsupported(reason);
  }
  return plans;
}

}  // namespace opscope::cudnn
