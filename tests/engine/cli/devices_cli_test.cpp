// The program on a machine with a fake driver and fake libraries.

#include <fmt/format.h>

#include "engine/backends/nvidia/installation.h"
#include "engine/backends/onednn/location.h"
#include "engine/base/json.h"
#include "tests/support/expect.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

using testing::Contains;
using testing::Not;

class DevicesCli : public testing::Test {
 protected:
  /// Puts libraries for CUDA `cuda` into a folder. `minor` tells them from those in others.
  void install(const std::string& place, int cuda, int minor,
               const std::vector<std::string>& names = {"cudnn", "cublas", "nvrtc"}) const {
    const std::map<std::string, std::vector<std::string>> files{
        {"cudnn", {"libcudnn.so.9", "libcudnn_graph.so.9"}},
        {"cublas", {fmt::format("libcublasLt.so.{}", cuda)}},
        {"nvrtc",
         {fmt::format("libnvrtc.so.{}", cuda),
          fmt::format("libnvrtc-builtins.so.{}.{}", cuda, minor)}}};
    folder.write(place + "/version", fmt::format("{} {}", cuda, minor));
    for (const std::string& name : names) {
      for (const std::string& file : files.at(name)) {
        std::filesystem::copy_file(OPSCOPE_FAKE_LIBRARY, folder / place / file);
      }
    }
  }

  /// A python3 in bin/ that leaves a mark, and has its packages in site/.
  void install_python() const {
    std::filesystem::permissions(
        folder.write("bin/python3", "#!/bin/sh\ntouch python-ran\necho \"$PWD/site\"\n"),
        std::filesystem::perms::owner_all);
  }

  Outcome with_driver(const std::string& command) const {
    return shell(folder, fmt::format("unset CUDNN_ROOT VIRTUAL_ENV CONDA_PREFIX OPSCOPE_CUDA_PATH; "
                                     "export PATH=$PWD/bin:$PATH LD_LIBRARY_PATH='{}':$PWD/ld; {}",
                                     OPSCOPE_FAKE_DRIVER, command));
  }

  /// The folder then is the installation that runs.
  void copy_programs() const {
    with_driver(R"sh(program=$(command -v opscope); mkdir -p bin lib/opscope; cp "$program" bin
                     cp "${program%/*}/../lib/opscope/opscope-worker" lib/opscope)sh");
  }

  nlohmann::json gpu(const std::string& variables) const {
    return nlohmann::json::parse(with_driver(variables + " opscope devices --format json").out)
        .at("devices")
        .at(1);
  }

  std::vector<std::string> missing(const std::string& variables) const {
    return gpu(variables).at("missing");
  }

  TempFolder folder;
};

TEST_F(DevicesCli, TheBuildFetchesACudaOnlyWhereACardLacksOneThatSuitsItsDriver) {
  const auto chosen = [&](const char* variables, int built_with) {
    return std::stoi(with_driver(fmt::format("{} /usr/bin/python3 '{}/gpus.py' choose {}",
                                             variables, OPSCOPE_SCRIPTS, built_with))
                         .out);
  };
  EXPECT_EQ(chosen("FAKE_DRIVER_CUDA=12020", 0), 12);
  EXPECT_EQ(chosen("FAKE_DRIVER_CUDA=12020", 13), 12);
  EXPECT_EQ(chosen("FAKE_DRIVER_CUDA=13010", 0), 13);
  EXPECT_EQ(chosen("FAKE_DRIVER_CUDA=14000", 0), 13);
  EXPECT_EQ(chosen("FAKE_DRIVER_CUDA=13010", 12), 0);
  EXPECT_EQ(chosen("FAKE_DRIVER_CUDA=11080", 0), 0);
  EXPECT_EQ(chosen("FAKE_DRIVER_CAPABILITY=70", 0), 0);
  EXPECT_EQ(chosen("FAKE_DRIVER_CAPABILITY=0", 0), 0);
}

TEST_F(DevicesCli, TheFirstBuildIsForTheUsableCardsAlone) {
  const auto cards = [&](const char* variables) {
    return with_driver(
               fmt::format("{} /usr/bin/python3 '{}/gpus.py' cards", variables, OPSCOPE_SCRIPTS))
        .out;
  };
  EXPECT_EQ(cards("FAKE_DRIVER_CAPABILITY=89"), "89\n");
  EXPECT_EQ(cards("FAKE_DRIVER_CAPABILITY=70"), "none\n");
}

TEST_F(DevicesCli, AModuleForOtherCardsIsNotUsed) {
  copy_programs();
  folder.write("lib/opscope/opscope_cuda.so", "");
  folder.write("lib/opscope/opscope_cuda.txt", "12 75 86\n");
  const auto other_kind = Contains(HasSubstr("for another kind of GPU"));
  EXPECT_THAT(missing("FAKE_DRIVER_CAPABILITY=90"), other_kind);
  EXPECT_THAT(missing("FAKE_DRIVER_CAPABILITY=89"), Not(other_kind));
}

TEST_F(DevicesCli, ThePortableArchiveOffersItsFetcherAndFindsWhatThatBrought) {
  copy_programs();
  folder.write("fetch-cuda", "");
  install("ld", 13, 20);
  const std::string variables = "XDG_DATA_HOME=$PWD/data FAKE_DRIVER_CUDA=12040";
  EXPECT_EQ(gpu(variables)["commands"].back(), (folder / "fetch-cuda").string());
  install("data/opscope/cuda/lib", 12, 10);
  EXPECT_EQ(gpu(variables)["machine"]["cudnn"], "9.10.0");
}

TEST_F(DevicesCli, TheOneDnnThatCameWithItIsPreferredUnlessAnotherIsNamed) {
  copy_programs();
  std::filesystem::create_symlink(system_onednn().parent_path(), folder / "lib/opscope/onednn");
  const auto loads_its_own = [&](const std::string& options) {
    return with_driver("LD_DEBUG=libs opscope devices " + options +
                       " 2>&1 | grep -q \"calling init: $PWD/lib/opscope/onednn/libdnnl\"")
               .status == 0;
  };
  EXPECT_TRUE(loads_its_own(""));
  EXPECT_FALSE(loads_its_own("--onednn " + system_onednn().parent_path().string()));

  // As when both are installed in /usr/local, where the programs' run path leads.
  std::filesystem::create_symlink(system_onednn(), folder / "lib/libdnnl.so.3");
  EXPECT_TRUE(loads_its_own(""));
}

// Most tests have another worker. A PyTorch from conda needs a newer C++ runtime than the system's.
TEST_F(DevicesCli, TheRealWorkerLeavesAnInterpreterItsOwnRuntime) {
  const char* const python = std::getenv("OPSCOPE_TEST_PYTHON");
  if (python == nullptr) {
    GTEST_SKIP() << "OPSCOPE_TEST_PYTHON names no interpreter with PyTorch";
  }
  const Outcome listed = shell(
      folder, fmt::format("opscope cases --device cpu --shape m=8,n=8,k=8 --impl torch --python {}",
                          python));
  EXPECT_EQ(listed.status, 0) << listed.err;
}

TEST_F(DevicesCli, ListsAllThatIsMissingWithOneCommandForTheDriversCuda) {
  const std::string bare = "OPSCOPE_CUDA_PATH=none VIRTUAL_ENV=none ";
  const nlohmann::json found = gpu(bare + "FAKE_DRIVER_CUDA=12040 FAKE_DRIVER_CAPABILITY=70");
  EXPECT_EQ(found["available"], false);
  EXPECT_EQ(found["has_driver"], true);
  for (const char* words : {"capability 7.0", "no cuDNN 9", "no cuBLAS 12", "no NVRTC 12"}) {
    EXPECT_THAT(found["missing"].get<std::vector<std::string>>(), Contains(HasSubstr(words)));
  }
  EXPECT_EQ(found["commands"].back(),
            "unset OPSCOPE_CUDA_PATH && "
            "python3 -m pip install nvidia-cudnn-cu12 nvidia-cublas-cu12 nvidia-cuda-nvrtc-cu12");
  EXPECT_THAT(with_driver(bare + "opscope devices").out,
              HasSubstr(" && python3 -m pip install nvidia-cudnn-cu13 'nvidia-cublas==13.*' "
                        "'nvidia-cuda-nvrtc==13.*'\n"));
  EXPECT_THAT(with_driver(bare + "opscope devices --format csv").out,
              HasSubstr("missing,commands,has_driver,has_card"));
  EXPECT_THAT(missing(bare + "FAKE_DRIVER_CAPABILITY=0"),
              Contains(HasSubstr("driver shows no GPU: no CUDA-capable device is detected")));
}

TEST_F(DevicesCli, SaysThatItFallsBackToTheCpuUnlessThatWasNamed) {
  const std::string selection = " --shape sub_scale_sum:rows=1,cols=1";
  const std::string program = "OPSCOPE_CUDA_PATH=none opscope ";
  for (const std::string& command :
       {"run --max-time 0.001" + selection, "cases" + selection, "run --profile" + selection,
        "verify " + golden_files("max_pool").front().string()}) {
    const Outcome unasked = with_driver(program + command);
    EXPECT_EQ(unasked.status, 0) << unasked.err;
    EXPECT_THAT(unasked.err, HasSubstr("the default device is the CPU")) << command;
    EXPECT_THAT(unasked.err, HasSubstr("no cuDNN 9")) << command;
    EXPECT_THAT(with_driver(program + command + " --device cpu").err, Not(HasSubstr("GPU")));
  }
}

TEST_F(DevicesCli, SearchesInTheDocumentedOrder) {
  const std::string wheels = "/lib/python3.11/site-packages/nvidia/cudnn/lib";
  const std::vector<std::string> places{"pinned",
                                        "root/lib",
                                        "ld",
                                        "venv" + wheels,
                                        "conda" + wheels,
                                        "conda/lib",
                                        "opscope-cuda" + wheels,
                                        "site/nvidia/cudnn/lib"};
  install_python();
  for (int i = 0; i < std::ssize(places); ++i) {
    install(places[i], 12, 50 + i, {"cudnn"});
  }
  for (int i = 0; i < std::ssize(places); ++i) {
    const nlohmann::json found = gpu(fmt::format(
        "HOME=$PWD OPSCOPE_CUDA_PATH={} CUDNN_ROOT=root VIRTUAL_ENV=venv CONDA_PREFIX=conda",
        i == 0 ? "pinned" : ""));
    EXPECT_EQ(found["machine"]["cudnn"], fmt::format("9.{}.0", 50 + i)) << places[i];
    EXPECT_EQ(std::filesystem::exists(folder / "python-ran"), i > 0);
    std::filesystem::remove(folder / places[i] / "libcudnn.so.9");
  }
}

TEST_F(DevicesCli, AFetchedToolkitComesBeforeTheMachinesOwn) {
  install("ld", 13, 20);
  install("cuda-12/lib", 12, 10);
  folder.write("lib/opscope/opscope_cuda.so", "");
  folder.write("lib/opscope/opscope_cuda.txt", "12\n" + (folder / "cuda-12/lib").string());
  copy_programs();
  EXPECT_EQ(gpu("FAKE_DRIVER_CUDA=12040")["machine"]["cudnn"], "9.10.0");
}

TEST_F(DevicesCli, TakesTheOtherLibrariesOfCudnnsCuda) {
  install_python();
  install("site/nvidia/cublas/lib", 12, 51, {"cublas"});
  install("site/nvidia/cuda_nvrtc/lib", 12, 52, {"nvrtc"});
  install("site/nvidia/cu13/lib", 13, 53, {"cublas", "nvrtc"});
  install("12", 12, 10, {"cudnn"});
  install("13", 13, 10, {"cudnn"});
  EXPECT_EQ(gpu("CUDNN_ROOT=12")["machine"].dump(),
            R"({"cublaslt":"12.51.0","cudnn":"9.10.0","nvrtc":"12.52"})");
  EXPECT_EQ(gpu("CUDNN_ROOT=13")["machine"].dump(),
            R"({"cublaslt":"13.53.0","cudnn":"9.10.0","nvrtc":"13.53"})");
  EXPECT_THAT(missing("CUDNN_ROOT=13 FAKE_DRIVER_CUDA=12080"), Contains(HasSubstr("/13 needs 13")));
}

TEST_F(DevicesCli, NamesABrokenLibraryAndPassesOverIt) {
  install("broken", 13, 20);
  folder.write("broken/libcublasLt.so.13", "not a library");
  std::filesystem::remove(folder / "broken/libnvrtc-builtins.so.13.20");
  const std::vector<std::string> lacks = missing("OPSCOPE_CUDA_PATH=broken");
  EXPECT_THAT(lacks, Contains(HasSubstr("cuBLAS 13 did not load (broken/libcublasLt.so.13: ")));
  EXPECT_THAT(lacks, Contains(HasSubstr("libnvrtc-builtins.so.13.20 is not beside it")));

  install("whole", 13, 21);
  EXPECT_EQ(gpu("OPSCOPE_CUDA_PATH=broken:whole")["machine"].dump(),
            R"({"cublaslt":"13.21.0","cudnn":"9.20.0","nvrtc":"13.21"})");
}

TEST_F(DevicesCli, WithoutADriverItStartsNoPythonAndLoadsNothing) {
  if (nvidia::ask_driver().cuda_version > 0) {
    GTEST_SKIP() << "this machine has a driver";
  }
  install_python();
  install("ld", 13, 20);
  const nlohmann::json found = gpu("LD_LIBRARY_PATH=$PWD/ld");
  EXPECT_EQ(found["has_driver"], false);
  EXPECT_TRUE(found["machine"].empty());
  EXPECT_FALSE(std::filesystem::exists(folder / "python-ran"));
}

}  // namespace
}  // namespace opscope::test
