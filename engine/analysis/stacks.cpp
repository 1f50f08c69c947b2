#include "engine/analysis/stacks.h"

#include "engine/base/names.h"

namespace opscope {

std::string stack_of(const std::string& impl) {
  static const std::map<std::string, std::string> stacks{
      {"onednn-unfused", "onednn"}, {"cudnn", "nvidia"}, {"cudnn-unfused", "nvidia"},
      {"cublas", "nvidia"},         {"simd", "opscope"}, {"simd-q8", "opscope"},
      {"cuda", "opscope"}};
  return stacks.contains(impl) ? stacks.at(impl) : impl;
}

bool is_vendors(std::string_view stack) {
  return stack == "onednn" || stack == "nvidia";
}

bool is_users(const RunInfo& run, std::string_view stack) {
  const PlugIn* const plug_in = run.settings.device.plug_ins.find(stack);
  return plug_in != nullptr && !plug_in->is_shipped();
}

std::vector<std::string> stacks_among(const Run& run, std::span<const std::size_t> positions) {
  std::vector<std::string> stacks;
  for (const std::size_t position : positions) {
    add_once(stacks, stack_of(run.cases[position].impl));
  }
  std::ranges::stable_sort(stacks, {}, [](const std::string& stack) {
    return std::tuple(!is_vendors(stack), stack != torch_plug_in, !is_deployable(stack));
  });
  return stacks;
}

std::string stack_title(const std::string& stack) {
  static const std::map<std::string_view, std::string> titles{{"onednn", "oneDNN"},
                                                              {"nvidia", "cuDNN and cuBLAS"},
                                                              {torch_plug_in, "PyTorch"},
                                                              {"opscope", "opscope's own kernels"},
                                                              {best_of_all, "the best of all"}};
  return titles.contains(stack) ? titles.at(stack) : stack;
}

}  // namespace opscope
