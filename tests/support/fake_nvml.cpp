#include <cstdio>
#include <cstdlib>
#include <sstream>
#include <string_view>
#include <vector>

// A driver's NVML as an old one would be, for one GPU: it has only the deprecated call for throttle
// reasons, and cannot read the power. FAKE_NVML_MIG cuts it into instances. FAKE_NVML_PROCESSES has
// a number, a 1 if it computes and a percentage for each process. The names and types are NVML's.
namespace {

struct FakeProcess {
  unsigned id = 0;
  bool computes = false;
  unsigned percent = 0;
};

std::vector<FakeProcess> fake_processes() {
  const char* const text = std::getenv("FAKE_NVML_PROCESSES");
  std::istringstream words(text ? text : "");
  std::vector<FakeProcess> all;
  for (FakeProcess one; words >> one.id >> one.computes >> one.percent;) {
    all.push_back(one);
  }
  return all;
}

}  // namespace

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

int nvmlDeviceGetMigMode(void* /*device*/, unsigned* current, unsigned* pending) {
  *current = *pending = std::getenv("FAKE_NVML_MIG") ? 1 : 0;
  return 0;
}

int nvmlDeviceGetTotalEnergyConsumption(void* /*device*/, unsigned long long* millijoules) {
  *millijoules = 1500;
  return 0;
}

/// An entry has 24 bytes, and the number first.
int nvmlDeviceGetComputeRunningProcesses_v3(void* /*device*/, unsigned* count, unsigned* entries) {
  *count = 0;
  for (const FakeProcess& one : fake_processes()) {
    if (one.computes) {
      entries[6L * (*count)++] = one.id;
    }
  }
  return 0;
}

/// A sample has 32 bytes: the number, a time at 8, and the percentage at 16.
int nvmlDeviceGetProcessUtilization(void* /*device*/, unsigned* samples, unsigned* count,
                                    unsigned long long /*since*/) {
  *count = 0;
  for (const FakeProcess& one : fake_processes()) {
    if (one.percent > 0) {
      samples[8L * *count] = one.id;
      samples[8L * (*count)++ + 4] = one.percent;
    }
  }
  return *count == 0 ? 6 : 0;
}
}
// NOLINTEND(readability-identifier-naming)
