#include "engine/model/set_up/variables.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cstdlib>

#include "engine/base/names.h"
#include "engine/base/text.h"

namespace opscope {
namespace {

constexpr std::string_view mark_prefix = "hidden:";

std::string mark_of(const std::string& name, const std::string& value) {
  const std::uint64_t hash = stable_hash(value + '=' + name);
  return fmt::format("{}{:04x}", mark_prefix, (hash >> 48U ^ hash >> 24U) & 0xFFFFU);
}

}  // namespace

bool may_be_secret(const std::string& name, const std::string& value) {
  constexpr std::array<std::string_view, 22> tuning_prefixes{
      "OMP_",    "GOMP_",   "KMP_",     "MKL_",           "OPENBLAS_",    "BLIS_",
      "NUMBA_",  "ONEDNN_", "DNNL_",    "CUDNN_",         "CUBLAS_",      "CUBLASLT_",
      "CUDA_",   "TORCH_",  "PYTORCH_", "TORCHINDUCTOR_", "TORCHDYNAMO_", "ATEN_",
      "TRITON_", "MALLOC_", "LD_",      "NVIDIA_TF32_"};
  constexpr std::array<std::string_view, 7> tuning_names{
      "CC", "CXX", "CUDACXX", "PATH", "PYTHONPATH", "GLIBC_TUNABLES", "OPSCOPE_CUDA_PATH"};
  constexpr std::array<std::string_view, 6> secret_words{"TOKEN", "SECRET", "PASSW",
                                                         "KEY",   "AUTH",   "CREDENTIAL"};
  const auto begins_it = [&](std::string_view prefix) { return name.starts_with(prefix); };
  const auto is_in_it = [&](std::string_view word) { return name.find(word) != std::string::npos; };
  const bool tunes =
      contains(tuning_names, name) || std::ranges::any_of(tuning_prefixes, begins_it);
  // An address can hold a password.
  return !value.empty() && (!tunes || std::ranges::any_of(secret_words, is_in_it) ||
                            value.find("://") != std::string::npos);
}

bool is_concealed(const std::string& value) {
  return value.starts_with(mark_prefix) && value.size() == mark_prefix.size() + 4;
}

Variables concealed(Variables variables) {
  for (auto& [name, value] : variables) {
    if (may_be_secret(name, value) && !is_concealed(value)) {
      value = mark_of(name, value);
    }
  }
  return variables;
}

bool reveal(Variables& variables, const std::string& name, const std::string& value) {
  const bool fits = variables.at(name) == mark_of(name, value);
  if (fits) {
    variables[name] = value;
  }
  return fits;
}

std::vector<std::string> reveal_from_environment(Variables& variables) {
  std::vector<std::string> left;
  for (const auto& [name, value] : variables) {
    const char* const own = std::getenv(name.c_str());
    if (is_concealed(value) && (own == nullptr || !reveal(variables, name, own))) {
      left.push_back(name);
    }
  }
  return left;
}

}  // namespace opscope
