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

  void download(void* target) const override { copy_out(ask(worker_calls::Download()), target); }
  void download_runs(std::span<const std::int64_t> starts, std::int64_t length,
                     void* target) const override {
    SharedTensors shared;
    copy_out(ask(worker_calls::DownloadRuns{shared.share_array(starts), length}), target);
  }
  Matches find(const BitPattern& pattern) const override {
    return ask(worker_calls::Find{pattern});
  }
  Matches find_differences(const DeviceData& other) const override {
    return ask(worker_calls::FindDifferences{number_of(other)});
  }
  double largest_magnitude() const override {
    return ask(worker_calls::FindLargest()).value_or(NAN);
  }
  std::vector<Tally> sum_products(const ConvShape& shape, ConvPass pass, const DeviceData& second,
                                  std::span<const std::int64_t> indices) const override {
    SharedTensors shared;
    return read_array<Tally>(ask(
        worker_calls::SumProducts{shape, pass, number_of(second), shared.share_array(indices)}));
  }
  ProjectedSums project(const reference::ProjectionPlan& plan, const DeviceData& second,
                        const DeviceData& result) const override {
    const auto sums = ask(worker_calls::Project{plan, number_of(second), number_of(result)});
    return {read_array<Tally>(sums.at(0)), read_array<Tally>(sums.at(1))};
  }

 private:
  template <class Call>
  typename Call::Reply ask(const Call& call) const {
    return held_.worker()->ask(call, Worker::usual_patience_s, {{"tensor", held_.number()}});
  }

  static void copy_out(const TensorHandle& handle, void* target) {
    const Tensor tensor = attach_tensor(handle);
    std::memcpy(target, tensor.data(), tensor.spec().bytes());
  }

  HeldByWorker held_;
};

}  // namespace

HeldByWorker::~HeldByWorker() {
  try {
    if (worker_->is_alive()) {
      worker_->ask(worker_calls::Release{number_});
    }
  } catch (const std::exception&) {
    return;  // If the worker has died of it, its other cases get a new one.
  }
}

Tensor receive_tensor(const std::shared_ptr<Worker>& worker, const TensorHandle& handle) {
  if (!handle.is_held) {
    return attach_tensor(handle, Tensor::Access::write);
  }
  Tensor tensor(handle.spec, std::make_shared<WorkerData>(worker, handle.number));
  tensor.set_step(handle.step.value_or(NAN));
  return tensor;
}

TensorHandle send_tensor(const Tensor& tensor, SharedTensors& shared) {
  const DeviceData* const data = tensor.device_data();
  return data ? TensorHandle{tensor.spec(), tensor.step(), WorkerData::number_of(*data), true}
              : shared.share(tensor);
}

}  // namespace opscope
