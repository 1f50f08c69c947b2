#pragma once

#include "engine/model/run.h"

namespace opscope {

// A stack is what someone could ship: a vendor's libraries, PyTorch, a user's kernel with the
// vendor's libraries behind it, or opscope's own kernels, which nobody can.

/// Stands for the fastest of all implementations, layer by layer.
inline constexpr std::string_view best_of_all = "best";

/// "onednn", "nvidia", "opscope", or else the implementation's own name.
std::string stack_of(const std::string& impl);
inline bool is_deployable(std::string_view stack) {
  return stack != "opscope" && stack != best_of_all;
}
bool is_vendors(std::string_view stack);
bool is_users(const RunInfo& run, std::string_view stack);

/// Those of the cases at `positions`: the vendor's, PyTorch, the user's kernels, and then ours.
std::vector<std::string> stacks_among(const Run& run, std::span<const std::size_t> positions);

/// "oneDNN", "opscope's own kernels" or "the best of all".
std::string stack_title(const std::string& stack);

}  // namespace opscope
