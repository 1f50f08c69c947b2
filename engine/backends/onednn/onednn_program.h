#pragma once

#include <map>
#include <vector>

#include "engine/backends/kernel.h"
#include "engine/backends/onednn/onednn_descriptors.h"

namespace opscope::onednn {

/// A kernel made of oneDNN primitives that run one after the other.
class Program final : public Kernel {
 public:
  /// The number of one of the program's memories.
  using Slot = std::size_t;

  Program(Library library, TensorSpec output);

  /// Nothing is allocated before `load`.
  Slot add_memory(const Desc& desc);
  const Desc& desc(Slot slot) const { return descs_[slot]; }

  /// The next input goes to `slot`; `canonical` describes the host tensor.
  void bind_input(const Desc& canonical, Slot slot);
  void bind_output(const Desc& canonical, Slot slot);

  /// `arguments` maps abi::arg_* to memories.
  void add_step(const PrimitiveDesc& primitive, std::map<int, Slot> arguments);
  void add_reorder(Slot from, Slot to);

  /// For what the steps do not say themselves: warnings and numerics.
  Algorithm& notes() { return algorithm_; }

  Footprint footprint() const override;
  void load(const Tensors& inputs) override;
  Algorithm algorithm() const override { return algorithm_; }
  void poison_output(std::size_t number, std::uint8_t byte) override;
  double time_launches(std::int64_t count) override;
  Tensor read_output(std::size_t number) override;

 private:
  struct Binding {
    Desc canonical;
    Slot slot = 0;
  };
  struct Step {
    PrimitiveDesc desc;
    std::map<int, Slot> slots;
    Handle primitive;
    std::vector<abi::ExecArg> arguments;
  };

  void append(std::string_view name, Step step);
  void allocate();
  Handle memory_at(const Desc& desc, void* data) const;
  Handle create(const PrimitiveDesc& primitive) const;
  void copy(const Desc& from, const Handle& source, const Desc& to, const Handle& target);

  Library library_;
  Handle stream_;
  TensorSpec output_spec_;
  Algorithm algorithm_;
  std::vector<Desc> descs_;
  std::vector<Handle> memories_;
  std::vector<Binding> inputs_;
  std::optional<Binding> output_;
  std::vector<Step> steps_;
};

}  // namespace opscope::onednn
