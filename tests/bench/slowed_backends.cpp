// For a worker that is started in place of the real one: `slowed-onednn` and `slowed-simd` are
// those implementations, and each of their launches really takes longer by SLOWDOWN_PERCENT.

#include <cstdlib>

#include "engine/backends/onednn/onednn.h"
#include "engine/backends/simd/simd.h"
#include "engine/base/stopwatch.h"

namespace opscope {
namespace {

class SlowedKernel final : public Kernel {
 public:
  SlowedKernel(std::unique_ptr<Kernel> real, double share)
      : real_(std::move(real)), share_(share) {}

  Footprint footprint() const override { return real_->footprint(); }
  void load(const Tensors& inputs) override { real_->load(inputs); }
  Algorithm algorithm() const override { return real_->algorithm(); }
  void poison_output(std::size_t number, std::uint8_t byte) override {
    real_->poison_output(number, byte);
  }
  void restore() override { real_->restore(); }
  Tensor read_output(std::size_t number) override { return real_->read_output(number); }

  double time_launches(std::int64_t count) override {
    const Stopwatch watch;
    const double end_us = (1 + share_) * real_->time_launches(count);
    while (watch.microseconds() < end_us) {
    }
    return watch.microseconds();
  }

 private:
  std::unique_ptr<Kernel> real_;
  double share_;
};

Backend slowed(const std::string& name, CpuLibrary (*load)(const DeviceOptions&)) {
  return cpu_backend("slowed-" + name, [name, load](const DeviceOptions& options) {
    const char* const percent = std::getenv("SLOWDOWN_PERCENT");
    const double share = percent ? std::stod(percent) / 100 : 0;
    CpuLibrary library = load(options);
    std::erase_if(library.implementations,
                  [&](const CpuImplementation& impl) { return impl.info.name != name; });
    CpuImplementation& impl = library.implementations.at(0);
    impl.info.name = "slowed-" + name;
    impl.plan = [plan = impl.plan, share](const Problem& problem, const DeviceOptions& own) {
      return std::make_unique<SlowedKernel>(plan(problem, own), share);
    };
    return library;
  });
}

}  // namespace

std::vector<Backend> added_backends() {
  return {slowed("onednn", load_onednn), slowed("simd", load_simd)};
}

}  // namespace opscope
