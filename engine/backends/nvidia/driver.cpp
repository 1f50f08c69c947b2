#include "engine/backends/nvidia/driver.h"

#include <algorithm>
#include <array>
#include <filesystem>
#include <fstream>

#include "engine/backends/nvidia/symbol.h"

namespace opscope::nvidia {
namespace {

// From cuda.h, which a build without CUDA does not have.
constexpr int stub_library_status = 34;
constexpr int capability_major_attribute = 75;
constexpr int capability_minor_attribute = 76;

/// Throws std::runtime_error, in the driver's words, if the function fails.
template <class... Arguments>
void call_driver(void* driver, const char* name, Arguments... arguments) {
  if (const int status = function_in<int(Arguments...)>(driver, name)(arguments...); status != 0) {
    const char* text = nullptr;
    function_in<int(int, const char**)>(driver, "cuGetErrorString")(status, &text);
    throw std::runtime_error(text ? text : fmt::format("error {}", status));
  }
}

std::string uuid_text(const std::array<std::uint8_t, 16>& bytes) {
  std::string text;
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    text += fmt::format("{}{:02x}", i >= 4 && i <= 10 && i % 2 == 0 ? "-" : "", bytes[i]);
  }
  return text;
}

std::vector<Card> list_cards(void* driver) {
  call_driver(driver, "cuInit", 0U);
  int count = 0;
  call_driver(driver, "cuDeviceGetCount", &count);
  std::vector<Card> cards;
  for (int index = 0; index < count; ++index) {
    int device = 0;
    int major = 0;
    int minor = 0;
    std::array<char, 256> name{};
    call_driver(driver, "cuDeviceGet", &device, index);
    call_driver(driver, "cuDeviceGetName", name.data(), static_cast<int>(name.size()), device);
    call_driver(driver, "cuDeviceGetAttribute", &major, capability_major_attribute, device);
    call_driver(driver, "cuDeviceGetAttribute", &minor, capability_minor_attribute, device);
    std::array<std::uint8_t, 16> uuid{};
    call_driver(driver, "cuDeviceGetUuid_v2", uuid.data(), device);
    cards.push_back({name.data(), 10 * major + minor, uuid_text(uuid)});
  }
  return cards;
}

std::string first_word_of(const std::filesystem::path& file) {
  std::string word;
  std::ifstream(file) >> word;
  return word;
}

}  // namespace

Driver ask_driver() {
  Driver driver;
  void* const library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!library) {
    return driver;
  }
  try {
    int version = 0;
    driver.is_stub =
        function_in<int(int*)>(library, "cuDriverGetVersion")(&version) == stub_library_status;
    if (!driver.is_stub) {
      driver.cuda_version = version;
      driver.cards = list_cards(library);
    }
  } catch (const std::runtime_error& error) {
    driver.error = error.what();
  }
  return driver;
}

int cuda_major_for(const Driver& driver) {
  return std::clamp(driver.cuda_version / 1000, 12, 13);
}

bool has_card_on_bus(const std::string& pci_folder) {
  std::error_code absent;
  return std::ranges::any_of(std::filesystem::directory_iterator(pci_folder, absent),
                             [](const auto& device) {
                               // NVIDIA's vendor number, and the class of display controllers.
                               return first_word_of(device.path() / "vendor") == "0x10de" &&
                                      first_word_of(device.path() / "class").starts_with("0x03");
                             });
}

}  // namespace opscope::nvidia
