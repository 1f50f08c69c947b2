#include "engine/supervisor/workers/worker_tensor.h"

#include "engine/model/device_data.h"

namespace opscope {
namespace {

using reference::Tally;

class WorkerData final : public DeviceData {
 public:
  WorkerData(std::shared_ptr<Worker> worker, int number) : held_(std::move(worker), number) {}

  static int number_of(const DeviceData& data) {
    return static_cast<const WorkerData&>(data).held_.number();
  }

  void download(void* target) const override { copy_out(ask("download"), target); }

  void download_runs(std::span<const std::int64_t> starts, std::int64_t length,
                     void* target) const override {
    SharedTensors shared;
    copy_out(ask("runs", {{"indices", shared.share_array(starts)}, {"length", length}}), target);
  }

  Matches find(const BitPattern& pattern) const override {
    return ask("find", {{"pattern", pattern}});
  }
  Matches find_differences(const DeviceData& other) const override {
    return ask("differences", {{"other", number_of(other)}});
  }
  double largest_magnitude() const override { return number_from(ask("largest")); }

  std::vector<Tally> sum_products(const ConvShape& shape, ConvPass pass, const DeviceData& second,
                                  std::span<const std::int64_t> indices) const override {
    SharedTensors shared;
    return read_array<Tally>(ask("sums", {{"shape", shape},
                                          {"pass", pass},
                                          {"second", number_of(second)},
                                          {"indices", shared.share_array(indices)}}));
  }

  ProjectedSums project(const reference::ProjectionPlan& plan, const DeviceData& second,
                        const DeviceData& result) const override {
    const Message sums = ask(
        "project", {{"plan", plan}, {"second", number_of(second)}, {"output", number_of(result)}});
    return {read_array<Tally>(sums.at("got")), read_array<Tally>(sums.at("want"))};
  }

 private:
  Message ask(const char* call, Message request = Message::object()) const {
    request["call"] = call;
    request["tensor"] = held_.number();
    return held_.worker()->call(request);
  }

  static void copy_out(const Message& described, void* target) {
    const Tensor tensor = attach_tensor(described, Tensor::Access::read);
    std::memcpy(target, tensor.data(), tensor.spec().bytes());
  }

  HeldByWorker held_;
};

}  // namespace

HeldByWorker::~HeldByWorker() {
  try {
    if (worker_->is_alive()) {
      worker_->call({{"call", "release"}, {"number", number_}});
    }
  } catch (const std::exception&) {
    return;  // If the worker has died of it, its other cases get a new one.
  }
}

Tensor receive_tensor(const std::shared_ptr<Worker>& worker, const Message& described) {
  if (!described.contains("held")) {
    return attach_tensor(described, Tensor::Access::write);
  }
  Tensor tensor(described.at("spec").get<TensorSpec>(),
                std::make_shared<WorkerData>(worker, described.at("held")));
  tensor.set_step(static_cast<float>(number_from(described.at("step"))));
  return tensor;
}

Message send_tensor(const Tensor& tensor, SharedTensors& shared) {
  const DeviceData* const data = tensor.device_data();
  return data ? Message{{"held", WorkerData::number_of(*data)}} : shared.share(tensor);
}

}  // namespace opscope
