#include "engine/backends/cuda/cublas.h"

#include <fmt/format.h>

#include <array>
#include <span>

#include "engine/base/errors.h"

namespace opscope {
namespace {

/// A deleter. The function's address would be bound when the module is loaded, which a plug-in's
/// worker does without the library.
template <auto Destroy>
constexpr auto calling = [](auto* handle) { Destroy(handle); };

void check_cublas(cublasStatus_t status, std::string_view doing) {
  if (status == CUBLAS_STATUS_SUCCESS) {
    return;
  }
  const std::string message =
      fmt::format("cuBLASLt could not {}: {}", doing, cublasLtGetStatusString(status));
  if (status == CUBLAS_STATUS_ALLOC_FAILED) {
    throw OutOfMemory(message);
  }
  throw std::runtime_error(message);
}

cudaDataType_t cuda_type(Dtype dtype) {
  switch (dtype) {
    case Dtype::f16:
      return CUDA_R_16F;
    case Dtype::bf16:
      return CUDA_R_16BF;
    case Dtype::f8:
      return CUDA_R_8F_E4M3;
    case Dtype::s8:
      return CUDA_R_8I;
    case Dtype::s32:
      return CUDA_R_32I;
    default:
      return CUDA_R_32F;
  }
}

cublasComputeType_t compute_type(Dtype dtype) {
  if (dtype == Dtype::s8) {
    return CUBLAS_COMPUTE_32I;
  }
  return dtype == Dtype::tf32 ? CUBLAS_COMPUTE_32F_FAST_TF32 : CUBLAS_COMPUTE_32F;
}

/// `Set` is one of the functions that set an attribute. Its address is not taken either.
template <auto Set, class Object, class Name, class Value>
void set_attribute(const Object& object, Name name, const Value& value) {
  check_cublas(Set(object.get(), name, static_cast<const void*>(&value), sizeof(Value)),
               "set an attribute");
}

/// `rows` and `columns` are those of op(matrix).
std::shared_ptr<cublasLtMatrixLayoutOpaque_t> make_layout(Dtype dtype, std::int64_t batch,
                                                          std::int64_t rows, std::int64_t columns,
                                                          bool transposed) {
  if (transposed) {
    std::swap(rows, columns);
  }
  cublasLtMatrixLayout_t made = nullptr;
  check_cublas(cublasLtMatrixLayoutCreate(&made, cuda_type(dtype), rows, columns, rows),
               "describe a matrix");
  std::shared_ptr<cublasLtMatrixLayoutOpaque_t> layout(made, calling<cublasLtMatrixLayoutDestroy>);
  set_attribute<cublasLtMatrixLayoutSetAttribute>(layout, CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT,
                                                  static_cast<std::int32_t>(batch));
  set_attribute<cublasLtMatrixLayoutSetAttribute>(
      layout, CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET, rows * columns);
  return layout;
}

}  // namespace

std::string gemm_algorithm_name(const cublasLtMatmulAlgo_t& algorithm) {
  // cuBLASLt refuses a buffer that is not of the attribute's own size.
  const auto read = [&](cublasLtMatmulAlgoConfigAttributes_t name, auto value) {
    std::size_t written = 0;
    check_cublas(
        cublasLtMatmulAlgoConfigGetAttribute(&algorithm, name, &value, sizeof(value), &written),
        "describe an algorithm");
    return value;
  };
  return fmt::format(
      "algo{}_tile={}_stages={}_splitk={}_cluster={}_swizzle={}_reduction={}_custom={}_inner={}",
      read(CUBLASLT_ALGO_CONFIG_ID, std::int32_t{}),
      read(CUBLASLT_ALGO_CONFIG_TILE_ID, std::uint32_t{}),
      read(CUBLASLT_ALGO_CONFIG_STAGES_ID, std::uint32_t{}),
      read(CUBLASLT_ALGO_CONFIG_SPLITK_NUM, std::int32_t{}),
      read(CUBLASLT_ALGO_CONFIG_CLUSTER_SHAPE_ID, std::uint16_t{}),
      read(CUBLASLT_ALGO_CONFIG_CTA_SWIZZLING, std::uint32_t{}),
      read(CUBLASLT_ALGO_CONFIG_REDUCTION_SCHEME, std::uint32_t{}),
      read(CUBLASLT_ALGO_CONFIG_CUSTOM_OPTION, std::uint32_t{}),
      read(CUBLASLT_ALGO_CONFIG_INNER_SHAPE_ID, std::uint16_t{}));
}

GemmDescriptors::GemmDescriptors(const GemmCall& call)
    : a(make_layout(call.dtype, call.batch, call.m, call.k, call.transposes_a)),
      b(make_layout(call.dtype, call.batch, call.k, call.n, call.transposes_b)),
      c(make_layout(call.out_dtype, call.batch, call.m, call.n, false)) {
  cublasLtMatmulDesc_t made = nullptr;
  check_cublas(cublasLtMatmulDescCreate(&made, compute_type(call.dtype),
                                        call.dtype == Dtype::s8 ? CUDA_R_32I : CUDA_R_32F),
               "describe a product");
  operation.reset(made, calling<cublasLtMatmulDescDestroy>);
  for (const auto& [name, transposes] : {std::pair{CUBLASLT_MATMUL_DESC_TRANSA, call.transposes_a},
                                         {CUBLASLT_MATMUL_DESC_TRANSB, call.transposes_b}}) {
    set_attribute<cublasLtMatmulDescSetAttribute>(operation, name,
                                                  transposes ? CUBLAS_OP_T : CUBLAS_OP_N);
  }
}

Cublas::Cublas(cudaStream_t stream) : stream_(stream) {
  cublasLtHandle_t made = nullptr;
  check_cublas(cublasLtCreate(&made), "start");
  handle_.reset(made, calling<cublasLtDestroy>);
}

std::vector<cuda::Candidate> Cublas::plan(const GemmCall& call,
                                          std::int64_t workspace_limit) const {
  const GemmDescriptors on(call);
  cublasLtMatmulPreference_t made = nullptr;
  check_cublas(cublasLtMatmulPreferenceCreate(&made), "make a preference");
  const std::shared_ptr<cublasLtMatmulPreferenceOpaque_t> preference(
      made, calling<cublasLtMatmulPreferenceDestroy>);
  set_attribute<cublasLtMatmulPreferenceSetAttribute>(preference,
                                                      CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES,
                                                      static_cast<std::uint64_t>(workspace_limit));
  for (const auto matrix :
       {CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES,
        CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES, CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES}) {
    set_attribute<cublasLtMatmulPreferenceSetAttribute>(preference, matrix, call.alignment);
  }
  // The parts of a split sum must not be rounded to 16 bits.
  set_attribute<cublasLtMatmulPreferenceSetAttribute>(
      preference, CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK,
      static_cast<std::uint32_t>(size_of(call.out_dtype) == 2
                                     ? CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE
                                     : CUBLASLT_REDUCTION_SCHEME_MASK));

  std::array<cublasLtMatmulHeuristicResult_t, 64> offers{};
  int count = 0;
  const cublasStatus_t status = cublasLtMatmulAlgoGetHeuristic(
      handle_.get(), on.operation.get(), on.a.get(), on.b.get(), on.c.get(), on.c.get(),
      preference.get(), offers.size(), offers.data(), &count);
  if (status == CUBLAS_STATUS_NOT_SUPPORTED || status == CUBLAS_STATUS_INVALID_VALUE) {
    return {};
  }
  check_cublas(status, "find an algorithm");

  std::vector<cuda::Candidate> plans;
  for (const cublasLtMatmulHeuristicResult_t& offer : std::span(offers).first(count)) {
    const auto launch = [this, on, offer,
                         is_integer = call.dtype == Dtype::s8](const cuda::Operands& buffers) {
      if (buffers.inputs.size() > 2) {
        set_attribute<cublasLtMatmulDescSetAttribute>(
            on.operation, CUBLASLT_MATMUL_DESC_B_SCALE_POINTER, buffers.inputs[2]);
        set_attribute<cublasLtMatmulDescSetAttribute>(
            on.operation, CUBLASLT_MATMUL_DESC_A_SCALE_POINTER, buffers.inputs[3]);
      }
      // The factors have the scale's type. Zero is the same bits in both.
      const std::int32_t one = is_integer ? 1 : std::bit_cast<std::int32_t>(1.0F);
      const std::int32_t zero = 0;
      check_cublas(cublasLtMatmul(handle_.get(), on.operation.get(), &one, buffers.inputs[1],
                                  on.a.get(), buffers.inputs[0], on.b.get(), &zero, buffers.output,
                                  on.c.get(), buffers.output, on.c.get(), &offer.algo,
                                  buffers.workspace, offer.workspaceSize, stream_),
                   "launch a product");
    };
    if (offer.state == CUBLAS_STATUS_SUCCESS) {
      plans.push_back({gemm_algorithm_name(offer.algo),
                       static_cast<std::int64_t>(offer.workspaceSize), launch});
    }
  }
  return plans;
}

}  // namespace opscope
