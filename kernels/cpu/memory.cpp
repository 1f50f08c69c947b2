#include "kernels/cpu/memory.h"

#include <algorithm>
#include <cstddef>
#include <cstring>

#include "kernels/dtype.h"

namespace opscope::cpu {
namespace {

template <std::int64_t Size>
void transpose_tiles(const std::byte* source, std::byte* target, std::int64_t count,
                     std::int64_t rows, std::int64_t columns) {
  constexpr std::int64_t tile = 32;
#pragma omp parallel for collapse(3)
  for (std::int64_t matrix = 0; matrix < count; ++matrix) {
    for (std::int64_t top = 0; top < rows; top += tile) {
      for (std::int64_t left = 0; left < columns; left += tile) {
        const std::int64_t base = matrix * rows * columns;
        for (std::int64_t column = left; column < std::min(left + tile, columns); ++column) {
          for (std::int64_t row = top; row < std::min(top + tile, rows); ++row) {
            std::memcpy(target + (base + column * rows + row) * Size,
                        source + (base + row * columns + column) * Size, Size);
          }
        }
      }
    }
  }
}

}  // namespace

void set_bytes(void* data, std::uint8_t value, std::int64_t bytes) {
  constexpr std::int64_t chunk = 1 << 20;
#pragma omp parallel for if (bytes > chunk)
  for (std::int64_t first = 0; first < bytes; first += chunk) {
    std::memset(static_cast<std::byte*>(data) + first, value, std::min(chunk, bytes - first));
  }
}

void transpose(const void* source, void* target, std::int64_t element_size, std::int64_t count,
               std::int64_t rows, std::int64_t columns) {
  visit_element_size(element_size, [&]<class T>(std::type_identity<T>) {
    transpose_tiles<sizeof(T)>(static_cast<const std::byte*>(source),
                               static_cast<std::byte*>(target), count, rows, columns);
  });
}

}  // namespace opscope::cpu
