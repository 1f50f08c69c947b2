#include "engine/model/tensor.h"

#include <fmt/format.h>
#include <sys/mman.h>
#include <sys/shm.h>

#include <array>
#include <cstring>
#include <map>
#include <new>
#include <numeric>
#include <utility>

#include "engine/base/names.h"
#include "engine/model/device_data.h"

namespace opscope {
namespace {

constexpr std::array<std::string_view, 9> dtype_names{"f32", "tf32", "f16", "bf16", "s8",
                                                      "u8",  "s16",  "s32", "f8"};

/// Mapped rather than taken from the heap, so that freeing it really lowers the process's size.
void* map_memory(std::size_t bytes, Tensor::Pages pages) {
  void* memory = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) {
    throw std::bad_alloc();
  }
  if (pages == Tensor::Pages::huge) {
    madvise(memory, bytes, MADV_HUGEPAGE);
  }
  return memory;
}

/// Null if it fails.
void* attach_segment(int id, int flags) {
  void* const memory = shmat(id, nullptr, flags);
  return memory == MAP_FAILED ? nullptr : memory;
}

}  // namespace

std::string_view name_of(Dtype dtype) {
  return dtype_names.at(static_cast<std::size_t>(dtype));
}

Dtype parse_dtype(std::string_view name) {
  const std::string own = canonical_dtype_name(name);
  return parse_enum<Dtype>(dtype_names, contains(dtype_names, own) ? own : name, "dtype");
}

std::string canonical_dtype_name(std::string_view name) {
  static const std::map<std::string, Dtype, std::less<>> everyday{
      {"fp32", Dtype::f32},   {"float32", Dtype::f32},     {"float", Dtype::f32},
      {"single", Dtype::f32}, {"tfloat32", Dtype::tf32},   {"tensorfloat32", Dtype::tf32},
      {"fp16", Dtype::f16},   {"float16", Dtype::f16},     {"half", Dtype::f16},
      {"bfp16", Dtype::bf16}, {"bfloat16", Dtype::bf16},   {"int8", Dtype::s8},
      {"i8", Dtype::s8},      {"qint8", Dtype::s8},        {"uint8", Dtype::u8},
      {"quint8", Dtype::u8},  {"int16", Dtype::s16},       {"i16", Dtype::s16},
      {"int32", Dtype::s32},  {"i32", Dtype::s32},         {"qint32", Dtype::s32},
      {"fp8", Dtype::f8},     {"float8", Dtype::f8},       {"e4m3", Dtype::f8},
      {"f8_e4m3", Dtype::f8}, {"float8_e4m3fn", Dtype::f8}};
  const std::string lower = to_lower(trim(name));
  const auto found = everyday.find(
      std::string_view(lower).substr(lower.starts_with("torch.") ? lower.find('.') + 1 : 0));
  return found == everyday.end() ? lower : std::string(name_of(found->second));
}

std::int64_t TensorSpec::size() const {
  return std::accumulate(dims.begin(), dims.end(), std::int64_t{1}, std::multiplies());
}

std::string TensorSpec::element_name(std::int64_t index) const {
  std::vector<std::int64_t> coordinates(dims.size());
  for (std::size_t i = dims.size(); i-- > 0; index /= dims[i]) {
    coordinates[i] = index % dims[i];
  }
  return fmt::format("{}[{}]", name, fmt::join(coordinates, ", "));
}

void Tensor::Unmap::operator()(void* memory) const {
  if (shared_id) {
    shmdt(memory);
  } else {
    munmap(memory, bytes);
  }
}

// System V's segments are named by a plain number, and neither a limit on file sizes nor a
// container's small /dev/shm bounds them.
Tensor::Tensor(TensorSpec spec, Pages pages) : spec_(std::move(spec)), memory_(nullptr, Unmap{0}) {
  const auto bytes = static_cast<std::size_t>(spec_.bytes());
  if (pages != Pages::shared) {
    memory_ = {map_memory(bytes, pages), Unmap{bytes}};
    return;
  }
  const int id = shmget(IPC_PRIVATE, bytes, IPC_CREAT | 0600);
  if (id < 0 && (errno == EINVAL || errno == ENOSPC) && bytes > 0) {
    throw std::runtime_error(fmt::format(
        "the system allows no shared memory for a tensor of {} bytes; raise {} with sysctl", bytes,
        errno == EINVAL ? "kernel.shmmax" : "kernel.shmall or kernel.shmmni"));
  }
  memory_ = {attach_segment(id, 0), Unmap{bytes, id}};
  shmctl(id, IPC_RMID, nullptr);  // It now goes with its last user, however that one ends.
  if (!memory_) {
    throw std::bad_alloc();
  }
  madvise(memory_.get(), bytes, MADV_HUGEPAGE);
}

Tensor::Tensor(TensorSpec spec, int shared_id, Access access)
    : spec_(std::move(spec)),
      memory_(attach_segment(shared_id, access == Access::read ? SHM_RDONLY : 0),
              Unmap{0, shared_id}) {
  shmid_ds segment{};
  if (!memory_ || shmctl(shared_id, IPC_STAT, &segment) != 0 ||
      std::cmp_less(segment.shm_segsz, spec_.bytes())) {
    throw std::runtime_error("the shared memory of tensor " + spec_.name + " cannot be attached");
  }
}

Tensor::Tensor(TensorSpec spec, std::shared_ptr<const DeviceData> data)
    : spec_(std::move(spec)), memory_(nullptr, Unmap{0}), device_data_(std::move(data)) {}

double Tensor::at(std::int64_t index) const {
  return visit_dtype(spec_.dtype, [&]<class T>(std::type_identity<T>) {
    return static_cast<double>(static_cast<const T*>(data())[index]);
  });
}

void Tensor::set(std::int64_t index, double value) {
  visit_dtype(spec_.dtype, [&]<class T>(std::type_identity<T>) {
    static_cast<T*>(data())[index] = static_cast<T>(value);
  });
}

Tensor Tensor::on_same_device() const {
  Tensor other(spec_, device_data_);
  other.step_ = step_;
  return other;
}

Tensor Tensor::clone_to(Pages pages) const {
  Tensor copy(spec_, pages);
  if (device_data_) {
    device_data_->download(copy.data());
  } else {
    std::memcpy(copy.data(), data(), spec_.bytes());
  }
  copy.step_ = step_;
  return copy;
}

}  // namespace opscope
