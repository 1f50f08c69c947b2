// A libcuda.so.1 that only describes itself. FAKE_DRIVER_CUDA is its version, 13000 if not set.
// FAKE_DRIVER_CAPABILITY is that of its one card, 90 if not set; with 0 it has none.

#include <cstdio>
#include <cstdlib>

namespace {

int fake_setting(const char* name, int usual) {
  const char* const text = std::getenv(name);
  return text ? std::atoi(text) : usual;
}

int fake_capability() {
  return fake_setting("FAKE_DRIVER_CAPABILITY", 90);
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the driver's names
extern "C" {

int cuDriverGetVersion(int* version) {
  *version = fake_setting("FAKE_DRIVER_CUDA", 13000);
  return 0;
}

int cuInit(unsigned /*flags*/) {
  return fake_capability() == 0 ? 100 : 0;
}

int cuGetErrorString(int /*status*/, const char** text) {
  *text = "no CUDA-capable device is detected";
  return 0;
}

int cuDeviceGetCount(int* count) {
  *count = 1;
  return 0;
}

int cuDeviceGet(int* device, int index) {
  *device = index;
  return 0;
}

int cuDeviceGetName(char* name, int size, int /*device*/) {
  std::snprintf(name, size, "Fake <b>GPU</b>");
  return 0;
}

int cuDeviceGetUuid_v2(unsigned char* bytes, int /*device*/) {
  for (int i = 0; i < 16; ++i) {
    bytes[i] = 17 * i;
  }
  return 0;
}

int cuDeviceGetAttribute(int* value, int attribute, int /*device*/) {
  *value = attribute == 75 ? fake_capability() / 10 : fake_capability() % 10;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
