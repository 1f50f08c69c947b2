#include "engine/backends/cpu/onednn_program.h"

#include <new>

#include "engine/base/stopwatch.h"
#include "kernels/cpu/memory.h"

namespace opscope::onednn {

Program::Program(dnnl::engine engine, TensorSpec output)
    : engine_(std::move(engine)), stream_(engine_), output_spec_(std::move(output)) {
  // oneDNN's cache takes NCHW and NHWC for the same where C is 1, and then hands out a primitive
  // that wants another scratchpad. Each primitive is made once here anyway.
  dnnl::set_primitive_cache_capacity(0);
}

Program::Slot Program::add_memory(const dnnl::memory::desc& desc) {
  descs_.push_back(desc);
  return descs_.size() - 1;
}

void Program::bind_input(const dnnl::memory::desc& canonical, Slot slot) {
  inputs_.push_back({canonical, slot});
}

void Program::bind_output(const dnnl::memory::desc& canonical, Slot slot) {
  output_ = {canonical, slot};
}

void Program::add_step(const dnnl::primitive_desc& primitive, std::map<int, Slot> arguments) {
  if (const auto bytes = static_cast<std::int64_t>(primitive.scratchpad_desc().get_size())) {
    arguments[DNNL_ARG_SCRATCHPAD] = add_memory(primitive.scratchpad_desc());
    algorithm_.workspace_bytes += bytes;
  }
  append(primitive.impl_info_str(),
         {[primitive] { return dnnl::primitive(primitive); }, std::move(arguments)});
}

void Program::add_reorder(Slot from, Slot to) {
  const dnnl::reorder::primitive_desc reorder(engine_, descs_[from], engine_, descs_[to]);
  append("reorder", {[reorder] { return dnnl::reorder(reorder); },
                     {{DNNL_ARG_FROM, from}, {DNNL_ARG_TO, to}}});
}

void Program::append(std::string_view name, Step step) {
  algorithm_.name.append(steps_.empty() ? "" : " + ").append(name);
  steps_.push_back(std::move(step));
}

Footprint Program::footprint() const {
  Footprint total;
  for (const dnnl::memory::desc& desc : descs_) {
    total.host += static_cast<std::int64_t>(desc.get_size());
  }
  return total;
}

// The memory is oneDNN's own, so that page size and alignment are what its other users get.
void Program::allocate() {
  try {
    for (const dnnl::memory::desc& desc : descs_) {
      memories_.emplace_back(desc, engine_);
    }
  } catch (const dnnl::error& error) {
    if (error.status == dnnl_out_of_memory) {
      throw std::bad_alloc();
    }
    throw;
  }
  for (Step& step : steps_) {
    step.primitive = step.create();
    for (const auto& [argument, slot] : step.slots) {
      step.arguments[argument] = memories_[slot];
    }
  }
}

void Program::copy(dnnl::memory from, dnnl::memory to) {
  dnnl::reorder(from, to).execute(stream_, from, to);
  stream_.wait();
}

void Program::load(const Tensors& inputs) {
  if (memories_.empty()) {
    allocate();
  }
  for (std::size_t i = 0; i < inputs_.size(); ++i) {
    copy({inputs_[i].canonical, engine_, const_cast<void*>(inputs[i].data())},
         memories_[inputs_[i].slot]);
  }
}

void Program::poison_output(std::uint8_t byte) {
  cpu::set_bytes(memories_[output_.slot].get_data_handle(), byte,
                 static_cast<std::int64_t>(descs_[output_.slot].get_size()));
}

double Program::time_launches(std::int64_t count) {
  const Stopwatch watch;
  for (std::int64_t i = 0; i < count; ++i) {
    for (const Step& step : steps_) {
      step.primitive.execute(stream_, step.arguments);
    }
  }
  stream_.wait();
  return watch.microseconds();
}

Tensor Program::read_output() {
  Tensor output(output_spec_);
  copy(memories_[output_.slot], {output_.canonical, engine_, output.data()});
  return output;
}

}  // namespace opscope::onednn
