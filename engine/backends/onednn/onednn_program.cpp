#include "engine/backends/onednn/onednn_program.h"

#include <array>
#include <bit>
#include <new>

#include "engine/backends/onednn/onednn_api.h"
#include "engine/base/stopwatch.h"
#include "kernels/cpu/memory.h"

namespace opscope::onednn {

Program::Program(Library library, TensorSpec output)
    : library_(std::move(library)),
      stream_(library_.make(abi::stream_create, abi::stream_destroy, library_.engine(),
                            abi::stream_default_flags)),
      output_spec_(std::move(output)) {
  // oneDNN's cache takes NCHW and NHWC for the same where C is 1, and then hands out a primitive
  // that wants another scratchpad. Each primitive is made once here anyway.
  library_.call(abi::set_primitive_cache_capacity, 0);
}

Program::Slot Program::add_memory(const Desc& desc) {
  descs_.push_back(desc);
  return descs_.size() - 1;
}

void Program::bind_input(const Desc& canonical, Slot slot) {
  inputs_.push_back({canonical, slot});
}

void Program::bind_output(const Desc& canonical, Slot slot) {
  output_ = Binding{canonical, slot};
}

void Program::add_step(const PrimitiveDesc& primitive, std::map<int, Slot> arguments) {
  if (const std::int64_t bytes = primitive.scratchpad().bytes()) {
    arguments[abi::arg_scratchpad] = add_memory(primitive.scratchpad());
    algorithm_.workspace_bytes += bytes;
  }
  append(primitive.name(), {primitive, std::move(arguments)});
}

void Program::add_reorder(Slot from, Slot to) {
  append("reorder",
         {reorder(library_, descs_[from], descs_[to]), {{abi::arg_src, from}, {abi::arg_dst, to}}});
}

void Program::append(std::string_view name, Step step) {
  algorithm_.name.append(steps_.empty() ? "" : " + ").append(name);
  steps_.push_back(std::move(step));
}

Footprint Program::footprint() const {
  Footprint total;
  for (const Desc& desc : descs_) {
    total.host += desc.bytes();
  }
  return total;
}

Handle Program::memory_at(const Desc& desc, void* data) const {
  return library_.make(abi::memory_create, abi::memory_destroy, desc.get(), library_.engine(),
                       data);
}

Handle Program::create(const PrimitiveDesc& primitive) const {
  return library_.make(abi::primitive_create, abi::primitive_destroy, primitive.get());
}

// The memory is oneDNN's own, so that page size and alignment are what its other users get.
void Program::allocate() {
  try {
    for (const Desc& desc : descs_) {
      memories_.push_back(memory_at(desc, std::bit_cast<void*>(abi::memory_allocate)));
    }
  } catch (const Error& error) {
    if (error.status() == abi::out_of_memory) {
      throw std::bad_alloc();
    }
    throw;
  }
  for (Step& step : steps_) {
    step.primitive = create(step.desc);
    for (const auto& [argument, slot] : step.slots) {
      step.arguments.push_back({argument, memories_[slot].get()});
    }
  }
}

void Program::copy(const Desc& from, const Handle& source, const Desc& to, const Handle& target) {
  const Handle primitive = create(reorder(library_, from, to));
  const std::array<abi::ExecArg, 2> arguments{
      {{abi::arg_src, source.get()}, {abi::arg_dst, target.get()}}};
  library_.call(abi::primitive_execute, primitive.get(), stream_.get(),
                static_cast<int>(arguments.size()), arguments.data());
  library_.call(abi::stream_wait, stream_.get());
}

void Program::load(const Tensors& inputs) {
  if (memories_.empty()) {
    allocate();
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    const auto& [canonical, slot] = inputs_[i];
    copy(canonical, memory_at(canonical, const_cast<void*>(inputs[i].data())), descs_[slot],
         memories_[slot]);
  }
}

void Program::poison_output(std::size_t /*number*/, std::uint8_t byte) {
  void* data = nullptr;
  library_.call(abi::memory_get_data_handle, memories_[output_->slot].get(), &data);
  cpu::set_bytes(data, byte, descs_[output_->slot].bytes());
}

double Program::time_launches(std::int64_t count) {
  auto* const execute = library_[abi::primitive_execute];
  auto* const wait = library_[abi::stream_wait];
  const Stopwatch watch;
  for (std::int64_t i = 0; i < count; ++i) {
    for (const Step& step : steps_) {
      require_success(execute(step.primitive.get(), stream_.get(),
                              static_cast<int>(step.arguments.size()), step.arguments.data()),
                      abi::primitive_execute.name);
    }
  }
  require_success(wait(stream_.get()), abi::stream_wait.name);
  return watch.microseconds();
}

Tensor Program::read_output(std::size_t /*number*/) {
  Tensor output(output_spec_, Tensor::Pages::shared);
  const auto& [canonical, slot] = *output_;
  copy(descs_[slot], memories_[slot], canonical, memory_at(canonical, output.data()));
  return output;
}

}  // namespace opscope::onednn
