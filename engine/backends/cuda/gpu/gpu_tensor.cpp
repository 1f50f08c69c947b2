#include "engine/backends/cuda/gpu/gpu_tensor.h"

#include <algorithm>

#include "engine/base/errors.h"
#include "engine/model/device_data.h"
#include "kernels/cuda/harness/checks.h"
#include "kernels/cuda/harness/tensors.h"

namespace opscope {
namespace {

using reference::Tally;

/// A short-lived array in a GPU's memory.
template <class T>
class GpuArray {
 public:
  GpuArray(Gpu& gpu, std::int64_t count)
      : gpu_(gpu), count_(count), memory_(gpu.allocate(bytes())) {}
  GpuArray(Gpu& gpu, std::span<const T> values) : GpuArray(gpu, std::ssize(values)) {
    gpu.upload(get(), values.data(), bytes());
  }

  T* get() const { return static_cast<T*>(memory_.get()); }
  std::vector<T> download() const {
    std::vector<T> values(count_);
    gpu_.download(values.data(), get(), bytes());
    return values;
  }

 private:
  std::int64_t bytes() const { return count_ * std::int64_t{sizeof(T)}; }

  Gpu& gpu_;
  std::int64_t count_;
  GpuMemory memory_;
};

class GpuData final : public DeviceData {
 public:
  GpuData(Gpu& gpu, const TensorSpec& spec, GpuMemory memory)
      : gpu_(gpu), dtype_(spec.dtype), size_(spec.size()), memory_(std::move(memory)) {}

  static cuda::Elements elements_of(const DeviceData& data) {
    return static_cast<const GpuData&>(data).elements();
  }

  void download(void* target) const override {
    gpu_.download(target, memory_.get(), size_ * size_of(dtype_));
  }

  void download_runs(std::span<const std::int64_t> starts, std::int64_t length,
                     void* target) const override {
    const std::int64_t bytes = std::ssize(starts) * length * size_of(dtype_);
    const GpuArray places(gpu_, starts);
    const GpuMemory runs = gpu_.allocate(bytes);
    gpu_.run([&] {
      cuda::gather_runs(gpu_.queue(), elements(), places.get(), std::ssize(starts), length,
                        runs.get());
    });
    gpu_.download(target, runs.get(), bytes);
  }

  Matches find(const BitPattern& pattern) const override {
    return joined(search<Matches>(cuda::find_pattern, pattern));
  }

  Matches find_differences(const DeviceData& other) const override {
    return joined(search<Matches>(cuda::find_differences, elements_of(other).data));
  }

  double largest_magnitude() const override {
    return std::ranges::max(search<double>(cuda::find_largest_magnitude));
  }

  std::vector<Tally> sum_products(const ConvShape& shape, ConvPass pass, const DeviceData& second,
                                  std::span<const std::int64_t> indices) const override {
    const GpuArray places(gpu_, indices);
    const GpuArray<Tally> sums(gpu_, std::ssize(indices));
    gpu_.run([&] {
      cuda::sum_products(gpu_.queue(), shape, pass, elements(), elements_of(second), places.get(),
                         std::ssize(indices), sums.get());
    });
    return sums.download();
  }

  ProjectedSums project(const reference::ProjectionPlan& plan, const DeviceData& second,
                        const DeviceData& result) const override {
    const GpuArray<Tally> folded_first(gpu_, plan.first.folded_size());
    const GpuArray<Tally> folded_second(gpu_, plan.second.folded_size());
    const GpuArray<Tally> got(gpu_, plan.result.folded_size());
    const GpuArray<Tally> want(gpu_, plan.result.folded_size());
    gpu_.run([&] {
      const cuda::Queue queue = gpu_.queue();
      cuda::fold(queue, plan.first, elements(), folded_first.get());
      cuda::fold(queue, plan.second, elements_of(second), folded_second.get());
      cuda::fold(queue, plan.result, elements_of(result), got.get());
      cuda::convolve_folded(queue, plan, folded_first.get(), folded_second.get(), want.get());
    });
    return {got.download(), want.download()};
  }

 private:
  cuda::Elements elements() const { return {memory_.get(), dtype_}; }

  /// What each block of one of the kernels in search.cu found.
  template <class Part, class Search, class... Arguments>
  std::vector<Part> search(const Search& start, const Arguments&... arguments) const {
    const GpuArray<Part> parts(gpu_, cuda::search_parts(gpu_.queue(), size_));
    gpu_.run([&] { start(gpu_.queue(), elements(), size_, arguments..., parts.get()); });
    return parts.download();
  }

  static Matches joined(const std::vector<Matches>& parts) {
    Matches all;
    for (const Matches& part : parts) {
      all.add(part);
    }
    return all;
  }

  Gpu& gpu_;
  Dtype dtype_;
  std::int64_t size_;
  GpuMemory memory_;
};

void copy_on_gpu(Gpu& gpu, void* target, const void* source, const TensorSpec& spec,
                 const Transposition& order) {
  gpu.run([&] {
    if (order.reorders()) {
      cuda::transpose(gpu.queue(), order, size_of(spec.dtype), source, target);
    } else {
      gpu.copy(target, source, spec.bytes());
    }
  });
}

}  // namespace

Tensor tensor_on_gpu(Gpu& gpu, const TensorSpec& spec, GpuMemory memory) {
  return {spec, std::make_shared<GpuData>(gpu, spec, std::move(memory))};
}

void store_tensor(Gpu& gpu, void* target, const Tensor& source, const Transposition& order) {
  if (const DeviceData* data = source.device_data()) {
    copy_on_gpu(gpu, target, GpuData::elements_of(*data).data, source.spec(), order);
  } else {
    gpu.upload(target, order.reorders() ? transposed_copy(source, order).data() : source.data(),
               source.spec().bytes());
  }
}

Tensor fetch_tensor(Gpu& gpu, const TensorSpec& spec, const void* source,
                    const Transposition& order) {
  const Transposition back = order.inverse();
  try {
    GpuMemory copy = gpu.allocate(spec.bytes());
    copy_on_gpu(gpu, copy.get(), source, spec, back);
    return tensor_on_gpu(gpu, spec, std::move(copy));
  } catch (const OutOfMemory&) {
    Tensor tensor(spec);
    gpu.download(tensor.data(), source, spec.bytes());
    return back.reorders() ? transposed_copy(tensor, back) : std::move(tensor);
  }
}

}  // namespace opscope
