#pragma once

#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "engine/backends/device.h"

namespace opscope {

class Arena;

/// A library with its implementations. A worker process loads one, and no other.
struct Backend {
  std::string name;
  bool is_for_cpu = false;
  /// Its devices. One for the CPU describes its own part of that device.
  std::function<std::vector<DeviceInfo>(const DeviceOptions&)> list;
  std::function<std::unique_ptr<Device>(const DeviceInfo&, const DeviceOptions&)> open;
  /// One of its GPUs for a plug-in, with none of its libraries loaded.
  std::function<std::unique_ptr<Arena>(const DeviceInfo&)> open_arena;
};

/// Those for the CPU come first. Nothing is loaded until one is asked for its devices.
std::vector<Backend> all_backends();

/// Back ends that a program adds, which come after those for the CPU or replace one of their name.
/// A program that defines this function itself replaces the empty one at link time, as the test of
/// a toy implementation does.
std::vector<Backend> added_backends();

}  // namespace opscope
