#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "engine/import/layer.h"

namespace opscope {

/// What a sum of its layers leaves out.
inline constexpr std::string_view around_a_decoder =
    "looking up embeddings, appending to the key-value cache and sampling";

/// Layers whose attention is alike.
struct AttentionLayers {
  std::int64_t count = 0;
  std::int64_t rope_count = 0;  ///< Those of them that have rope.
  std::int64_t kv_heads = 0;
  std::int64_t head_dim = 0;
  std::int64_t rope_dim = 0;     ///< The part of a head that rope turns.
  bool has_value_matrix = true;  ///< Otherwise the keys' matrix makes the values too.
  std::int64_t window = 0;       ///< 0 if a query sees all keys.
  bool is_chunked = false;       ///< It sees the keys in its own chunk of that length.
};

/// The cache holds each token's keys and values as one short vector, which all heads expand.
struct LatentAttention {
  std::int64_t rank = 0;        ///< Of that vector. 0 if the model has no such attention.
  std::int64_t query_rank = 0;  ///< 0 if one matrix makes the queries.
  std::int64_t v_head_dim = 0;
};

/// How a file stores a model's matrices.
struct StoredTensors {
  std::string label;  ///< Its main types: "q4_k+q6_k". Empty if it has only floats.
  /// By GGUF's name for a matrix, such as "attn_q": its type in each layer that has one.
  std::map<std::string, std::vector<std::string>> types;
};

/// A model's architecture, as far as it decides which ops run.
struct Transformer {
  std::string type;     ///< As Hugging Face names it: "llama".
  std::string dtype;    ///< That of its published weights.
  bool decodes = true;  ///< False for an encoder or a classifier, which make no text.
  bool is_causal = true;
  std::int64_t layers = 0;
  std::int64_t hidden = 0;
  std::int64_t heads = 0;
  std::int64_t vocabulary = 0;
  bool ties_head = false;  ///< Whether the head's weights are the embeddings.

  std::string norm = "rms_norm";  ///< The op, and any field of it.
  std::int64_t norms_per_layer = 2;

  AttentionLayers full;
  AttentionLayers local;
  bool norms_each_head = false;  ///< Of q and of k.
  bool norms_all_heads = false;
  bool norms_values = false;
  std::int64_t softcap = 0;
  bool has_sinks = false;
  LatentAttention latent;

  std::string activation = "silu";  ///< The op, and any field of it: "gelu:tanh=1".
  bool is_gated = true;             ///< It is multiplied by the product with a third matrix.
  std::int64_t dense_layers = 0;
  std::int64_t intermediate = 0;
  std::int64_t expert_layers = 0;
  std::int64_t experts = 0;
  std::int64_t experts_per_token = 0;
  std::int64_t expert_width = 0;
  std::int64_t shared_expert_width = 0;
  bool weighs_shared_expert = false;

  // A vision transformer's.
  std::int64_t image_size = 0;
  std::int64_t patch_size = 0;
  std::int64_t channels = 0;

  StoredTensors stored;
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
  std::vector<std::int64_t> gpus;  ///< That share it by tensor parallelism.
  bool trains = false;             ///< A training step takes the place of the phases.
};

/// The layers of one network for each phase, length, weight format, batch and number of GPUs.
/// Identical layers are merged. Throws an InputError.
std::vector<Layer> transformer_layers(const Transformer& model, const std::string& name,
                                      const ModelChoices& choices,
                                      const std::vector<std::int64_t>& batches);

}  // namespace opscope
