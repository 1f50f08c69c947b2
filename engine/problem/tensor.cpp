#include "engine/problem/tensor.h"

#include <fmt/format.h>
#include <sys/mman.h>

#include <array>
#include <cstring>
#include <functional>
#include <new>
#include <numeric>

#include "engine/base/names.h"
#include "engine/problem/device_data.h"

namespace opscope {
namespace {

constexpr std::array<std::string_view, 8> dtype_names{"f32", "tf32", "f16", "bf16",
                                                      "s8",  "u8",   "s16", "s32"};

/// Mapped rather than taken from the heap, so that freeing it really lowers the process's size.
void* map_memory(std::size_t bytes, Tensor::Pages pages) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw std::bad_alloc();
  }
  if (pages == Tensor::Pages::huge) {
    madvise(memory, bytes, MADV_HUGEPAGE);
  }
  return memory;
}

}  // namespace

std::string_view name_of(Dtype dtype) {
  return dtype_names.at(static_cast<std::size_t>(dtype));
}

Dtype parse_dtype(std::string_view name) {
  return parse_enum<Dtype>(dtype_names, name, "dtype");
}

std::int64_t TensorSpec::size() const {
  return std::accumulate(dims.begin(), dims.end(), std::int64_t{1}, std::multiplies());
}

std::string TensorSpec::element_name(std::int64_t index) const {
  std::vector<std::int64_t> coordinates(dims.size());
  for (std::size_t i = dims.size(); i-- > 0; index /= dims[i]) {
    coordinates[i] = index % dims[i];
  }
  return fmt::format("{}[{}]", name, fmt::join(coordinates, ", "));
}

void Tensor::Unmap::operator()(void* memory) const {
  munmap(memory, bytes);
}

Tensor::Tensor(TensorSpec spec, Pages pages)
    : spec_(std::move(spec)),
      memory_(map_memory(spec_.bytes(), pages), Unmap{static_cast<std::size_t>(spec_.bytes())}) {}

Tensor::Tensor(TensorSpec spec, std::shared_ptr<const DeviceData> data)
    : spec_(std::move(spec)), memory_(nullptr, Unmap{0}), device_data_(std::move(data)) {}

double Tensor::at(std::int64_t index) const {
  return visit_dtype(spec_.dtype, [&]<class T>(std::type_identity<T>) {
    return static_cast<double>(static_cast<const T*>(data())[index]);
  });
}

void Tensor::set(std::int64_t index, double value) {
  visit_dtype(spec_.dtype, [&]<class T>(std::type_identity<T>) {
    static_cast<T*>(data())[index] = static_cast<T>(value);
  });
}

Tensor Tensor::clone() const {
  Tensor copy(spec_);
  if (device_data_) {
    device_data_->download(copy.data());
  } else {
    std::memcpy(copy.data(), data(), spec_.bytes());
  }
  copy.step_ = step_;
  return copy;
}

}  // namespace opscope
