#include "engine/backends/onednn/onednn_descriptors.h"

#include <fmt/format.h>

#include "engine/base/errors.h"

namespace opscope::onednn {
namespace {

int data_type(Dtype dtype) {
  switch (dtype) {
    case Dtype::f32:
      return abi::f32;
    case Dtype::f16:
      return abi::f16;
    case Dtype::bf16:
      return abi::bf16;
    case Dtype::s8:
      return abi::s8;
    case Dtype::s32:
      return abi::s32;
    default:
      throw Unsupported(fmt::format("oneDNN has no {} on the CPU", name_of(dtype)));
  }
}

/// The tags' numbers differ between releases, so the library is asked for their names.
int format_tag(const Library& library, std::string_view format) {
  constexpr int tags_to_try = 512;  // Those that we use are among the first 150.
  auto* const name_of_tag = library[abi::fmt_tag2str];
  for (int tag = 0; tag < tags_to_try; ++tag) {
    if (name_of_tag(tag) == format) {
      return tag;
    }
  }
  throw Unsupported(fmt::format("this oneDNN has no format {}", format));
}

}  // namespace

Desc::Desc(const Library& library, const Dims& dims, Dtype dtype, std::string_view format)
    : library_(library) {
  const int rank = static_cast<int>(dims.size());
  const int type = data_type(dtype);
  const int tag = format_tag(library, format);
  if (library.is_version_2()) {
    const auto room = std::make_shared<std::vector<std::byte>>(abi::v2::memory_desc_room);
    library.call(abi::v2::memory_desc_init_by_tag, room->data(), rank, dims.data(), type, tag);
    desc_ = {room, room->data()};
  } else {
    desc_ = library.make(abi::v3::memory_desc_create_with_tag, abi::v3::memory_desc_destroy, rank,
                         dims.data(), type, tag);
  }
}

std::int64_t Desc::bytes() const {
  return static_cast<std::int64_t>(library_[abi::memory_desc_get_size](get()));
}

bool Desc::operator==(const Desc& other) const {
  return library_[abi::memory_desc_equal](get(), other.get()) != 0;
}

std::string PrimitiveDesc::name() const {
  const char* text = nullptr;
  library_.call(abi::primitive_desc_query, get(), abi::query_impl_info_str, 0,
                static_cast<void*>(&text));
  return text;
}

Desc PrimitiveDesc::query(int what, int index) const {
  // The answer points into the primitive's descriptor, and so keeps that alive.
  return {library_, {handle_, library_[abi::primitive_desc_query_md](get(), what, index)}};
}

}  // namespace opscope::onednn
