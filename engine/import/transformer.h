#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/import/layer.h"

namespace opscope {

/// A model's architecture, as far as it decides which ops run.
struct Transformer {
  std::string type;     ///< As Hugging Face names it: "llama".
  std::string dtype;    ///< That of its published weights.
  bool decodes = true;  ///< False for an encoder, which has no mask and no head.
  std::int64_t layers = 0;
  std::int64_t hidden = 0;
  std::int64_t heads = 0;
  std::int64_t kv_heads = 0;
  std::int64_t head_dim = 0;
  std::int64_t intermediate = 0;
  std::int64_t vocabulary = 0;
  bool ties_head = false;  ///< Whether the head's weights are the embeddings.

  std::string norm = "rms_norm";  ///< The op, and any field of it.
  /// The op, and any field of it: "gelu:tanh=1". `swiglu` brings a third matrix.
  std::string activation = "swiglu";
  bool has_rope = true;
  bool norms_heads = false;  ///< Each head of q and of k is normalized.
  bool fuses_qkv = false;
  std::int64_t window = 0;
  std::int64_t windowed_layers = 0;

  std::int64_t expert_layers = 0;
  std::int64_t experts = 0;
  std::int64_t experts_per_token = 0;
  std::int64_t expert_width = 0;
  std::int64_t shared_expert_width = 0;

  // A vision transformer's.
  std::int64_t image_size = 0;
  std::int64_t patch_size = 0;
  std::int64_t channels = 0;

  std::vector<std::string> left_out;
};

inline constexpr std::int64_t default_prompt = 512;
inline constexpr std::int64_t default_context = 4096;
inline constexpr std::array<std::string_view, 2> phase_names{"prefill", "decode"};

/// What to ask of a model, in every combination. An empty list means the default.
struct ModelChoices {
  std::vector<std::int64_t> prompts;
  std::vector<std::int64_t> contexts;
  std::vector<std::string> phases;
  std::vector<std::string> weights;
};

/// The layers of one network for each phase, length, weight format and batch. Identical layers are
/// merged. Throws an InputError.
std::vector<Layer> transformer_layers(const Transformer& model, const std::string& name,
                                      const ModelChoices& choices,
                                      const std::vector<std::int64_t>& batches);

}  // namespace opscope
