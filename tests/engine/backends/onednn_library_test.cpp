#include <dlfcn.h>
#include <dnnl.h>

#include <bit>

#include "engine/backends/onednn/location.h"
#include "engine/backends/onednn/onednn.h"
#include "engine/backends/onednn/onednn_abi.h"
#include "tests/support/expect.h"

namespace opscope::test {
namespace {

namespace ours = onednn::abi;

static_assert(ours::success == dnnl_success);
static_assert(ours::out_of_memory == dnnl_out_of_memory);
static_assert(ours::invalid_arguments == dnnl_invalid_arguments);
static_assert(ours::unimplemented == dnnl_unimplemented);
static_assert(ours::f16 == dnnl_f16);
static_assert(ours::bf16 == dnnl_bf16);
static_assert(ours::f32 == dnnl_f32);
static_assert(ours::s32 == dnnl_s32);
static_assert(ours::s8 == dnnl_s8);
static_assert(ours::cpu == dnnl_cpu);
static_assert(ours::stream_default_flags == dnnl_stream_default_flags);
static_assert(ours::runtime_omp == DNNL_RUNTIME_OMP);
static_assert(ours::scratchpad_mode_user == dnnl_scratchpad_mode_user);
static_assert(ours::fpmath_mode_strict == dnnl_fpmath_mode_strict);
static_assert(ours::forward_training == dnnl_forward_training);
static_assert(ours::forward_inference == dnnl_forward_inference);
static_assert(ours::convolution_direct == dnnl_convolution_direct);
static_assert(ours::pooling_max == dnnl_pooling_max);
static_assert(ours::pooling_avg_include_padding == dnnl_pooling_avg_include_padding);
static_assert(ours::pooling_avg_exclude_padding == dnnl_pooling_avg_exclude_padding);
static_assert(ours::binary_add == dnnl_binary_add);
static_assert(ours::query_impl_info_str == dnnl_query_impl_info_str);
static_assert(ours::query_scratchpad_md == dnnl_query_scratchpad_md);
static_assert(ours::query_exec_arg_md == dnnl_query_exec_arg_md);
static_assert(ours::cpu_isa_sse41 == dnnl_cpu_isa_sse41);
static_assert(ours::cpu_isa_avx2 == dnnl_cpu_isa_avx2);
static_assert(ours::cpu_isa_avx512_core == dnnl_cpu_isa_avx512_core);
static_assert(ours::arg_src == DNNL_ARG_SRC);
static_assert(ours::arg_src_1 == DNNL_ARG_SRC_1);
static_assert(ours::arg_dst == DNNL_ARG_DST);
static_assert(ours::arg_weights == DNNL_ARG_WEIGHTS);
static_assert(ours::arg_bias == DNNL_ARG_BIAS);
static_assert(ours::arg_scratchpad == DNNL_ARG_SCRATCHPAD);
static_assert(ours::arg_diff_src == DNNL_ARG_DIFF_SRC);
static_assert(ours::arg_diff_dst == DNNL_ARG_DIFF_DST);
static_assert(ours::arg_diff_weights == DNNL_ARG_DIFF_WEIGHTS);
static_assert(sizeof(ours::Version) == sizeof(dnnl_version_t));
static_assert(offsetof(ours::Version, cpu_runtime) == offsetof(dnnl_version_t, cpu_runtime));
static_assert(sizeof(ours::ExecArg) == sizeof(dnnl_exec_arg_t));
static_assert(offsetof(ours::ExecArg, memory) == offsetof(dnnl_exec_arg_t, memory));
#if DNNL_VERSION_MAJOR == 2
static_assert(ours::iterator_ends == dnnl_iterator_ends);
static_assert(ours::v2::eltwise_relu == dnnl_eltwise_relu);
static_assert(ours::v2::eltwise_swish == dnnl_eltwise_swish);
static_assert(ours::v2::eltwise_gelu_erf == dnnl_eltwise_gelu_erf);
static_assert(ours::v2::eltwise_gelu_tanh == dnnl_eltwise_gelu_tanh);
static_assert(ours::v2::use_scale_and_shift == (dnnl_use_scale | dnnl_use_shift));
static_assert(ours::v2::memory_desc_room >= sizeof(dnnl_memory_desc_t));
static_assert(ours::v2::op_desc_room >=
              std::max({sizeof(dnnl_convolution_desc_t), sizeof(dnnl_matmul_desc_t),
                        sizeof(dnnl_pooling_v2_desc_t), sizeof(dnnl_binary_desc_t),
                        sizeof(dnnl_eltwise_desc_t), sizeof(dnnl_softmax_desc_t),
                        sizeof(dnnl_layer_normalization_desc_t)}));
#else
static_assert(ours::iterator_ends == dnnl_last_impl_reached);
static_assert(ours::v3::eltwise_relu == dnnl_eltwise_relu);
static_assert(ours::v3::eltwise_swish == dnnl_eltwise_swish);
static_assert(ours::v3::eltwise_gelu_erf == dnnl_eltwise_gelu_erf);
static_assert(ours::v3::eltwise_gelu_tanh == dnnl_eltwise_gelu_tanh);
static_assert(ours::v3::use_scale_and_shift == (dnnl_use_scale | dnnl_use_shift));
#endif

std::string refusal_to_load(const std::filesystem::path& folder) {
  return refusal([&] { load_onednn({.onednn = folder.string()}); });
}

TEST(OneDnnLibrary, NeverTakesTheSystemsForABadFolder) {
  const TempFolder folder;
  EXPECT_THAT(refusal_to_load(folder / "missing"), HasSubstr("there is no folder"));
  EXPECT_THAT(refusal_to_load(folder.path()), HasSubstr("has no oneDNN"));
  EXPECT_THAT(refusal_to_load(folder.path()), HasSubstr("micromamba create"));
  folder.write("lib/libdnnl.so.3", "text");
  EXPECT_THAT(refusal_to_load(folder.path()), HasSubstr("libdnnl.so.3: it does not load: "));
}

TEST(OneDnnLibrary, IsFoundInEachPlaceAndTheNewerFirst) {
  for (const std::string place : {"lib/", "lib64/", "lib/x86_64-linux-gnu/", "src/", ""}) {
    const TempFolder folder;
    for (const char* const name : {"libdnnl.so.2", "libdnnl.so.3"}) {
      const std::filesystem::path library = folder.write(place + name, "");
      EXPECT_EQ(onednn_library_in(folder.path()), library);
    }
  }
}

TEST(OneDnnLibrary, RefusesOtherVersionsAndOtherThreads) {
  const TempFolder folder;
  std::filesystem::create_symlink(OPSCOPE_FAKE_ONEDNN, folder / "libdnnl.so.3");
  void* const fake = dlopen(OPSCOPE_FAKE_ONEDNN, RTLD_NOW);
  ASSERT_NE(fake, nullptr);
  ours::Version& version = *reinterpret_cast<ours::Version* (*)()>(dlsym(fake, "dnnl_version"))();
  version = {2, 5, 1, "", DNNL_RUNTIME_OMP, 0};
  EXPECT_THAT(refusal_to_load(folder.path()), HasSubstr("it is oneDNN 2.5.1"));
  version = {4, 6, 0, "", DNNL_RUNTIME_OMP, 0};
  EXPECT_THAT(refusal_to_load(folder.path()), HasSubstr("it is oneDNN 4.6.0"));
  version = {3, 1, 0, "", DNNL_RUNTIME_TBB, 0};
  EXPECT_THAT(refusal_to_load(folder.path()), HasSubstr("its threading runtime is tbb"));
}

TEST(OneDnnLibrary, TheSystemsHasAFullPath) {
  const std::filesystem::path library = system_onednn();
  EXPECT_TRUE(library.is_absolute());
  EXPECT_TRUE(std::filesystem::is_regular_file(library));
}

TEST(OneDnnLibrary, AsksForMemoryAsTheHeaderDoes) {
  EXPECT_EQ(std::bit_cast<void*>(ours::memory_allocate),
            DNNL_MEMORY_ALLOCATE);  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace
}  // namespace opscope::test
