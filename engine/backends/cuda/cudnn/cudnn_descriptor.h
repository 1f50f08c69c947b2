#pragma once

#include <cudnn_graph.h>

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string_view>
#include <vector>

namespace opscope::cudnn {

class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Unless `status` is success, throws Error, or OutOfMemory.
void check(cudnnStatus_t status, std::string_view doing);

/// A backend descriptor. Copies share it, and it keeps alive the descriptors that were set on it.
class Descriptor {
 public:
  explicit Descriptor(cudnnBackendDescriptorType_t type);

  cudnnBackendDescriptor_t get() const;

  template <class T>
  Descriptor& set(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                  const T& value) {
    return set_array(name, type, 1, static_cast<const void*>(&value));
  }
  Descriptor& set(cudnnBackendAttributeName_t name, const std::vector<std::int64_t>& values);
  Descriptor& set(cudnnBackendAttributeName_t name, const std::vector<Descriptor>& others);
  Descriptor& set_array(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                        std::int64_t count, const void* values);
  Descriptor& finalize(std::string_view what);

  /// At most `most` values of an attribute.
  template <class T>
  std::vector<T> read(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                      std::int64_t most = 1) const {
    std::vector<T> values(most);
    values.resize(read_array(name, type, most, static_cast<void*>(values.data())));
    return values;
  }
  /// At most `most` descriptors of type `type`.
  std::vector<Descriptor> read_descriptors(cudnnBackendAttributeName_t name,
                                           cudnnBackendDescriptorType_t type,
                                           std::int64_t most) const;
  /// How many descriptors an attribute may deliver. It can be more than it does.
  std::int64_t announced(cudnnBackendAttributeName_t name) const;

 private:
  struct State;

  std::int64_t read_array(cudnnBackendAttributeName_t name, cudnnBackendAttributeType_t type,
                          std::int64_t most, void* values) const;

  std::shared_ptr<State> state_;
};

}  // namespace opscope::cudnn
