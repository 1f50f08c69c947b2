#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// How each family of models differs from Llama, in the words of Hugging Face's configs.
namespace opscope::model_import {

/// Which layers see only some keys, where a config has no `layer_types`.
enum class Windows : std::uint8_t {
  none,
  all,
  from_max_window_layers,
  even_below_max_window_layers,
  all_but_each_nth,         ///< By `sliding_window_pattern`, counting from 1.
  all_but_first_of_each_n,  ///< The same, counting from 0.
  without_rope,
  chunks_with_rope
};

enum class Experts : std::uint8_t {
  none,
  routed,
  with_a_gated_one,  ///< It is shared, and has its own weight.
  beside_dense_block
};

/// What q and k are normalized over.
enum class HeadNorms : std::uint8_t { none, each_head, all_heads };

struct Family {
  std::string_view types;  ///< With spaces between them. Its stock classes are named after these.
  /// As JSON: the library's values for absent fields. A switch such as `use_qk_norm` counts only in
  /// a family that has it here.
  std::string_view defaults = "{}";
  /// The same for sizes, which only a `text_config` omits.
  std::string_view sizes = "{}";
  /// As JSON: Llama's name for a field, and this family's.
  std::string_view names = "{}";

  bool is_encoder = false;
  bool has_layer_norms = false;
  int norms_per_layer = 2;
  HeadNorms head_norms = HeadNorms::none;
  bool norms_values = false;
  bool has_rope = true;
  bool has_sinks = false;
  bool is_gated = true;
  Windows windows = Windows::none;
  Experts experts = Experts::none;
};

std::span<const Family> families();

/// Something that no op of ours can stand for.
struct Obstacle {
  std::string_view signs;  ///< With spaces between them.
  std::string_view what;
};

/// Throws an InputError if a `model_type`, or an architecture's name in GGUF, has such a thing.
void refuse_obstacles_of_type(const std::string& type);
/// Their signs are fields that are set.
std::span<const Obstacle> obstacles_by_field();

}  // namespace opscope::model_import
