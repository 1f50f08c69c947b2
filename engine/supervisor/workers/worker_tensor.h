#pragma once

#include "engine/protocol/worker_calls.h"
#include "engine/supervisor/workers/worker.h"

namespace opscope {

/// Something that a worker keeps under a number for as long as this lives.
class HeldByWorker {
 public:
  HeldByWorker(std::shared_ptr<Worker> worker, int number)
      : worker_(std::move(worker)), number_(number) {}
  HeldByWorker(const HeldByWorker&) = delete;
  HeldByWorker& operator=(const HeldByWorker&) = delete;
  ~HeldByWorker();

  const std::shared_ptr<Worker>& worker() const { return worker_; }
  int number() const { return number_; }

 private:
  std::shared_ptr<Worker> worker_;
  int number_;
};

/// A tensor in a worker's reply: in shared memory, or on its GPU, where it then answers the check's
/// questions.
Tensor receive_tensor(const std::shared_ptr<Worker>& worker, const TensorHandle& handle);

/// For a request to the worker that has the tensor, if it is on a GPU.
TensorHandle send_tensor(const Tensor& tensor, SharedTensors& shared);

}  // namespace opscope
