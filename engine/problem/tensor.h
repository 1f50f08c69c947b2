#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kernels/dtype.h"

namespace opscope {

std::string_view name_of(Dtype dtype);
Dtype parse_dtype(std::string_view name);

/// A problem's layout binds activations only, and a fill may draw parameters differently.
enum class TensorRole : std::uint8_t { activation, filter, bias, scalar };

struct TensorSpec {
  std::string name;
  TensorRole role = TensorRole::activation;
  Dtype dtype = Dtype::f32;
  std::vector<std::int64_t> dims;

  std::int64_t size() const;
  std::int64_t bytes() const { return size() * size_of(dtype); }
  /// "y[0, 3, 1, 1]".
  std::string element_name(std::int64_t index) const;

  bool operator==(const TensorSpec&) const = default;
};

/// Host memory in the canonical order: row-major NC(D)HW or KC(T)RS. It starts as zeros.
class Tensor {
 public:
  /// Huge pages make the first touch of a short-lived tensor much cheaper.
  enum class Pages : std::uint8_t { huge, ordinary };

  /// Throws std::bad_alloc.
  explicit Tensor(TensorSpec spec, Pages pages = Pages::huge);

  const TensorSpec& spec() const { return spec_; }
  void* data() { return memory_.get(); }
  const void* data() const { return memory_.get(); }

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
  Tensor clone() const;

  /// What an element of 1 stands for, if the data was quantized from real numbers.
  float step() const { return step_; }
  void set_step(float step) { step_ = step; }

 private:
  struct Unmap {
    std::size_t bytes;
    void operator()(void* memory) const;
  };

  TensorSpec spec_;
  std::unique_ptr<void, Unmap> memory_;
  float step_ = 1;
};

using Tensors = std::vector<Tensor>;

}  // namespace opscope
