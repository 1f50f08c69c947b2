#pragma once

#include <array>
#include <memory>
#include <ostream>
#include <string_view>

#include "engine/backends/cuda/library_gpu.h"

namespace opscope::test {

/// The properties in which GPUs differ for cuDNN's planning. They were written down, not exported.
struct Card {
  std::string_view name;
  int capability = 0;  ///< 860 for compute capability 8.6.
  int multiprocessors = 0;
  int shared_bytes_per_block = 0;
  int blocks_per_multiprocessor = 0;
  int threads_per_multiprocessor = 0;
  int l2_mebibytes = 0;

  friend std::ostream& operator<<(std::ostream& stream, const Card& card) {
    return stream << card.name;
  }
};

inline constexpr std::array<Card, 5> cards{{{"T4", 750, 40, 65536, 16, 1024, 4},
                                            {"RTX3090", 860, 82, 101376, 16, 1536, 6},
                                            {"RTX4090", 890, 128, 101376, 24, 1536, 72},
                                            {"RTX5090", 1200, 170, 101376, 24, 1536, 96},
                                            {"H100", 900, 132, 232448, 32, 2048, 50}}};

/// For planning without a device. It has no properties if cuDNN is older than 9.8.
cudnn::Target target_for(const Card& card);

/// Plans with the real cuDNN for an H100 that is not there. Its memory is the host's, and it
/// carries plans out by the definition of their graphs, through the strides, ids and pointers that
/// cuDNN was given. Our own kernels are emulated. It shows nothing about cuDNN's own results or
/// speed.
std::unique_ptr<LibraryGpu> make_stand_in_gpu();

}  // namespace opscope::test
