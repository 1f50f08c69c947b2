#include "engine/backends/cuda/gpu/gpu_arena.h"

#include "engine/backends/cuda/gpu/launch_timer.h"
#include "engine/base/stopwatch.h"

namespace opscope {
namespace {

class GpuArenaTimer final : public Arena::Timer {
 public:
  explicit GpuArenaTimer(Gpu& gpu) : timer_(gpu) {}

  double time_us(const std::function<void()>& prelude,
                 const std::function<void()>& launch) override {
    return timer_.time_us(1, launch, prelude);
  }
  std::vector<Warning> warnings() const override { return timer_.warnings(); }

 private:
  LaunchTimer timer_;
};

class GpuArena final : public Arena {
 public:
  GpuArena(std::shared_ptr<Gpu> gpu, int index) : gpu_(std::move(gpu)), index_(index) {}

  std::optional<int> gpu() const override { return index_; }
  void* stream() const override { return gpu_->queue().stream; }
  std::int64_t free_memory() const override { return gpu_->free_memory(); }
  std::optional<Clocks> clocks() override { return gpu_->clocks(); }
  std::optional<double> others_share() override { return gpu_->others_share(); }
  std::string fault() override { return gpu_->fault(); }
  void expect_profiler() override { gpu_->forbid_holds(); }
  void mark(const std::string& name, const std::function<void()>& work) override {
    gpu_->mark(name, work);
  }
  double evict_caches() override {
    return gpu_->time([&] { gpu_->evict_cache(); }, false).us;
  }

  /// A GPU has no guard pages, so its bands are wide.
  FencedMemory allocate(std::int64_t bytes, TightEnd /*tight*/) override {
    constexpr std::int64_t band = 1 << 16;
    const std::shared_ptr<void> owner = gpu_->allocate(bytes + 2 * band);
    return {owner, static_cast<std::byte*>(owner.get()) + band, bytes, band, band};
  }

  void write(void* target, const void* source, std::int64_t bytes) override {
    gpu_->upload(target, source, bytes);
  }
  void read(void* target, const void* source, std::int64_t bytes) override {
    gpu_->download(target, source, bytes);
  }
  void fill(void* target, std::uint8_t value, std::int64_t bytes) override {
    gpu_->set_bytes(target, value, bytes);
  }

  void reserve_swap(std::int64_t bytes) override {
    if (bytes > spare_bytes_) {
      spare_ = gpu_->allocate(bytes);
      spare_bytes_ = bytes;
    }
  }
  void swap(std::byte* one, std::byte* other, std::int64_t bytes) override {
    gpu_->copy(spare_->get(), one, bytes);
    gpu_->copy(one, other, bytes);
    gpu_->copy(other, spare_->get(), bytes);
  }

  std::unique_ptr<Timer> make_timer() override { return std::make_unique<GpuArenaTimer>(*gpu_); }

  double stray_work_us(const std::function<void()>& launch) override {
    const auto wait_us = [&] {
      const Stopwatch watch;
      gpu_->wait_for_device();
      return watch.microseconds();
    };
    gpu_->run(launch);
    const double after_launch_us = wait_us();
    return after_launch_us - wait_us();
  }

 private:
  std::shared_ptr<Gpu> gpu_;
  int index_;
  std::optional<GpuMemory> spare_;
  std::int64_t spare_bytes_ = 0;
};

}  // namespace

std::unique_ptr<Arena> make_gpu_arena(std::shared_ptr<Gpu> gpu, int index) {
  return std::make_unique<GpuArena>(std::move(gpu), index);
}

}  // namespace opscope
