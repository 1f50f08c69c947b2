// The CUDA module with the libraries that the programs would find. It needs no GPU.
//
// OPSCOPE_TEST_LIBRARIES names the versions that must get loaded, as "cublaslt=V,cudnn=V,nvrtc=V",
// and OPSCOPE_TEST_LIBRARIES_IN a folder that must hold them all. With the first, nothing is
// skipped.

#include <dlfcn.h>

#include <fstream>
#include <set>

#include "engine/backends/nvidia/installation.h"
#include "engine/base/json.h"
#include "engine/base/names.h"
#include "tests/support/expect.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

/// Loads them once, even without a driver.
const nvidia::Libraries& loaded_libraries() {
  const nvidia::Installation& found = nvidia::installation();
  static const nvidia::Libraries libraries =
      found.driver.cuda_version > 0
          ? found.libraries
          : nvidia::load_libraries(nvidia::search_path(found.module.toolkit).folders, 12);
  return libraries;
}

/// The files in this process's memory with a name that starts so.
std::set<std::filesystem::path> mapped_files(std::string_view start) {
  std::set<std::filesystem::path> files;
  std::ifstream maps("/proc/self/maps");
  for (std::string line; std::getline(maps, line);) {
    const std::filesystem::path file = line.substr(std::min(line.find('/'), line.size()));
    if (file.filename().string().starts_with(start)) {
      files.insert(file);
    }
  }
  return files;
}

class LoadedModule : public testing::Test {
 protected:
  void SetUp() override {
    const nvidia::ModuleFile file = nvidia::find_module();
    const nvidia::Libraries& libraries = loaded_libraries();
    if (file.cuda_major == 0 || !libraries.cublas_lt.loaded() ||
        libraries.cudnn.version < std::vector{9, 8}) {
      constexpr const char* needs = "it needs the CUDA module, cuBLAS, and cuDNN 9.8 or later";
      ASSERT_FALSE(std::getenv("OPSCOPE_TEST_LIBRARIES")) << needs;
      GTEST_SKIP() << needs;
    }
    module_ = &nvidia::load_module(file);
  }

  std::vector<std::string> plan(const std::string& key) const {
    nlohmann::json properties = nlohmann::json::parse(slurp(data_path("h100-deviceprop.json")));
    properties.emplace("memoryBusWidth", 5120);  // cuDNN 9.29 requires it.
    return module_->plan(make_case(key).problem, properties.dump());
  }

 private:
  const CudaModule* module_ = nullptr;
};

TEST_F(LoadedModule, PlansEachPassAndAPoolingForAnH100) {
  const std::string layer = ":n=32,c=64,h=56,w=56,k=64,r=3,s=3,layout=nhwc,dtype=";
  for (const std::string& key : std::vector<std::string>{
           "conv_fwd" + layer + "f32", "conv_fwd" + layer + "f16", "conv_fwd" + layer + "s8",
           "conv_bwd_data" + layer + "bf16", "conv_bwd_weights" + layer + "f16",
           "conv_bias_relu" + layer + "f16",
           "max_pool:n=32,c=64,h=56,w=56,r=2,s=2,layout=nchw,dtype=f32"}) {
    const std::vector<std::string> engines = plan(key);
    EXPECT_THAT(engines, testing::Not(testing::IsEmpty())) << key;
    EXPECT_THAT(engines, testing::Each(testing::StartsWith("eng"))) << key;
  }
  EXPECT_THROW(plan("conv_bwd_weights" + layer + "s8"), Unsupported);
}

TEST_F(LoadedModule, UsesOneCopyOfEachLibraryAndAllOfOneCudnn) {
  plan("conv_fwd:n=8,c=64,h=8,w=8,k=64,r=3,s=3,dtype=f16");  // cuDNN now has loaded its parts.
  const nvidia::Libraries& libraries = loaded_libraries();
  const std::filesystem::path cudnn = std::filesystem::canonical(libraries.cudnn.file);
  EXPECT_GE(mapped_files("libcudnn").size(), 4);
  for (const std::filesystem::path& part : mapped_files("libcudnn")) {
    EXPECT_EQ(part.parent_path(), cudnn.parent_path());
  }
  EXPECT_THAT(mapped_files("libcublasLt"),
              testing::ElementsAre(std::filesystem::canonical(libraries.cublas_lt.file)));
  EXPECT_EQ(libraries.cublas_lt.version.at(0), libraries.cuda_major);
  EXPECT_EQ(dlsym(RTLD_DEFAULT, "nvrtcVersion") != nullptr, libraries.nvrtc.loaded());
}

TEST_F(LoadedModule, HasTheLibrariesThatWereAskedFor) {
  const char* const versions = std::getenv("OPSCOPE_TEST_LIBRARIES");
  const char* const folder = std::getenv("OPSCOPE_TEST_LIBRARIES_IN");
  if (!versions || !folder) {
    GTEST_SKIP() << "OPSCOPE_TEST_LIBRARIES and OPSCOPE_TEST_LIBRARIES_IN ask for none";
  }
  const auto fact = [](const auto& entry) { return entry.first + '=' + entry.second; };
  EXPECT_EQ(join(names_of(nvidia::record_of(loaded_libraries()), fact), ","), versions);
  for (const char* const start : {"libcudnn", "libcublasLt", "libnvrtc.", "libnvrtc-builtins"}) {
    const std::vector<std::string> files = names_of(mapped_files(start));
    EXPECT_THAT(files, testing::Not(testing::IsEmpty())) << start;
    EXPECT_THAT(files,
                testing::Each(testing::StartsWith(std::filesystem::canonical(folder).string())));
  }
}

}  // namespace
}  // namespace opscope::test
