#include "engine/backends/nvidia/advice.h"
#include "engine/backends/nvidia/gpus.h"
#include "engine/base/names.h"
#include "engine/report/listings/device_notes.h"
#include "engine/wording/differences.h"
#include "tests/support/expect.h"
#include "tests/support/support.h"

namespace opscope::test {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

/// Lacks nothing.
nvidia::Installation complete_installation(int cuda) {
  return {.driver = {.cuda_version = 1000 * cuda + 20, .cards = {{"T4", 75}}},
          .has_card = true,
          .module = {.cuda_major = 12},
          .searched = {.has_environment = true},
          .libraries = {{"/x/libcudnn.so.9", {9, 8, 0}},
                        {"/x/libcublasLt.so", {cuda, 0, 0}},
                        {"/x/libnvrtc.so", {cuda, 0}},
                        cuda},
          .distribution = "ubuntu"};
}

auto is_lack(const std::string& words, const std::string& command) {
  return testing::FieldsAre(HasSubstr(words), command);
}

TEST(Advice, HasNothingToSayOfLibrariesThatTheDriverCanRun) {
  for (const auto& [driver, libraries] : {std::pair{12, 12}, {13, 12}, {13, 13}, {14, 13}}) {
    nvidia::Installation found = complete_installation(libraries);
    found.driver.cuda_version = 1000 * driver;
    EXPECT_THAT(advise(found).obstacles, IsEmpty());
    EXPECT_THAT(advise(found).drawbacks, IsEmpty());
  }
}

TEST(GpuRecords, TellInstancesOfMigApartButNotWholeCardsOfOneKind) {
  const auto record_of = [](bool is_partition, const char* uuid) {
    DeviceInfo gpu{.record = {{"gpu", "H100"}}, .is_partition = is_partition};
    add_drivers_facts(gpu, {"H100", 90, uuid});
    EXPECT_EQ(gpu.uuid, uuid);
    return gpu.record;
  };
  EXPECT_THAT(differences_between(record_of(false, "a"), record_of(false, "b")), IsEmpty());
  EXPECT_THAT(differences_between(record_of(true, "a"), record_of(true, "a")), IsEmpty());
  const auto differences = differences_between(record_of(true, "a"), record_of(true, "b"));
  ASSERT_EQ(differences.size(), 1);
  EXPECT_EQ(differences[0].b, "MIG-b");
}

TEST(Advice, GivesTheDistributionsCommandForADriver) {
  nvidia::Installation found{.module = {.cuda_major = 13}, .distribution = "ubuntu"};
  EXPECT_THAT(advise(found).obstacles, ElementsAre(is_lack("no NVIDIA card was found", "")));
  found.has_card = true;
  EXPECT_THAT(advise(found).obstacles,
              ElementsAre(is_lack("no NVIDIA driver", "sudo ubuntu-drivers install")));
  found.distribution = "other";
  EXPECT_THAT(advise(found).obstacles, ElementsAre(is_lack("nvidia.com/drivers", "")));
  found.driver.is_stub = true;
  EXPECT_THAT(advise(found).obstacles, ElementsAre(is_lack("stub", "")));

  found = complete_installation(12);
  found.driver.cuda_version = 11080;
  EXPECT_THAT(advise(found).obstacles, ElementsAre(is_lack("CUDA 11.8, and opscope needs 12",
                                                           "sudo ubuntu-drivers install")));
}

TEST(Advice, PointsToANewBuildWhereTheBuildDoesNotFit) {
  nvidia::Installation found = complete_installation(12);
  found.module.cuda_major = 13;
  EXPECT_THAT(advise(found).obstacles,
              ElementsAre(is_lack("CUDA 12.2, and this build needs 13", "scripts/run")));
  found.module.cuda_major = 0;
  EXPECT_THAT(advise(found).obstacles, ElementsAre(is_lack("no CUDA module", "scripts/run")));
}

TEST(Advice, ReplacesAllLibrariesThatAreTooNewForTheDriver) {
  nvidia::Installation found = complete_installation(13);
  found.driver.cuda_version = 12080;
  EXPECT_THAT(
      advise(found).obstacles,
      ElementsAre(is_lack("CUDA 12.8, and cuDNN 9.8.0 in /x needs 13",
                          "python3 -m venv ~/opscope-cuda && . ~/opscope-cuda/bin/activate && "
                          "python3 -m pip install --force-reinstall nvidia-cudnn-cu12 "
                          "nvidia-cublas-cu12 nvidia-cuda-nvrtc-cu12")));
}

TEST(Advice, NamesTheVariablesOnlyIfTheyHoldTheUnsuitableCudnn) {
  const TempFolder folder;
  nvidia::Installation found = complete_installation(13);
  found.driver.cuda_version = 12080;
  found.libraries.cudnn.file = folder / "libcudnn.so.9";
  found.searched.folders = {folder.path()};
  EXPECT_THAT(advise(found).obstacles.at(0).what, testing::Not(HasSubstr("CUDNN_ROOT")));
  found.searched.before_wheels = 1;
  EXPECT_THAT(advise(found).obstacles.at(0).what, HasSubstr("out of CUDNN_ROOT"));
}

TEST(Advice, KeepsTheGpuUsableWithoutNvrtcAndWithAnOldCudnn) {
  nvidia::Installation found = complete_installation(12);
  found.driver.cuda_version = 13000;  // The command must follow the cuDNN that is there.
  found.libraries.nvrtc = {};
  found.libraries.cudnn.version = {9, 7, 1};
  const std::string command =
      "python3 -m pip install --upgrade nvidia-cudnn-cu12 nvidia-cuda-nvrtc-cu12";
  EXPECT_THAT(advise(found).obstacles, IsEmpty());
  EXPECT_THAT(advise(found).drawbacks,
              ElementsAre(is_lack("NHWC pooling", command), is_lack("older than 9.8", command)));
}

TEST(Advice, MakesAnEnvironmentWhereThereIsNone) {
  nvidia::Installation found = complete_installation(13);
  found.searched.has_environment = false;
  found.libraries.cublas_lt = {};
  EXPECT_THAT(advise(found).obstacles,
              ElementsAre(is_lack("no cuBLAS 13",
                                  "python3 -m venv ~/opscope-cuda && . ~/opscope-cuda/bin/activate "
                                  "&& python3 -m pip install 'nvidia-cublas==13.*'")));
}

TEST(Advice, AnOldCardIsAnObstacleOnlyIfThereIsNoOther) {
  nvidia::Installation found = complete_installation(12);
  found.driver.cards.push_back({"V100", 70});
  EXPECT_THAT(advise(found).obstacles, IsEmpty());
  found.driver.cards.erase(found.driver.cards.begin());
  EXPECT_THAT(advise(found).obstacles,
              ElementsAre(is_lack("V100 has compute capability 7.0, and opscope needs 7.5", "")));
}

TEST(Advice, ACardOnTheBusIsAGraphicsOneOfNvidias) {
  const TempFolder bus;
  const auto plug = [&](const std::string& slot, const char* vendor, const char* kind) {
    bus.write(slot + "/vendor", vendor);
    bus.write(slot + "/class", kind);
    return nvidia::has_card_on_bus(bus.path());
  };
  EXPECT_FALSE(nvidia::has_card_on_bus(bus / "absent"));
  EXPECT_FALSE(plug("other-graphics", "0x8086\n", "0x030000\n"));
  EXPECT_FALSE(plug("bridge", "0x10de\n", "0x060400\n"));
  EXPECT_TRUE(plug("gpu", "0x10de\n", "0x030200\n"));
}

TEST(Advice, TheFallbackIsNotedOnlyWhereAGpuIsExpectedAndNoneIsUsable) {
  std::vector<DeviceInfo> devices{
      {.id = "cpu"}, {.id = "cuda", .unavailable = "a; b", .lacks = {{"a", "get"}, {"b", "get"}}}};
  EXPECT_EQ(fallback_note(devices), "");
  devices[1].has_card = true;
  EXPECT_EQ(fallback_note(devices),
            "No GPU is usable, so the default device is the CPU:\n- a\n- b\n"
            "To get what is missing, run:\n  get");
  devices.push_back({.id = "cuda:1"});
  EXPECT_EQ(fallback_note(devices), "");
}

}  // namespace
}  // namespace opscope::test
