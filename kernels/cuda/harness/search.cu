#include <limits>

#include "kernels/cuda/harness/checks.h"
#include "kernels/cuda/harness/read_element.h"

namespace opscope::cuda {
namespace {

/// Without `other`, it finds the pattern. With it, it finds the elements that differ from its.
template <class T>
__global__ void find_matches(const T* data, const T* other, std::int64_t count, BitPattern pattern,
                             Matches* parts) {
  long long found = 0;
  long long first = std::numeric_limits<long long>::max();
  for (std::int64_t i = Thread::first(); i < count; i += Thread::count()) {
    if (other ? data[i] != other[i] : (data[i] & pattern.mask) == pattern.bits) {
      first = found++ == 0 ? i : first;
    }
  }
  found = Block::reduce(found, [](long long a, long long b) { return a + b; });
  first = Block::reduce(first, [](long long a, long long b) { return a < b ? a : b; });
  if (threadIdx.x == 0) {
    parts[blockIdx.x] = {found, first};
  }
}

__global__ void find_largest(Elements tensor, std::int64_t count, double* parts) {
  const auto greater = [](double a, double b) { return fmax(a, b); };
  double largest = 0;
  for (std::int64_t i = Thread::first(); i < count; i += Thread::count()) {
    largest = greater(largest, fabs(read_element(tensor, i).sum));
  }
  largest = Block::reduce(largest, greater);
  if (threadIdx.x == 0) {
    parts[blockIdx.x] = largest;
  }
}

template <class T>
__global__ void copy_runs(const T* data, const std::int64_t* starts, std::int64_t count,
                          std::int64_t length, T* target) {
  for (std::int64_t i = Thread::first(); i < count; i += Thread::count()) {
    target[i] = data[starts[i / length] + i % length];
  }
}

void start_search(const Queue& queue, const Elements& tensor, const void* other, std::int64_t count,
                  const BitPattern& pattern, Matches* parts) {
  visit_element_size(size_of(tensor.dtype), [&]<class T>(std::type_identity<T>) {
    launch(queue, search_parts(queue, count), find_matches<T>, static_cast<const T*>(tensor.data),
           static_cast<const T*>(other), count, pattern, parts);
  });
}

}  // namespace

std::int64_t search_parts(const Queue& queue, std::int64_t count) {
  constexpr std::int64_t least_per_thread = 16;
  return std::min(Thread::blocks_for(divide_up(count, least_per_thread)), max_blocks(queue));
}

void find_pattern(const Queue& queue, const Elements& tensor, std::int64_t count,
                  const BitPattern& pattern, Matches* parts) {
  start_search(queue, tensor, nullptr, count, pattern, parts);
}

void find_differences(const Queue& queue, const Elements& tensor, std::int64_t count,
                      const void* other, Matches* parts) {
  start_search(queue, tensor, other, count, {}, parts);
}

void find_largest_magnitude(const Queue& queue, const Elements& tensor, std::int64_t count,
                            double* parts) {
  launch(queue, search_parts(queue, count), find_largest, tensor, count, parts);
}

void gather_runs(const Queue& queue, const Elements& tensor, const std::int64_t* starts,
                 std::int64_t runs, std::int64_t length, void* target) {
  visit_element_size(size_of(tensor.dtype), [&]<class T>(std::type_identity<T>) {
    launch(queue, Thread::blocks_for(runs * length), copy_runs<T>,
           static_cast<const T*>(tensor.data), starts, runs * length, length,
           static_cast<T*>(target));
  });
}

}  // namespace opscope::cuda
