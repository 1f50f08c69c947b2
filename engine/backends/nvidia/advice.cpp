#include "engine/backends/nvidia/advice.h"

#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "engine/base/names.h"
#include "engine/base/text.h"

namespace opscope::nvidia {
namespace {

constexpr int oldest_capability = 75;
constexpr int oldest_cuda_major = 12;
constexpr int oldest_tested_cudnn_minor = 8;
constexpr const char* build_again = "scripts/run";
constexpr const char* about_building =
    "use the portable archive, or build opscope on this machine, which fetches a CUDA to suit the "
    "driver";

std::string what_the_driver_supports(const Driver& driver) {
  return fmt::format("the NVIDIA driver supports CUDA {}.{}", driver.cuda_version / 1000,
                     driver.cuda_version % 1000 / 10);
}

Lack lack_of_driver(const Installation& found, const std::string& what) {
  if (found.distribution == "ubuntu") {
    return {what + " (reboot after installing)", "sudo ubuntu-drivers install"};
  }
  if (found.distribution == "debian") {
    return {what + " (it is in Debian's non-free section; reboot after installing)",
            "sudo apt-get install linux-headers-amd64 nvidia-driver libcuda1"};
  }
  return {what + " (see https://www.nvidia.com/drivers)"};
}

void advise_on_driver(const Installation& found, Advice& advice) {
  const Driver& driver = found.driver;
  if (driver.is_stub) {
    const Lack stub{"the libcuda.so.1 that was found is the toolkit's stub, not NVIDIA's driver"};
    advice.obstacles.push_back(stub);
    return;
  }
  if (driver.cuda_version == 0) {
    advice.obstacles.push_back(
        found.has_card ? lack_of_driver(found, "no NVIDIA driver is installed")
                       : Lack{"no NVIDIA driver is installed, and no NVIDIA card was found"});
    return;
  }
  if (driver.cuda_version / 1000 < oldest_cuda_major) {
    advice.obstacles.push_back(
        lack_of_driver(found, fmt::format("{}, and opscope needs {} or later",
                                          what_the_driver_supports(driver), oldest_cuda_major)));
  } else if (cuda_major_for(driver) < found.module.cuda_major) {
    advice.obstacles.push_back(
        {fmt::format("{}, and this build needs {}: update the driver, or {}",
                     what_the_driver_supports(driver), found.module.cuda_major, about_building),
         build_again});
  }
  if (driver.cards.empty()) {
    advice.obstacles.push_back({"the NVIDIA driver shows no GPU" +
                                (driver.error.empty() ? "" : ": " + driver.error) +
                                " (look at nvidia-smi and CUDA_VISIBLE_DEVICES)"});
  } else if (std::ranges::all_of(driver.cards,
                                 [](const Card& card) { return lack_of(card).has_value(); })) {
    for (const Card& card : driver.cards) {
      advice.obstacles.push_back(*lack_of(card));
    }
  }
}

/// Its code would also run on a card of a later kind, but not as that card's own code does.
void advise_on_module(const Installation& found, Advice& advice) {
  const std::vector<int>& built = found.module.only_cards;
  if (found.module.cuda_major == 0) {
    advice.obstacles.push_back(
        {fmt::format(
             "this build has no CUDA module: {}. If it was copied from a machine that has a "
             "CUDA toolkit, scripts/build programs makes one there",
             about_building),
         build_again});
  }
  for (const Card& card : found.driver.cards) {
    const auto is_of_its_kind = [&](int number) { return number / 10 == card.capability / 10; };
    if (!built.empty() && !lack_of(card) && std::ranges::none_of(built, is_of_its_kind)) {
      advice.obstacles.push_back(
          {fmt::format("this build is for another kind of GPU than the {}: build it for all kinds, "
                       "in the checkout where it was made",
                       card.name),
           "scripts/build programs"});
    }
  }
}

std::string absence(const Library& library, const std::string& name, const SearchPath& searched) {
  if (!library.error.empty()) {
    return fmt::format("{} did not load ({})", name, library.error);
  }
  const std::string folders =
      join(names_of(searched.folders, [](const auto& folder) { return folder.string(); }), ":");
  return fmt::format("no {} was found{}", name,
                     searched.pinned ? " in the folders of OPSCOPE_CUDA_PATH=" + folders : "");
}

/// Outside an environment it makes one, since many systems let pip install nowhere else. So it does
/// for `replaces`, since the wheels for another CUDA would overwrite those that PyTorch uses.
std::string pip_command(const std::vector<std::string>& arguments, const SearchPath& searched,
                        bool replaces) {
  return fmt::format(
      "{}{}python3 -m pip install {}", searched.pinned ? "unset OPSCOPE_CUDA_PATH && " : "",
      searched.has_environment && !replaces
          ? ""
          : fmt::format("python3 -m venv {0} && . {0}/bin/activate && ", advised_environment),
      join(arguments, " "));
}

/// Whether it is in a folder of CUDNN_ROOT or LD_LIBRARY_PATH, which come before any wheel.
bool hides_wheels(const Library& cudnn, const SearchPath& searched) {
  return std::ranges::any_of(std::span(searched.folders).first(searched.before_wheels),
                             [&](const std::filesystem::path& folder) {
                               std::error_code missing;
                               return equivalent(folder, cudnn.file.parent_path(), missing);
                             });
}

/// One command gets all that is missing.
void advise_on_libraries(const Installation& found, Advice& advice) {
  const auto& [cudnn, cublas_lt, nvrtc, found_major] = found.libraries;
  const int major = std::min(found_major, cuda_major_for(found.driver));
  const bool too_new = major < found_major;
  const bool untested = cudnn.loaded() && cudnn.version.at(1) < oldest_tested_cudnn_minor;

  std::vector<std::string> wanted;
  if (too_new || untested) {
    // The wheels for both CUDA versions install the same files, so pip may think that it has them.
    wanted.emplace_back(too_new ? "--force-reinstall" : "--upgrade");
  }
  if (!cudnn.loaded() || too_new || untested) {
    wanted.push_back(fmt::format("nvidia-cudnn-cu{}", major));
  }
  if (!cublas_lt.loaded() || too_new) {
    wanted.emplace_back(major == 13 ? "'nvidia-cublas==13.*'" : "nvidia-cublas-cu12");
  }
  if (!nvrtc.loaded() || too_new) {
    wanted.emplace_back(major == 13 ? "'nvidia-cuda-nvrtc==13.*'" : "nvidia-cuda-nvrtc-cu12");
  }
  const std::string command = found.fetch_command.empty() || found.searched.pinned
                                  ? pip_command(wanted, found.searched, too_new)
                                  : found.fetch_command;

  const std::string this_cudnn =
      fmt::format("cuDNN {} in {}", cudnn.version_text(), cudnn.file.parent_path().string());
  const std::string first_step =
      hides_wheels(cudnn, found.searched)
          ? " (take that folder out of CUDNN_ROOT and LD_LIBRARY_PATH first)"
          : "";
  if (!cudnn.loaded()) {
    advice.obstacles.push_back({absence(cudnn, "cuDNN 9", found.searched), command});
  }
  if (too_new) {
    advice.obstacles.push_back(
        {fmt::format("{}, and {} needs {}{}", what_the_driver_supports(found.driver), this_cudnn,
                     found_major, first_step),
         command});
    return;  // The other two must be replaced along with it.
  }
  if (!cublas_lt.loaded()) {
    advice.obstacles.push_back(
        {absence(cublas_lt, fmt::format("cuBLAS {}", major), found.searched), command});
  }
  if (!nvrtc.loaded()) {
    advice.drawbacks.push_back(
        {absence(nvrtc, fmt::format("NVRTC {}", major), found.searched) +
             ", so cuDNN cannot compile its engines for NHWC pooling, unfused steps and fast s8 "
             "to s32",
         command});
  }
  if (untested) {
    advice.drawbacks.push_back({fmt::format("{} is older than 9.{}, the oldest that is tested{}",
                                            this_cudnn, oldest_tested_cudnn_minor, first_step),
                                command});
  }
}

}  // namespace

std::optional<Lack> lack_of(const Card& card) {
  if (card.capability >= oldest_capability) {
    return std::nullopt;
  }
  return Lack{fmt::format("the {} has compute capability {}.{}, and opscope needs {}.{} or later",
                          card.name, card.capability / 10, card.capability % 10,
                          oldest_capability / 10, oldest_capability % 10)};
}

Advice advise(const Installation& found) {
  Advice advice;
  advise_on_driver(found, advice);
  advise_on_module(found, advice);
  if (found.driver.cuda_version / 1000 >= oldest_cuda_major) {
    advise_on_libraries(found, advice);
  }
  return advice;
}

}  // namespace opscope::nvidia
