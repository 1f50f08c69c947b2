// Plug-ins on the stand-in for a GPU in tests/support/faulty_backends.cpp. Its memory is the host's
// and its times are made up, so these show the host's logic and nothing of a real GPU.

#include <dlfcn.h>

#include "engine/base/files.h"
#include "tests/support/plug_ins.h"

namespace opscope::test {
namespace {

using nlohmann::json;
using testing::HasSubstr;

class GpuPlugIn : public PlugInTest {
 protected:
  Outcome on_stand_in(const std::string& file, const std::string& source,
                      const std::string& options) const {
    folder.write(file, source);
    return shell(folder, "OPSCOPE_WORKER=" OPSCOPE_FAULTY_WORKER
                         " opscope run --format json --max-time 0.1 --python " +
                             python() + " --kernel " + file + ' ' + options);
  }

  json results_of(const std::string& file, const std::string& source,
                  const std::string& options = "--impl mine --shape m=48,n=96,k=80") const {
    const Outcome outcome = on_stand_in(file, source, options);
    EXPECT_LT(outcome.status, 2) << outcome.err;
    const json document = json::parse(outcome.out);
    EXPECT_EQ(document["run"]["device"], "cuda:0");
    return document["results"];
  }

  json result_in_c(const std::string& body) const {
    return results_of("mine.c", "#define OPSCOPE_FOR_CUDA\n" + c_matmul(body))[0];
  }
};

TEST_F(GpuPlugIn, AKernelGetsDeviceTensorsAndTheStream) {
  expect_verdict(
      result_in_c(R"(if (call->output.device_type != 2 || !call->stream || call->threads) {
                                  return OPSCOPE_FAIL("it is not on a GPU");
                                }
                                multiply();)"),
      "ok");
}

TEST_F(GpuPlugIn, TheGuardsHoldThere) {
  expect_verdict(result_in_c("if (calls < 12) multiply();"), "wrong", "timed launch");
  expect_verdict(result_in_c("multiply(); c[m * n + 999] = 0;"), "error", "wrote past the end");
  expect_verdict(result_in_c("multiply(); c[0] += b[k * n];"), "wrong", "not finite");
  expect_verdict(result_in_c("multiply(); a[0] = 0;"), "error", "changed its input");
  expect_verdict(result_in_c("multiply(); *(int*)call->stream = 2000;"), "error", "another stream");
}

TEST_F(GpuPlugIn, ALibraryBesideItIsTimedSinglyToo) {
  const json results =
      results_of("mine.c", R"(#define OPSCOPE_FOR_CUDA
    #include <opscope/kernel.h>
    OPSCOPE_KERNEL(sub_scale_sum) {
      const float *x1 = call->inputs[0].data, *x2 = call->inputs[1].data;
      for (int i = 0; i < 64; ++i) ((float*)call->output.data)[i] = (x1[i] - x2[i]) * 0.023f + x2[i];
      return OPSCOPE_OK;
    })",
                 "--kernel-flags=-ffp-contract=off --shape sub_scale_sum:rows=8,cols=8");
  EXPECT_EQ(results[0]["impl"], "cuda");
  EXPECT_THAT(results[0]["warnings"].dump(), HasSubstr("timed singly"));
  expect_verdict(results[1], "ok");
}

TEST_F(GpuPlugIn, AKernelForTheCpuMakesThatTheDefaultDevice) {
  const std::string source = c_matmul("multiply();");
  EXPECT_EQ(json::parse(on_stand_in("mine.c", source, "--shape m=4,n=4,k=4").out)["run"]["device"],
            "cpu");
  EXPECT_THAT(on_stand_in("mine.c", source, "--device cuda:0").err,
              HasSubstr("does not run on cuda:0"));
}

TEST_F(GpuPlugIn, PyTorchGetsCudaTensorsTheStreamAndNoTf32) {
  if (const std::string lack = lack_of("torch"); !lack.empty()) {
    GTEST_SKIP() << lack;
  }
  // The kernel has PyTorch take the stand-in's tensors for the host's, which they are.
  expect_verdict(results_of("mine.py", R"(import ctypes, torch
seen = {}
def from_dlpack(capsule, real=torch.from_dlpack):
    pointer = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        ("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")
    device_type = ctypes.c_int.from_address(pointer + 8)
    assert device_type.value == 2
    device_type.value = 1
    return real(capsule)
torch.from_dlpack = from_dlpack
torch.cuda.is_available = lambda: True
torch.cuda.set_device = lambda number: seen.update(device=number)
torch.cuda.ExternalStream = lambda handle, device: handle
torch.cuda.set_stream = lambda stream: seen.update(stream=stream)
devices = ["cuda"]
def matmul(a, b):
    assert seen["device"] == 0 and seen["stream"] != 0
    assert not torch.backends.cuda.matmul.allow_tf32 and not torch.backends.cudnn.allow_tf32
    return a @ b
)")[0],
                 "ok");
}

TEST(CudaModuleForPlugIns, LoadsWithoutNvidiasLibraries) {
  const std::filesystem::path module = library_folder() / "opscope_cuda.so";
  if (!std::filesystem::exists(module)) {
    GTEST_SKIP() << "this build has no CUDA module";
  }
  ASSERT_EQ(dlsym(RTLD_DEFAULT, "cudnnCreate"), nullptr);
  EXPECT_NE(dlopen(module.c_str(), RTLD_LAZY | RTLD_LOCAL), nullptr) << dlerror();
}

}  // namespace
}  // namespace opscope::test
