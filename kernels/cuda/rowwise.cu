#include "kernels/cuda/rowwise.h"
#include "kernels/cuda/threads.h"

// A team takes a row, and each member `Width` neighbouring bytes of its payload at a time.
namespace opscope::cuda {
namespace {

/// The payload follows a header of 10 bytes, so pairs of bytes are the most that is aligned.
template <int Width>
using Bytes = Pack<std::uint8_t, std::min(Width, 2)>;

struct Rounding {
  bool stochastic;
  std::uint64_t seed;
};

template <class Members, int Width>
__device__ RowHeader find_header(const float* row, std::int64_t cols) {
  RowHeader header;
  for (std::int64_t j = Members::lane() * Width; j < cols; j += Members::size * Width) {
    for (const float value : Pack<float, Width>::load(row + j)) {
      header.low = fminf(header.low, value);
      header.high = fmaxf(header.high, value);
    }
  }
  header.low = Members::reduce(header.low, Least());
  header.high = Members::reduce(header.high, Greatest());
  return header;
}

/// The bytes from `first` on, with the codes of all their layers.
template <int Width>
__device__ std::array<std::uint8_t, Width> code_bytes(const RowwiseShape& shape, std::int64_t row,
                                                      const float* values, std::int64_t first,
                                                      std::int64_t bytes, float low, float inverse,
                                                      Rounding rounding) {
  std::array<std::uint8_t, Width> packed{};
  int bit = 0;
  for (std::int64_t column = first; column < shape.cols; column += bytes, bit += shape.bits) {
    const auto x = Pack<float, Width>::load(values + column);
    for (int j = 0; j < Width; ++j) {
      const float t = (x[j] - low) * inverse;
      const float rounded = rounding.stochastic
                                ? floorf(t + rounding_noise(rounding.seed, row, column + j))
                                : rintf(t);
      const float code = fminf(fmaxf(rounded, 0), static_cast<float>(shape.top_code()));
      packed[j] |= static_cast<int>(code) << bit;
    }
  }
  return packed;
}

template <class Members, int Width>
__global__ void encode_rows(RowwiseShape shape, const float* __restrict__ values, Rounding rounding,
                            std::uint8_t* __restrict__ coded) {
  const std::int64_t bytes = shape.payload_bytes();
  for (std::int64_t row = Members::first(); row < shape.rows; row += Members::count()) {
    const float* const x = values + row * shape.cols;
    std::uint8_t* const y = coded + row * (RowwiseShape::header_bytes + bytes);
    const RowHeader header = find_header<Members, Width>(x, shape.cols);
    if (Members::lane() == 0) {
      header.write(shape, y);
    }
    const float inverse = header.inverse_step(shape);
    for (std::int64_t i = Members::lane() * Width; i < bytes; i += Members::size * Width) {
      const auto packed = code_bytes<Width>(shape, row, x, i, bytes, header.low, inverse, rounding);
      for (int j = 0; j < Width; j += sizeof(Bytes<Width>)) {
        Bytes<Width> piece;
        piece.front() = packed[j];
        piece.back() = packed[j + piece.size() - 1];
        piece.store(y + RowwiseShape::header_bytes + i + j);
      }
    }
  }
}

template <class Members, int Width>
__global__ void decode_rows(RowwiseShape shape, const std::uint8_t* __restrict__ coded,
                            float* __restrict__ values) {
  const std::int64_t bytes = shape.payload_bytes();
  for (std::int64_t row = Members::first(); row < shape.rows; row += Members::count()) {
    const std::uint8_t* const x = coded + row * (RowwiseShape::header_bytes + bytes);
    const RowHeader header = RowHeader::read(x);
    const float step = header.step(shape);
    for (std::int64_t i = Members::lane() * Width; i < bytes; i += Members::size * Width) {
      std::array<int, Width> packed;
      for (int j = 0; j < Width; j += sizeof(Bytes<Width>)) {
        const auto piece = Bytes<Width>::load(x + RowwiseShape::header_bytes + i + j);
        packed[j] = piece.front();
        packed[j + piece.size() - 1] = piece.back();
      }
      for (std::int64_t column = i; column < shape.cols; column += bytes) {
        Pack<float, Width> y;
        for (int j = 0; j < Width; ++j) {
          y[j] = static_cast<float>(packed[j] & shape.top_code()) * step + header.low;
          packed[j] >>= shape.bits;
        }
        y.store(values + row * shape.cols + column);
      }
    }
  }
}

/// Calls `start(team, width)`. A block takes a row if that is too long for a warp to keep in cache.
template <class Start>
void choose_for_rows(const RowwiseShape& shape, const Start& start) {
  constexpr std::int64_t longest_for_a_warp = 2048;
  constexpr int wide = widest<float>;
  const auto with_team = [&](auto team) {
    if (shape.cols % wide == 0 && shape.payload_bytes() % wide == 0) {
      start(team, std::integral_constant<int, wide>());
    } else {
      start(team, std::integral_constant<int, 1>());
    }
  };
  if (shape.cols <= longest_for_a_warp) {
    with_team(Warp());
  } else {
    with_team(Block());
  }
}

}  // namespace

void rowwise_encode(const Queue& queue, const RowwiseShape& shape, const float* values,
                    RoundingSeed seed, std::uint8_t* coded) {
  choose_for_rows(shape, [&]<class Members, class Width>(Members, Width) {
    launch(queue, Members::blocks_for(shape.rows), encode_rows<Members, Width::value>, shape,
           values, Rounding{seed.has_value(), seed.value_or(0)}, coded);
  });
}

void rowwise_decode(const Queue& queue, const RowwiseShape& shape, const std::uint8_t* coded,
                    float* values) {
  choose_for_rows(shape, [&]<class Members, class Width>(Members, Width) {
    launch(queue, Members::blocks_for(shape.rows), decode_rows<Members, Width::value>, shape, coded,
           values);
  });
}

}  // namespace opscope::cuda
