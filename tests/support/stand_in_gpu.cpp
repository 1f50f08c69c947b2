#include "tests/support/stand_in_gpu.h"

#include <dlfcn.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

#include "engine/backends/cuda/cublas.h"
#include "engine/base/json.h"
#include "engine/base/units.h"
#include "kernels/reference/conv.h"
#include "kernels/reference/pool.h"
#include "tests/emulation/emulated_gpu.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

using cudnn::GraphTensor;
using Values = std::vector<double>;

std::int64_t size_of(const GraphTensor& tensor) {
  return tensor.bytes() / opscope::size_of(tensor.dtype);
}

/// Calls `visit(i, element)` for each element, with its index in the canonical order.
template <class Visit>
void for_each_element(const GraphTensor& tensor, void* memory, const Visit& visit) {
  const std::vector<std::int64_t> strides = tensor.strides();
  const std::int64_t size = size_of(tensor);
  visit_dtype(tensor.dtype, [&]<class T>(std::type_identity<T>) {
    for (std::int64_t i = 0; i < size; ++i) {
      std::int64_t offset = 0;
      std::int64_t rest = i;
      for (std::size_t axis = strides.size(); axis-- > 0; rest /= tensor.dims[axis]) {
        offset += rest % tensor.dims[axis] * strides[axis];
      }
      visit(i, static_cast<T*>(memory)[offset]);
    }
  });
}

Values compute(const cudnn::Node& node, const std::map<std::int64_t, Values>& values) {
  const Values& first = values.at(node.inputs.front().id);
  const Values& second = values.at(node.inputs.back().id);
  Values result(size_of(node.output));
  const std::int64_t channels = node.output.dims[1];
  const std::int64_t positions = std::ssize(result) / node.output.dims[0] / channels;
  for (std::int64_t i = 0; i < std::ssize(result); ++i) {
    if (node.conv) {
      reference::for_each_conv_term(*node.conv, node.pass, i,
                                    [&](auto a, auto b) { result[i] += first[a] * second[b]; });
      result[i] *= node.scale;
    } else if (node.pool) {
      result[i] = node.pool->kind == PoolKind::max
                      ? reference::pool_cells(*node.pool, first.data(), i).largest
                      : reference::exact_mean(*node.pool, first.data(), i);
    } else if (node.mode == CUDNN_POINTWISE_ADD) {
      // cuDNN repeats an operand over the batch, except in a 3-D tensor.
      const std::int64_t row = i / positions;
      result[i] = first[i] + second.at(node.output.dims.size() == 3 ? row : row % channels);
    } else {
      result[i] = node.mode == CUDNN_POINTWISE_RELU_FWD ? std::max(first[i], 0.0) : first[i];
    }
  }
  return result;
}

/// By the column-major definition.
template <class In, class Out>
void multiply_as(const GemmCall& call, double scale, const In* a, const In* b, Out* c) {
  const auto& [batch, m, n, k, turns_a, turns_b, dtype, out_dtype, alignment] = call;
  for (std::int64_t at = 0; at < batch * m * n; ++at) {
    const std::int64_t pair = at / (m * n);
    const std::int64_t i = at % m;
    const std::int64_t j = at / m % n;
    double sum = 0;
    for (std::int64_t l = 0; l < k; ++l) {
      sum += static_cast<double>(a[pair * m * k + (turns_a ? l + i * k : i + l * m)]) *
             static_cast<double>(b[pair * k * n + (turns_b ? j + l * n : l + j * k)]);
    }
    c[at] = static_cast<Out>(scale * sum);
  }
}

class StandInGpu final : public EmulatedGpu, public LibraryGpu {
 public:
  cudnn::Target target() const override { return target_; }

  std::vector<cuda::Candidate> plan_gemm(const GemmCall& call,
                                         std::int64_t /*workspace_limit*/) override {
    const GemmDescriptors accepted(call);
    const auto launch = [call](const cuda::Operands& on) {
      double scale = 1;
      for (const void* factor : std::span(on.inputs).subspan(2)) {
        scale *= *static_cast<const float*>(factor);
      }
      visit_dtype(call.dtype, [&]<class T>(std::type_identity<T>) {
        using Float = std::conditional_t<std::is_same_v<T, Float8>, BFloat16, T>;
        using Out = std::conditional_t<std::is_integral_v<T>, std::int32_t, Float>;
        multiply_as(call, scale, static_cast<const T*>(on.inputs[1]),
                    static_cast<const T*>(on.inputs[0]), static_cast<Out*>(on.output));
      });
    };
    return {{"stand-in", 0, launch}};
  }

  /// Building these engines needs a driver. So our own kernel runs under the first offer's name.
  std::vector<cuda::Candidate> plan_with_frontend(const Problem& problem,
                                                  const DeviceOptions& /*options*/) override {
    const cuda::Candidates ours = recipe_for_our_kernels(queue(), problem, {}).candidates;
    cuda::Candidate own = ours.tuned.empty() ? ours.plain.value() : ours.tuned.front();
    own.name = cudnn::frontend_offers(problem, target_).front();
    return {own};
  }

  void execute(const cudnn::Launch& launch) override {
    const cudnn::Plan& plan = launch.plan;
    const auto pointer = [&](const GraphTensor& tensor) {
      return launch.pointers.at(std::ranges::find(launch.ids, tensor.id) - launch.ids.begin());
    };
    if (plan.workspace_bytes > 0) {
      static_cast<char*>(launch.workspace)[plan.workspace_bytes - 1] = 0;
    }
    std::map<std::int64_t, Values> values;
    for (const GraphTensor& tensor : cudnn::real_tensors(plan.graph)) {
      Values& loaded = values[tensor.id] = Values(size_of(tensor));
      for_each_element(tensor, pointer(tensor),
                       [&](auto i, auto element) { loaded[i] = static_cast<double>(element); });
    }
    for (const cudnn::Node& node : plan.graph) {
      values[node.output.id] = compute(node, values);
    }
    const GraphTensor& output = plan.graph.back().output;
    for_each_element(output, pointer(output), [&]<class T>(auto i, T& element) {
      double value = values[output.id][i];
      if constexpr (std::is_integral_v<T>) {
        // Ties go away from zero here, so that the checks meet a rule that is not their own.
        value = std::clamp<double>(std::round(value), std::numeric_limits<T>::min(),
                                   std::numeric_limits<T>::max());
      }
      element = static_cast<T>(value);
    });
  }

 private:
  cudnn::Target target_ = target_for(cards.back());
};

}  // namespace

cudnn::Target target_for([[maybe_unused]] const Card& card) {
  // cuDNN loads and unloads NVRTC for each graph, which takes most of the time unless it stays.
  const std::string nvrtc = "libnvrtc.so." + std::to_string(cudnnGetCudartVersion() / 1000);
  dlopen(nvrtc.c_str(), RTLD_LAZY | RTLD_LOCAL);
  cudnn::Target target{.capability = card.capability / 10};
#if CUDNN_VERSION >= 90800
  nlohmann::json properties = nlohmann::json::parse(slurp(data_path("h100-deviceprop.json")));
  properties.update({{"deviceName", card.name},
                     {"deviceVer", card.capability},
                     {"multiProcessorCount", card.multiprocessors},
                     {"maxSharedMemoryPerBlockOptin", card.shared_bytes_per_block},
                     {"reservedSharedMemoryPerBlock", card.capability < 800 ? 0 : 1024},
                     {"maxCtasPerSM", card.blocks_per_multiprocessor},
                     {"maxThreadsPerSM", card.threads_per_multiprocessor},
                     {"l2CacheSize", card.l2_mebibytes * mebibyte}});
  const std::string json = properties.dump();
  target.properties = cudnn::Descriptor(CUDNN_BACKEND_DEVICEPROP_DESCRIPTOR)
                          .set_array(CUDNN_ATTR_DEVICEPROP_JSON_REPRESENTATION, CUDNN_TYPE_CHAR,
                                     std::ssize(json), json.data())
                          .finalize("device's properties");
#endif
  return target;
}

std::unique_ptr<LibraryGpu> make_stand_in_gpu() {
  return std::make_unique<StandInGpu>();
}

}  // namespace opscope::test
