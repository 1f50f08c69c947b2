#pragma once

#include <cstdint>

namespace opscope::cpu {

/// `memset` on all threads, which also shares out the page faults of fresh memory.
void set_bytes(void* data, std::uint8_t value, std::int64_t bytes);

/// Transposes `count` consecutive `rows`×`columns` matrices of 1-, 2- or 4-byte elements.
/// With channels as rows and positions as columns, this turns NCHW into NHWC.
void transpose(const void* source, void* target, std::int64_t element_size, std::int64_t count,
               std::int64_t rows, std::int64_t columns);

}  // namespace opscope::cpu
