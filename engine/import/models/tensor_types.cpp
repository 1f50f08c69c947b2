#include "engine/import/models/tensor_types.h"

#include <array>

namespace opscope::model_import {

std::span<const TensorType> tensor_types() {
  static constexpr auto all = std::to_array<TensorType>({{0, "f32", 1, 4, "float"},
                                                         {1, "f16", 1, 2, "float"},
                                                         {30, "bf16", 1, 2, "float"},
                                                         {2, "q4_0", 32, 18},
                                                         {8, "q8_0", 32, 34},
                                                         {12, "q4_k", 256, 144},
                                                         {14, "q6_k", 256, 210},
                                                         {39, "mxfp4", 32, 17},
                                                         {3, "q4_1", 32, 20, "q4_0"},
                                                         {6, "q5_0", 32, 22, "q4_0"},
                                                         {7, "q5_1", 32, 24, "q4_0"},
                                                         {20, "iq4_nl", 32, 18, "q4_0"},
                                                         {10, "q2_k", 256, 84, "q4_k"},
                                                         {11, "q3_k", 256, 110, "q4_k"},
                                                         {13, "q5_k", 256, 176, "q6_k"},
                                                         {16, "iq2_xxs", 256, 66, "q4_k"},
                                                         {17, "iq2_xs", 256, 74, "q4_k"},
                                                         {18, "iq3_xxs", 256, 98, "q4_k"},
                                                         {19, "iq1_s", 256, 50, "q4_k"},
                                                         {21, "iq3_s", 256, 110, "q4_k"},
                                                         {22, "iq2_s", 256, 82, "q4_k"},
                                                         {23, "iq4_xs", 256, 136, "q4_k"},
                                                         {29, "iq1_m", 256, 56, "q4_k"},
                                                         {34, "tq1_0", 256, 54, "q4_k"},
                                                         {35, "tq2_0", 256, 66, "q4_k"}});
  return all;
}

}  // namespace opscope::model_import
