#include "kernels/cuda/quantization/quantization.h"
#include "kernels/cuda/quantization/rowwise_shares.h"

namespace opscope::cuda {
namespace {

/// Counted in bytes, it stays one pointer, and each access to it costs one multiply-add.
template <class Floats, class Byte>
__device__ Floats* row_of(Byte* matrix, std::int64_t row, const RowGeometry& geometry) {
  return reinterpret_cast<Floats*>(matrix + row * geometry.cols * sizeof(float));
}

/// The elements of a share, in registers.
template <class Share>
class HeldShare {
 public:
  __device__ HeldShare(const Share& share, const Share::Floats* row) : share_(share) {
#pragma unroll
    for (int i = 0; i < Share::chunks * Share::layers; ++i) {
      packs_[i] = row[share.nearest_pack(i / Share::layers, i % Share::layers)];
    }
  }

  __device__ void widen(Range& range) const {
#pragma unroll
    for (int i = 0; i < Share::elements; ++i) {
      const float value = packs_[i / Share::width][i % Share::width];
      range = {fminf(range.low, value), fmaxf(range.high, value)};
    }
  }

  /// `code(value, column)` may be above the top code.
  template <class Code>
  __device__ void encode(const Code& code, std::uint8_t* payload) const {
#pragma unroll
    for (int chunk = 0; chunk < Share::chunks; ++chunk) {
      if (!share_.has(chunk)) {
        return;
      }
      unsigned codes = 0;
#pragma unroll
      for (int layer = 0; layer < Share::layers; ++layer) {
        const unsigned top = share_.has(chunk, layer) ? (1U << Share::bits) - 1 : 0;
        const unsigned column = share_.pack(chunk, layer) * Share::width;
#pragma unroll
        for (unsigned j = 0; j < Share::width; ++j) {
          codes += std::min(code(packs_[chunk * Share::layers + layer][j], column | j), top)
                   << (8 * j + Share::bits * layer);
        }
      }
      share_.store_codes(chunk, codes, payload);
    }
  }

 private:
  Share share_;
  std::array<typename Share::Floats, Share::elements / Share::width> packs_;
};

struct Widest {
  __device__ Range operator()(const Range& a, const Range& b) const {
    return {fminf(a.low, b.low), fmaxf(a.high, b.high)};
  }
};

/// A row's rounds are searched from the last to the first, which is then at hand to be coded. So a
/// row of one round is read once.
template <class Share, bool Stochastic>
__global__ void __launch_bounds__(block_size, 4)
    encode_rows(RowGeometry geometry, const char* __restrict__ values, std::uint64_t seed,
                std::uint8_t* __restrict__ coded) {
  const RowwiseShape shape{geometry.rows, geometry.cols, Share::bits};
  const Teams& teams = geometry.teams;
  for (std::int64_t first = teams.first_of_block(); first < shape.rows; first += teams.count()) {
    // A team past the end takes part in the exchanges, and writes nothing.
    const bool writes = first + teams.place_in_block() < shape.rows;
    const std::int64_t row = writes ? first + teams.place_in_block() : first;
    const auto* const x = row_of<const typename Share::Floats>(values, row, geometry);
    std::uint8_t* const y = coded + row * (RowwiseShape::header_bytes + geometry.bytes);
    RowHeader header;
    float inverse = 0;
    // Both conversions make NaN 0.
    const auto code = [&](float value, unsigned column) {
      const float t = (value - header.low) * inverse;
      return Stochastic ? __float2uint_rz(t + rounding_noise(seed, row, column))
                        : __float2uint_rn(t);
    };
#pragma unroll 1
    for (int turn = 1 - geometry.rounds; turn < geometry.rounds; ++turn) {
      const HeldShare held(Share(geometry, std::abs(turn)), x);
      if (turn <= 0) {
        held.widen(header);
      }
      if (turn == 0) {
        header = {teams.reduce<Range>(header, Widest())};
        inverse = header.inverse_step(shape);
      }
      if (turn == 0 && writes && teams.lane() == 0) {
        header.write(shape, y);
      }
      if (turn >= 0 && writes) {
        held.encode(code, y + RowwiseShape::header_bytes);
      }
    }
  }
}

/// Any team can take any round here, so a few long rows fill the device too.
template <class Share>
__global__ void __launch_bounds__(block_size, 3)
    decode_rows(RowGeometry geometry, Divisor rounds, const std::uint8_t* __restrict__ coded,
                char* __restrict__ values) {
  const RowwiseShape shape{geometry.rows, geometry.cols, Share::bits};
  const Teams& teams = geometry.teams;
  for (std::int64_t item = teams.first_of_block() + teams.place_in_block();
       item < shape.rows * geometry.rounds; item += teams.count()) {
    const auto [row, round] = rounds.split(item);
    const Share share(geometry, round);
    const std::uint8_t* const x = coded + row * (RowwiseShape::header_bytes + geometry.bytes);
    auto* const y = row_of<typename Share::Floats>(values, row, geometry);
    const RowHeader header = RowHeader::read(x);
    std::array<unsigned, Share::chunks> codes;
#pragma unroll
    for (int chunk = 0; chunk < Share::chunks; ++chunk) {
      codes[chunk] = share.load_codes(chunk, x + RowwiseShape::header_bytes);
    }
    const float step = header.step(shape);
#pragma unroll
    for (int i = 0; i < Share::chunks * Share::layers; ++i) {
      const int chunk = i / Share::layers;
      const int layer = i % Share::layers;
      typename Share::Floats decoded;
      for (int j = 0; j < Share::width; ++j) {
        const unsigned code = codes[chunk] >> (8 * j + Share::bits * layer) & shape.top_code();
        decoded[j] = static_cast<float>(code) * step + header.low;
      }
      if (share.has(chunk) && share.has(chunk, layer)) {
        y[share.pack(chunk, layer)] = decoded;
      }
    }
  }
}

std::string name_of(const RowGeometry& geometry) {
  return "team" + std::to_string(geometry.teams.size());
}

}  // namespace

std::vector<Candidate> rowwise_encoders(const Queue& queue, const RowwiseShape& shape) {
  std::vector<Candidate> found;
  visit_row_shares(queue, shape, [&]<class Share>(const RowGeometry& geometry) {
    found.push_back({"encode:" + name_of(geometry), 0, [queue, geometry](const Operands& on) {
                       launch(queue, geometry.teams.blocks_for(geometry.rows),
                              on.seed ? encode_rows<Share, true> : encode_rows<Share, false>,
                              geometry, on.input<char>(0), on.seed.value_or(0),
                              on.output_as<std::uint8_t>());
                     }});
  });
  return found;
}

std::vector<Candidate> rowwise_decoders(const Queue& queue, const RowwiseShape& shape) {
  std::vector<Candidate> found;
  visit_row_shares(queue, shape, [&]<class Share>(const RowGeometry& geometry) {
    found.push_back({"decode:" + name_of(geometry), 0, [queue, geometry](const Operands& on) {
                       launch(queue, geometry.teams.blocks_for(geometry.rows * geometry.rounds),
                              decode_rows<Share>, geometry, Divisor(geometry.rounds),
                              on.input<std::uint8_t>(0), on.output_as<char>());
                     }});
  });
  return found;
}

}  // namespace opscope::cuda
