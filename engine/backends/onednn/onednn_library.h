#pragma once

#include <memory>
#include <optional>
#include <stdexcept>
#include <string>

#include "engine/backends/onednn/onednn_abi.h"

namespace opscope::onednn {

/// A call of oneDNN failed.
class Error : public std::runtime_error {
 public:
  Error(abi::Status status, const char* function);
  abi::Status status() const { return status_; }

 private:
  abi::Status status_;
};

/// Throws an Error unless `status` is success.
inline void require_success(abi::Status status, const char* function) {
  if (status != abi::success) {
    throw Error(status, function);
  }
}

/// Owns one of oneDNN's objects.
using Handle = std::shared_ptr<void>;

/// A loaded oneDNN and its CPU engine. Copies share them, and the code is never unloaded.
class Library {
 public:
  /// An empty `folder` means the system's. `isa_level` holds it to SSE4 (0), AVX2 (1) or the base
  /// of AVX-512 (2), and cannot be changed later in the process. Throws an InputError.
  Library(const std::string& folder, std::optional<std::size_t> isa_level);

  bool is_version_2() const { return version_.major == 2; }
  std::string version() const;
  /// The best instruction set that oneDNN uses here.
  std::string isa_name() const;
  abi::Object engine() const { return engine_.get(); }

  /// Looks the function up by its name, so keep the result where time counts.
  template <class Signature>
  Signature* operator[](abi::Function<Signature> function) const {
    return reinterpret_cast<Signature*>(address_of(function.name));
  }

  /// Throws an Error if it fails.
  template <class Signature, class... Arguments>
  void call(abi::Function<Signature> function, Arguments... arguments) const {
    require_success((*this)[function](arguments...), function.name);
  }

  using Destroy = abi::Function<abi::Status(abi::Object)>;

  /// The engine lives as long as the handle.
  Handle own(abi::Object object, Destroy destroy) const;

  /// Calls a function that puts a new object in its first argument.
  template <class Signature, class... Arguments>
  Handle make(abi::Function<Signature> create, Destroy destroy, Arguments... arguments) const {
    abi::Object object = nullptr;
    call(create, &object, arguments...);
    return own(object, destroy);
  }

 private:
  void* address_of(const char* name) const;
  void require_usable() const;
  void limit_isa(std::size_t level) const;

  void* code_ = nullptr;
  abi::Version version_{};
  Handle engine_;
};

}  // namespace opscope::onednn
