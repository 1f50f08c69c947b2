#include "engine/backends/cuda/cudnn/cudnn_descriptor.h"

#include <fmt/format.h>

#include <algorithm>

#include "engine/base/errors.h"

namespace opscope::cudnn {
namespace {

std::vector<cudnnBackendDescriptor_t> handles(const std::vector<Descriptor>& descriptors) {
  std::vector<cudnnBackendDescriptor_t> raw(descriptors.size());
  std::ranges::transform(descriptors, raw.begin(), &Descriptor::get);
  return raw;
}

}  // namespace

void check(cudnnStatus_t status, std::string_view doing) {
  if (status == CUDNN_STATUS_SUCCESS) {
    return;
  }
  const std::string message =
      fmt::format("cuDNN could not {}: {}", doing, cudnnGetErrorString(status));
  if (status == CUDNN_STATUS_INTERNAL_ERROR_DEVICE_ALLOCATION_FAILED) {
    throw OutOfMemory(message);
  }
  throw Error(message);
}

struct Descriptor::State {
  cudnnBackendDescriptor_t handle = nullptr;
  std::vector<Descriptor> needed;

  State() = default;
  State(const State&) = delete;
  State& operator=(const State&) = delete;
  ~State() {
    if (handle) {
      cudnnBackendDestroyDescriptor(handle);
    }
  }
};

Descriptor::Descriptor(cudnnBackendDescriptorType_t type) : state_(std::make_shared<State>()) {
  check(cudnnBackendCreateDescriptor(type, &state_->handle), "create a descriptor");
}

cudnnBackendDescriptor_t Descriptor::get() const {
  return state_->handle;
}

Descriptor& Descriptor::set_array(cudnnBackendAttributeName_t name,
                                  cudnnBackendAttributeType_t type, std::int64_t count,
                                  const void* values) {
  check(cudnnBackendSetAttribute(get(), name, type, count, values),
        fmt::format("set attribute {}", static_cast<int>(name)));
  return *this;
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name,
                            const std::vector<std::int64_t>& values) {
  return set_array(name, CUDNN_TYPE_INT64, std::ssize(values), values.data());
}

Descriptor& Descriptor::set(cudnnBackendAttributeName_t name,
                            const std::vector<Descriptor>& others) {
  std::ranges::copy(others, std::back_inserter(state_->needed));
  return set_array(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, std::ssize(others),
                   static_cast<const void*>(handles(others).data()));
}

Descriptor& Descriptor::finalize(std::string_view what) {
  check(cudnnBackendFinalize(get()), fmt::format("accept the {}", what));
  return *this;
}

std::int64_t Descriptor::read_array(cudnnBackendAttributeName_t name,
                                    cudnnBackendAttributeType_t type, std::int64_t most,
                                    void* values) const {
  std::int64_t count = 0;
  check(cudnnBackendGetAttribute(get(), name, type, most, &count, values),
        fmt::format("read attribute {}", static_cast<int>(name)));
  return values ? std::min(count, most) : count;
}

std::int64_t Descriptor::announced(cudnnBackendAttributeName_t name) const {
  return read_array(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, 0, nullptr);
}

std::vector<Descriptor> Descriptor::read_descriptors(cudnnBackendAttributeName_t name,
                                                     cudnnBackendDescriptorType_t type,
                                                     std::int64_t most) const {
  std::vector<Descriptor> found;
  for (std::int64_t i = 0; i < most; ++i) {
    found.emplace_back(type).state_->needed.push_back(*this);
  }
  if (most > 0) {
    const std::int64_t count = read_array(name, CUDNN_TYPE_BACKEND_DESCRIPTOR, most,
                                          static_cast<void*>(handles(found).data()));
    found.erase(found.begin() + count, found.end());
  }
  return found;
}

}  // namespace opscope::cudnn
