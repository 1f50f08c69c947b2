#include "kernels/cpu/transformer/transformer.h"

#include <numeric>

#include "kernels/cpu/parallel.h"
#include "kernels/cpu/transformer/attention_tiles.h"

namespace opscope::cpu {

Attention::Attention(const AttentionShape& shape)
    : shape_(shape),
      decodes_(shape.rows_of_a_group() <= std::max(decode_tile_rows, prefill_tile_rows() / 4)),
      tile_rows_(decodes_ ? decode_tile_rows : prefill_tile_rows()),
      tiles_(shape.batch * shape.kv_heads * divide_up(shape.rows_of_a_group(), tile_rows_)),
      shares_(choose_shares()),
      threads_(choose_threads()) {}

/// No more than have work, or than keep the scratch below the size of 16-bit tensors.
int Attention::choose_threads() const {
  const std::int64_t elements = shape_.batch * (shape_.head_dim + shape_.v_head_dim) *
                                (shape_.heads * shape_.q_len + shape_.kv_heads * shape_.kv_len);
  const std::int64_t affordable = std::max<std::int64_t>(elements / 2 / floats_of_a_thread(), 1);
  return static_cast<int>(
      std::min<std::int64_t>({omp_get_max_threads(), tiles_ * shares_, affordable}));
}

/// So many that the jobs come out even among the threads, but with a few chunks in each.
std::int64_t Attention::choose_shares() const {
  const std::int64_t threads = omp_get_max_threads();
  if (!decodes_ || tiles_ >= 4 * threads) {
    return 1;
  }
  const auto [begin, end] = shape_.keys_of(0);
  return std::clamp<std::int64_t>((end - begin) / (2 * chunk_keys), 1,
                                  threads / std::gcd(tiles_, threads));
}

std::int64_t Attention::floats_of_a_thread() const {
  return decodes_ ? decode_scratch_floats(shape_) + decode_result_floats(shape_)
                  : prefill_scratch_floats(shape_, tile_rows_);
}

std::int64_t Attention::workspace_bytes() const {
  const std::int64_t kept = shares_ > 1 ? tiles_ * shares_ * decode_result_floats(shape_) : 0;
  return (threads_ * floats_of_a_thread() + kept) * size_of(Dtype::f32);
}

QueryRows Attention::rows_of(std::int64_t tile) const {
  const std::int64_t group_rows = shape_.rows_of_a_group();
  const std::int64_t group_tiles = divide_up(group_rows, tile_rows_);
  const std::int64_t row = tile % group_tiles * tile_rows_;
  return {tile / group_tiles * group_rows + row, std::min(tile_rows_, group_rows - row)};
}

void Attention::run(const FloatTensors& tensors, void* workspace) const {
  float* const kept = static_cast<float*>(workspace) + threads_ * floats_of_a_thread();
  const std::int64_t result_floats = decode_result_floats(shape_);
  run_jobs(tiles_ * shares_, threads_, [&](int thread, std::int64_t job) {
    float* const scratch = static_cast<float*>(workspace) + thread * floats_of_a_thread();
    // Backwards, so that under a causal mask the shortest tiles come last.
    const QueryRows rows = rows_of(decodes_ ? job / shares_ : tiles_ - 1 - job);
    if (!decodes_) {
      attend_prefill(shape_, tensors, rows, scratch);
    } else if (shares_ > 1) {
      attend_decode(shape_, tensors, rows, job % shares_, shares_, scratch,
                    kept + job * result_floats);
    } else {
      float* const result = scratch + decode_scratch_floats(shape_);
      attend_decode(shape_, tensors, rows, 0, 1, scratch, result);
      join_decode_shares(shape_, tensors, rows, 1, result);
    }
  });
  for (std::int64_t tile = 0; shares_ > 1 && tile < tiles_; ++tile) {
    join_decode_shares(shape_, tensors, rows_of(tile), shares_,
                       kept + tile * shares_ * result_floats);
  }
}

}  // namespace opscope::cpu
