#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/matches.h"
#include "kernels/reference/projection.h"

namespace opscope {

/// A convolution's folded result beside what it should be, position by position.
struct ProjectedSums {
  std::vector<reference::Tally> got;
  std::vector<reference::Tally> want;
};

/// A tensor's elements in a device's own memory, in the canonical order. It answers the check's
/// questions there, so that the elements need not come to the host. Any other data that it is
/// given must be on the same device.
class DeviceData {
 public:
  virtual ~DeviceData() = default;

  virtual void download(void* target) const = 0;
  /// `length` elements from each start, one run after another.
  virtual void download_runs(std::span<const std::int64_t> starts, std::int64_t length,
                             void* target) const = 0;

  virtual Matches find(const BitPattern& pattern) const = 0;
  virtual Matches find_differences(const DeviceData& other) const = 0;
  virtual double largest_magnitude() const = 0;

  // In these two, it is a convolution's first operand.
  virtual std::vector<reference::Tally> sum_products(
      const ConvShape& shape, ConvPass pass, const DeviceData& second,
      std::span<const std::int64_t> indices) const = 0;
  virtual ProjectedSums project(const reference::ProjectionPlan& plan, const DeviceData& second,
                                const DeviceData& result) const = 0;
};

}  // namespace opscope
