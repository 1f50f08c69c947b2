#include <cstdio>
#include <string_view>

// A driver's NVML as an old one would be, for one GPU: it has only the deprecated call for throttle
// reasons, and cannot read the power. The names and types are NVML's.
// NOLINTBEGIN(readability-identifier-naming)
extern "C" {

int nvmlInit_v2() {
  return 0;
}

int nvmlShutdown() {
  return 0;
}

int nvmlSystemGetDriverVersion(char* version, unsigned length) {
  std::snprintf(version, length, "470.82.01");
  return 0;
}

int nvmlDeviceGetHandleByPciBusId_v2(const char* id, const void** device) {
  *device = "the handle";
  return std::string_view(id) == "0000:17:00.0" ? 0 : 6;
}

int nvmlDeviceGetClockInfo(void* /*device*/, int domain, unsigned* mhz) {
  *mhz = domain == 1 ? 1100 : 2619;
  return 0;
}

int nvmlDeviceGetMaxClockInfo(void* /*device*/, int /*domain*/, unsigned* mhz) {
  *mhz = 1980;
  return 0;
}

int nvmlDeviceGetPowerUsage(void* /*device*/, unsigned* milliwatts) {
  *milliwatts = 12345;
  return 3;
}

int nvmlDeviceGetTemperature(void* /*device*/, int /*sensor*/, unsigned* celsius) {
  *celsius = 88;
  return 0;
}

int nvmlDeviceGetCurrentClocksThrottleReasons(void* /*device*/, unsigned long long* reasons) {
  *reasons = 0x1 | 0x4 | 0x20;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
