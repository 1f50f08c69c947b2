#include "engine/wording/meanings.h"

#include <map>

namespace opscope {

std::string with_meaning(const std::string& name) {
  static const std::map<std::string, const char*> meanings{
      {"native", "the layout that the library likes best"},
      {"nchw", "channels first"},
      {"nhwc", "channels last"},
      {"onednn", "the oneDNN library"},
      {"onednn-unfused", "oneDNN, with bias and ReLU as separate ops"},
      {"simd", "opscope's own kernels"},
      {"simd-q8", "opscope's own kernels, with inputs rounded to 8 bits"},
      {"cudnn", "the cuDNN library"},
      {"cudnn-unfused", "cuDNN, with bias and ReLU as separate ops"},
      {"cublas", "the cuBLASLt library"},
      {"cuda", "opscope's own GPU kernels"},
      {"torch", "PyTorch"},
      {"f32", "32-bit floats"},
      {"tf32", "32-bit floats, multiplied with 11 bits"},
      {"f16", "16-bit floats"},
      {"bf16", "16-bit floats with the range of f32"},
      {"f8", "8-bit floats"},
      {"s8", "8-bit integers (INT8)"},
      {"u8", "unsigned 8-bit integers"},
      {"s16", "16-bit integers"},
      {"s32", "32-bit integers"},
      {"q8_0", "8 bits, in ggml's blocks"},
      {"q4_0", "4 bits, in ggml's blocks"},
      {"prefill", "reading the prompt"},
      {"decode", "making one more token"}};
  return meanings.contains(name) ? name + ": " + meanings.at(name) : name;
}

}  // namespace opscope
