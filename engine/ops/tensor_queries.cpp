#include "engine/ops/tensor_queries.h"

#include <algorithm>
#include <cmath>

#include "engine/model/device_data.h"

namespace opscope {

Tensor runs_at(const Tensor& tensor, std::span<const std::int64_t> starts, std::int64_t length) {
  const Dtype dtype = tensor.spec().dtype;
  Tensor runs({.dtype = dtype, .dims = {std::ssize(starts), length}});
  if (const DeviceData* data = tensor.device_data()) {
    data->download_runs(starts, length, runs.data());
    return runs;
  }
  const std::int64_t size = size_of(dtype);
  const auto* const from = static_cast<const std::byte*>(tensor.data());
  auto* to = static_cast<std::byte*>(runs.data());
  for (const std::int64_t start : starts) {
    to = std::copy_n(from + start * size, length * size, to);
  }
  return runs;
}

Matches find_pattern(const Tensor& tensor, const BitPattern& pattern) {
  if (const DeviceData* data = tensor.device_data()) {
    return data->find(pattern);
  }
  return visit_element_size(size_of(tensor.spec().dtype), [&]<class T>(std::type_identity<T>) {
    const auto is_match = [mask = static_cast<T>(pattern.mask),
                           bits = static_cast<T>(pattern.bits)](T element) {
      return (element & mask) == bits;
    };
    const T* const elements = tensor.as<T>().data();
    const std::int64_t size = tensor.spec().size();
    std::int64_t count = 0;
#pragma omp parallel for simd reduction(+ : count)
    for (std::int64_t i = 0; i < size; ++i) {
      count += is_match(elements[i]) ? 1 : 0;
    }
    return Matches{count,
                   count > 0 ? std::find_if(elements, elements + size, is_match) - elements : 0};
  });
}

std::optional<std::int64_t> first_difference(const Tensor& one, const Tensor& other) {
  if (one.device_data() && other.device_data()) {
    const Matches differences = one.device_data()->find_differences(*other.device_data());
    return differences.count > 0 ? std::optional(differences.first) : std::nullopt;
  }
  const HostView first(one);
  const HostView second(other);
  const auto* const begin = static_cast<const std::byte*>(first->data());
  const auto* const end = begin + one.spec().bytes();
  const auto* const place =
      std::mismatch(begin, end, static_cast<const std::byte*>(second->data())).first;
  return place == end ? std::nullopt : std::optional((place - begin) / size_of(one.spec().dtype));
}

double largest_magnitude(const Tensor& tensor) {
  if (const DeviceData* data = tensor.device_data()) {
    return data->largest_magnitude();
  }
  return visit_dtype(tensor.spec().dtype, [&]<class T>(std::type_identity<T>) {
    double largest = 0;
    for (const T element : tensor.as<T>()) {
      largest = std::max(largest, std::abs(static_cast<double>(element)));
    }
    return largest;
  });
}

}  // namespace opscope
