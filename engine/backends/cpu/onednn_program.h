#pragma once

#include <dnnl.hpp>
#include <functional>
#include <map>
#include <unordered_map>
#include <vector>

#include "engine/backends/kernel.h"

namespace opscope::onednn {

/// A kernel made of oneDNN primitives that run one after the other.
class Program final : public Kernel {
 public:
  /// The number of one of the program's memories.
  using Slot = std::size_t;

  Program(dnnl::engine engine, TensorSpec output);

  /// Nothing is allocated before `load`.
  Slot add_memory(const dnnl::memory::desc& desc);
  const dnnl::memory::desc& desc(Slot slot) const { return descs_[slot]; }

  /// The next input goes to `slot`; `canonical` describes the host tensor.
  void bind_input(const dnnl::memory::desc& canonical, Slot slot);
  void bind_output(const dnnl::memory::desc& canonical, Slot slot);

  /// `arguments` maps DNNL_ARG_* to memories.
  void add_step(const dnnl::primitive_desc& primitive, std::map<int, Slot> arguments);
  void add_reorder(Slot from, Slot to);

  /// For what the steps do not say themselves: warnings and numerics.
  Algorithm& notes() { return algorithm_; }

  Footprint footprint() const override;
  void load(const Tensors& inputs) override;
  Algorithm algorithm() const override { return algorithm_; }
  void poison_output(std::uint8_t byte) override;
  double time_launches(std::int64_t count) override;
  Tensor read_output() override;

 private:
  struct Binding {
    dnnl::memory::desc canonical;
    Slot slot = 0;
  };
  struct Step {
    std::function<dnnl::primitive()> create;
    std::map<int, Slot> slots;
    dnnl::primitive primitive;
    std::unordered_map<int, dnnl::memory> arguments;
  };

  void append(std::string_view name, Step step);
  void allocate();
  void copy(dnnl::memory from, dnnl::memory to);

  dnnl::engine engine_;
  dnnl::stream stream_;
  TensorSpec output_spec_;
  Algorithm algorithm_;
  std::vector<dnnl::memory::desc> descs_;
  std::vector<dnnl::memory> memories_;
  std::vector<Binding> inputs_;
  Binding output_;
  std::vector<Step> steps_;
};

}  // namespace opscope::onednn
