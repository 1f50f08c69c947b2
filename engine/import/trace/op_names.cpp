#include "engine/import/trace/op_names.h"

#include <algorithm>
#include <array>
#include <cctype>
#include <set>

#include "engine/import/foreign_text.h"
#include "engine/import/trace/aten_ops.h"

namespace opscope::trace_import {
namespace {

bool is_a_view(const std::string& name) {
  // Some of these may copy, and then the copy inside them is listed.
  static const std::set<std::string> views{"t",          "transpose",
                                           "permute",    "expand",
                                           "expand_as",  "slice",
                                           "select",     "narrow",
                                           "split",      "split_with_sizes",
                                           "chunk",      "unbind",
                                           "flatten",    "unflatten",
                                           "alias",      "detach",
                                           "detach_",    "contiguous",
                                           "clone",      "to",
                                           "_to_copy",   "type_as",
                                           "item",       "_local_scalar_dense",
                                           "lift_fresh", "result_type",
                                           "is_nonzero", "resize_",
                                           "numpy_T",    "dropout",
                                           "dropout_"};
  return views.contains(name.substr(name.find(':') + 2)) ||
         has_any_part(name, {"view", "reshape", "squeeze", "empty", "as_strided", "resolve_"});
}

/// For a name outside "aten::".
bool is_pytorchs_own(const std::string& name) {
  if (has_part(name, "::")) {
    return name.starts_with("profiler::") ||
           (name.starts_with("torch::autograd::") && !has_part(name, "CppNode"));
  }
  // It numbers its own steps of the backward pass.
  return (has_part(name, "Backward") &&
          std::isdigit(static_cast<unsigned char>(name.back())) != 0) ||
         name == "detach" || name == "detach_" || name == "CopySlices" || name == "CopyBackwards" ||
         name == "PythonSubclass" || name == "PythonDispatchMode" ||
         name.starts_with("_NoopSaveInputs") ||
         has_any_part(name, {"Compiled", "Dynamo", "Pregraph", "AOTDispatcher"});
}

}  // namespace

Role role_of(const std::string& name) {
  if (name.starts_with("aten::")) {
    const Role otherwise = is_a_view(name) ? Role::free : Role::other;
    return is_layer(name) ? Role::layer : otherwise;
  }
  if (name.starts_with("autograd::engine")) {
    return Role::backward_step;
  }
  if (name.starts_with("Optimizer.step")) {
    return Role::optimizer;
  }
  if (name.ends_with("(dynamo_timed)") || name == "dynamo" || name == "entire_frame_compile") {
    return Role::compiling;
  }
  if ((name.starts_with("cu") || name.starts_with("hip")) && has_part(name, "Launch") &&
      has_part(name, "Kernel")) {
    return Role::launch;
  }
  return is_pytorchs_own(name) ? Role::free : Role::custom;
}

bool hands_on(const std::string& outer, const std::string& inner) {
  const auto share = [&](const char* kind) {
    return has_part(outer, kind) && has_part(inner, kind);
  };
  const auto is_a_product = [](const std::string& name) {
    return name.ends_with("mm") || name == "aten::_addmm_activation" || name == "aten::linear";
  };
  return outer == inner || (is_a_product(outer) && is_a_product(inner)) ||
         (outer == "aten::convolution" && inner == "aten::_convolution") ||
         std::ranges::any_of(
             std::array{"scaled_dot_product", "layer_norm", "rms_norm", "batch_norm", "max_pool"},
             share);
}

Cost cost_of(const std::string& name) {
  const bool is_known =
      name.starts_with("aten::") || has_any_part(name, {"triton_poi", "triton_red", "triton_per"});
  const bool is_heavy =
      has_any_part(name, {"conv1d",  "conv2d",        "conv3d",       "conv_",      "convolution",
                          ":linear", "mkldnn_linear", "matmul",       "_mm",        "attention",
                          "einsum",  "lstm",          "gru",          "rnn",        "fft",
                          "linalg_", "cdist",         "::_trilinear", "::bilinear", "transformer"});
  return !is_known || is_heavy || name.ends_with("mm") || name.ends_with("mv") ? Cost::high
                                                                               : Cost::slight;
}

}  // namespace opscope::trace_import
