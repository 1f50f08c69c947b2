#pragma once

#include <string_view>
#include <vector>

#include "engine/backends/onednn/onednn_library.h"
#include "engine/model/tensor.h"

namespace opscope::onednn {

using Dims = std::vector<std::int64_t>;

/// How a tensor lies in memory.
class Desc {
 public:
  /// `format` is oneDNN's name for the order: "abcd", "acdb", "aBcd8b", or "any" to leave it open.
  /// Throws Unsupported for a dtype that oneDNN lacks.
  Desc(const Library& library, const Dims& dims, Dtype dtype, std::string_view format);
  Desc(Library library, std::shared_ptr<const void> desc)
      : library_(std::move(library)), desc_(std::move(desc)) {}

  abi::In get() const { return desc_.get(); }
  std::int64_t bytes() const;
  bool operator==(const Desc& other) const;

 private:
  Library library_;
  std::shared_ptr<const void> desc_;
};

/// One implementation of one operation, not yet made ready to run.
class PrimitiveDesc {
 public:
  PrimitiveDesc(Library library, Handle handle)
      : library_(std::move(library)), handle_(std::move(handle)) {}

  abi::Object get() const { return handle_.get(); }
  std::string name() const;
  /// Of one of `abi::arg_*`.
  Desc argument(int which) const { return query(abi::query_exec_arg_md, which); }
  Desc scratchpad() const { return query(abi::query_scratchpad_md, 0); }

 private:
  Desc query(int what, int index) const;

  Library library_;
  Handle handle_;
};

}  // namespace opscope::onednn
