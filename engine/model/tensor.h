#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/dtype.h"

namespace opscope {

std::string_view name_of(Dtype dtype);
Dtype parse_dtype(std::string_view name);
/// Ours for an everyday name, such as "f16" for "FP16" or "half". Any other text in lower case.
std::string canonical_dtype_name(std::string_view name);

/// A problem's layout binds activations only, and a fill may draw parameters differently.
/// The values of a `structured` input, such as indices, must stay where they are.
enum class TensorRole : std::uint8_t { activation, filter, bias, scalar, structured };

/// Two types that only a user's operator has. We hold them as s32 and as u8.
enum class ShownAs : std::uint8_t { its_dtype, int64, boolean };

struct TensorSpec {
  std::string name;
  TensorRole role = TensorRole::activation;
  Dtype dtype = Dtype::f32;
  std::vector<std::int64_t> dims;
  ShownAs shown_as = ShownAs::its_dtype;  ///< To a plug-in.

  std::int64_t size() const;
  std::int64_t bytes() const { return size() * size_of(dtype); }
  std::int64_t shown_bytes() const { return bytes() * (shown_as == ShownAs::int64 ? 2 : 1); }
  /// "y[0, 3, 1, 1]".
  std::string element_name(std::int64_t index) const;

  bool operator==(const TensorSpec&) const = default;
};

class DeviceData;

/// Elements in the canonical order: row-major NC(D)HW or KC(T)RS. They are in the host's memory, or
/// in a device's, where only `clone` and the functions of tensor_queries.h can read them.
class Tensor {
 public:
  /// Huge pages make the first touch of a short-lived tensor much cheaper. Shared ones can be
  /// attached by another process, for as long as some process has them.
  enum class Pages : std::uint8_t { huge, ordinary, shared };
  enum class Access : std::uint8_t { read, write };

  /// Zeros on the host. Throws std::bad_alloc.
  explicit Tensor(TensorSpec spec, Pages pages = Pages::huge);
  Tensor(TensorSpec spec, std::shared_ptr<const DeviceData> data);
  /// The memory of another process's tensor, by its `shared_id`. Throws std::runtime_error.
  Tensor(TensorSpec spec, int shared_id, Access access);

  const TensorSpec& spec() const { return spec_; }
  /// There if its pages are shared.
  std::optional<int> shared_id() const { return memory_.get_deleter().shared_id; }
  /// Null if it is on the host.
  const DeviceData* device_data() const { return device_data_.get(); }
  // These throw std::logic_error if it is not.
  void* data() { return host_memory(); }
  const void* data() const { return host_memory(); }

  template <class T>
  std::span<T> as() {
    return {static_cast<T*>(data()), static_cast<std::size_t>(spec_.size())};
  }
  template <class T>
  std::span<const T> as() const {
    return {static_cast<const T*>(data()), static_cast<std::size_t>(spec_.size())};
  }

  double at(std::int64_t index) const;
  /// Rounds to the element type. For integers, `value` must be in range.
  void set(std::int64_t index, double value);
  /// A copy on the host.
  Tensor clone() const { return clone_to(Pages::huge); }
  Tensor clone_to(Pages pages) const;
  /// For one on a device: another handle to the same elements.
  Tensor on_same_device() const;
  /// Itself, or a copy if it is on a device.
  Tensor to_host() && { return device_data_ ? clone() : std::move(*this); }

  /// What an element of 1 stands for, if the data was quantized from real numbers.
  float step() const { return step_; }
  void set_step(float step) { step_ = step; }

 private:
  struct Unmap {
    std::size_t bytes;
    std::optional<int> shared_id;
    void operator()(void* memory) const;
  };

  void* host_memory() const {
    if (device_data_) {
      throw std::logic_error("a tensor on a device was read as if it were on the host");
    }
    return memory_.get();
  }

  TensorSpec spec_;
  std::unique_ptr<void, Unmap> memory_;
  std::shared_ptr<const DeviceData> device_data_;
  float step_ = 1;
};

using Tensors = std::vector<Tensor>;

/// Where a case's tensors are kept while it is checked.
enum class Residence : std::uint8_t { host, device };

}  // namespace opscope
