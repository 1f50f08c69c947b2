#include "engine/backends/onednn/onednn_library.h"

#include <dlfcn.h>
#include <fmt/format.h>

#include <array>

#include "engine/backends/onednn/location.h"
#include "engine/base/errors.h"

namespace opscope::onednn {
namespace {

void* load_file(const std::string& file) {
  void* const code = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!code) {
    throw InputError(fmt::format("it does not load: {}", dlerror()));
  }
  return code;
}

void* load_usual() {
  std::string causes;
  for (const std::string& file : usual_onednn_files()) {
    if (void* const code = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL)) {
      return code;
    }
    causes.append(causes.empty() ? "" : "; ").append(dlerror());
  }
  throw InputError(fmt::format("it does not load: {}. {}", causes, onednn_advice));
}

}  // namespace

Error::Error(abi::Status status, const char* function)
    : std::runtime_error(fmt::format("oneDNN's {} failed with status {}", function, status)),
      status_(status) {}

Library::Library(const std::string& folder, std::optional<std::size_t> isa_level) {
  const std::string file = folder.empty() ? "" : onednn_library_in(folder).string();
  in_context(file.empty() ? "the usual oneDNN" : file, [&] {
    code_ = file.empty() ? load_usual() : load_file(file);
    version_ = *(*this)[abi::version]();
    require_usable();
  });
  if (isa_level) {
    limit_isa(*isa_level);
  }
  engine_ = make(abi::engine_create, abi::engine_destroy, abi::cpu, std::size_t{0});
}

void* Library::address_of(const char* name) const {
  void* const address = dlsym(code_, name);
  if (!address) {
    throw InputError(fmt::format("the library lacks oneDNN's function {}", name));
  }
  return address;
}

void Library::require_usable() const {
  if (version_.major != 3 && (version_.major != 2 || version_.minor < 6)) {
    throw InputError(fmt::format("it is oneDNN {}, and opscope needs one from 2.6 to 3.x. {}",
                                 version(), onednn_advice));
  }
  if (version_.cpu_runtime != abi::runtime_omp) {
    throw InputError(
        fmt::format("its threading runtime is {}, and opscope can govern only OpenMP's threads. {}",
                    (*this)[abi::runtime2str](version_.cpu_runtime), onednn_advice));
  }
  const char* const only_in_llvm_openmp = "__kmpc_fork_call";
  if (dlsym(code_, only_in_llvm_openmp) && !dlsym(RTLD_DEFAULT, only_in_llvm_openmp)) {
    throw InputError(fmt::format(
        "it uses Intel's or LLVM's OpenMP, and opscope can govern only the threads of GCC's. {}",
        onednn_advice));
  }
}

void Library::limit_isa(std::size_t level) const {
  constexpr std::array levels{abi::cpu_isa_sse41, abi::cpu_isa_avx2, abi::cpu_isa_avx512_core};
  const int limit = levels.at(level);
  // oneDNN refuses a limit after its first use, even the one that it has.
  if ((*this)[abi::set_max_cpu_isa](limit) != abi::success &&
      ((*this)[abi::get_effective_cpu_isa]() & ~limit) != 0) {
    throw InputError(
        fmt::format("oneDNN uses {}, and refuses a limit on its instruction set", isa_name()));
  }
}

Handle Library::own(abi::Object object, Destroy destroy) const {
  return {object, [release = (*this)[destroy], engine = engine_](void* own) { release(own); }};
}

std::string Library::version() const {
  return fmt::format("{}.{}.{}", version_.major, version_.minor, version_.patch);
}

std::string Library::isa_name() const {
  constexpr std::string_view prefix = "cpu_isa_";
  std::string_view name = (*this)[abi::cpu_isa2str]((*this)[abi::get_effective_cpu_isa]());
  name.remove_prefix(name.starts_with(prefix) ? prefix.size() : 0);
  return std::string(name);
}

}  // namespace opscope::onednn
