#include "engine/backends/alternatives.h"

namespace opscope {
namespace {

class Alternatives final : public Kernel {
 public:
  explicit Alternatives(std::vector<std::unique_ptr<Kernel>> kernels)
      : kernels_(std::move(kernels)), chosen_(kernels_.at(0).get()) {}

  Footprint footprint() const override {
    Footprint total;
    for (const auto& kernel : kernels_) {
      total = total + kernel->footprint();
    }
    return total;
  }

  void load(const Tensors& inputs) override {
    for (const auto& kernel : kernels_) {
      kernel->load(inputs);
    }
  }

  std::size_t candidates() const override { return kernels_.size(); }
  void select(std::size_t candidate) override { chosen_ = kernels_.at(candidate).get(); }
  Algorithm algorithm() const override { return chosen_->algorithm(); }
  void poison_output(std::size_t number, std::uint8_t byte) override {
    chosen_->poison_output(number, byte);
  }
  void restore() override { chosen_->restore(); }
  double time_launches(std::int64_t count) override { return chosen_->time_launches(count); }
  Tensor read_output(std::size_t number) override { return chosen_->read_output(number); }

 private:
  std::vector<std::unique_ptr<Kernel>> kernels_;
  Kernel* chosen_;
};

}  // namespace

std::unique_ptr<Kernel> kernel_of_alternatives(std::vector<std::unique_ptr<Kernel>> kernels) {
  return std::make_unique<Alternatives>(std::move(kernels));
}

}  // namespace opscope
