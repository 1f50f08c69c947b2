// Copied under the name of cuDNN, cuBLASLt or NVRTC, it answers the questions for their versions.
// The file `version` beside the copy holds its CUDA's major number, and a minor number of its own.

#include <dlfcn.h>

#include <filesystem>
#include <fstream>

namespace {

struct FakeVersion {
  int cuda = 0;
  int minor = 0;
};

FakeVersion read_fake_version() {
  Dl_info self{};
  dladdr(reinterpret_cast<void*>(&read_fake_version), &self);
  FakeVersion version;
  std::ifstream(std::filesystem::path(self.dli_fname).replace_filename("version")) >>
      version.cuda >> version.minor;
  return version;
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): the libraries' names
extern "C" {

std::size_t cudnnGetVersion() {
  return 90000 + 100 * read_fake_version().minor;
}

std::size_t cudnnGetCudartVersion() {
  return std::size_t{1000} * read_fake_version().cuda;
}

std::size_t cublasLtGetVersion() {
  return 10000 * read_fake_version().cuda + 100 * read_fake_version().minor;
}

int nvrtcVersion(int* major, int* minor) {
  *major = read_fake_version().cuda;
  *minor = read_fake_version().minor;
  return 0;
}
}
// NOLINTEND(readability-identifier-naming)
