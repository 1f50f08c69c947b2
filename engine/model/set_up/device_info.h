#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/problem.h"
#include "engine/model/set_up/plug_in.h"
#include "engine/model/set_up/variables.h"

namespace opscope {

/// Bytes of host memory and of a device's own memory.
struct Footprint {
  std::int64_t host = 0;
  std::int64_t device = 0;

  Footprint operator+(const Footprint& other) const {
    return {host + other.host, device + other.device};
  }
  bool fits_in(const Footprint& room) const { return host <= room.host && device <= room.device; }
};

/// Facts about hardware and software, stored with each run.
using MachineRecord = std::map<std::string, std::string>;

/// Op names, each with the dtypes that are taken; with none, all of the op's.
using Coverage = std::map<std::string, std::vector<Dtype>, std::less<>>;

/// The same dtypes for each op.
Coverage covering(const std::vector<std::string>& ops, const std::vector<Dtype>& dtypes);

struct ImplementationInfo {
  std::string name;
  Coverage coverage;
  bool requantizes = false;  ///< Whether it also writes an output type other than the usual one.
  std::string backend;       ///< The registry's entry that has it. Each gets a worker of its own.
  std::string version;       ///< Of its library.
  bool is_plug_in = false;
  std::string built;  ///< The shared library of a compiled plug-in, on the device's machine.
  std::vector<std::string> steps;  ///< Those that were found in a plug-in.
  /// Those that it takes besides the input's. A plug-in is asked about any.
  std::vector<std::string> weight_types;
  bool needs_blocks = false;             ///< It takes only weights in blocks.
  bool is_users = false;                 ///< A plug-in from the user's file.
  std::map<std::string, Tuning> tuning;  ///< By op, for those that take a parameter.
  // By combination, for a compiled plug-in that is tuned.
  std::map<std::string, std::string> libraries;
  std::map<std::string, std::string> compile_errors;

  /// None if it is not tuned for that op.
  std::vector<std::string> combinations(const Problem& problem) const;
  bool knows(const Problem& problem) const;
  bool covers(const Problem& problem) const;
  /// Throws Unsupported unless it covers the problem.
  void require(const Problem& problem) const;
};

/// What a definition says of itself once it is loaded.
struct DefinitionInfo {
  std::string name;
  std::string hash;
  std::vector<std::pair<std::string, std::int64_t>> sizes;  ///< With their defaults.
  std::vector<Dtype> dtypes;
  bool for_cuda = false;
  std::string version;  ///< Of its array package.
  std::string runtime;
};

/// Something that a device needs and the machine does not have.
struct Lack {
  std::string what;     ///< "no cuDNN 9 was found".
  std::string command;  ///< A shell command that gets it. Empty if there is none.
};

/// What can be said of a device without opening it.
struct DeviceInfo {
  std::string id;  ///< "cpu", "cuda:0".
  std::string name;
  std::string unavailable;  ///< Why it cannot be used. Empty if it can.
  std::vector<ImplementationInfo> implementations;
  std::vector<Dtype> dtypes;  ///< Those that it can run.
  MachineRecord record;
  std::int64_t memory_bytes = 0;  ///< Its own memory; 0 if it uses the host's.
  double nominal_flops = 0;       ///< A rough rate per second, only for estimating a run's length.
  std::string uuid;               ///< Of a GPU, or of its instance if MIG has cut it up.
  bool is_partition = false;      ///< It is such an instance.
  std::vector<Lack> lacks;        ///< A usable device can have some too.
  bool has_driver = false;        ///< Of a GPU: whether NVIDIA's driver is installed.
  bool has_card = false;          ///< Of a GPU: whether the machine has a card of NVIDIA's.
  int default_threads = 0;        ///< Of a CPU.
  MachineRecord system;           ///< The `machine_facts` of the machine that has it.
  std::string host;  ///< The server that has it, as ssh names it. Empty for this machine.
  std::int64_t host_memory_bytes = 0;  ///< What is available on that server.
  std::vector<DefinitionInfo> definitions;
  Operators defined;  ///< One for each of those. They ask its machine, and are in no message.

  bool usable() const { return unavailable.empty(); }
  /// Throws an InputError unless it has one of this name.
  const ImplementationInfo& implementation(std::string_view wanted) const;
};

struct DeviceOptions {
  int threads = 0;  ///< 0 for the default.
  std::int64_t workspace_limit = std::int64_t{1} << 30;
  std::string isa;        ///< "sse4", "avx2" or "avx512" to hold the CPU to it. Empty for its best.
  std::string onednn;     ///< The folder of another oneDNN, on the machine that measures.
  Variables environment;  ///< For the workers.
  double timeout_s = 0;   ///< For one launch or planning step; 0 for one that suits the case.
  PlugIns plug_ins;

  std::string algorithm;  ///< For one plan: the only one to take.

  /// Throws Unsupported if `bytes` is past the limit.
  void require_workspace(std::int64_t bytes) const;
};

// In these, the CPU comes first and then each GPU. If there is none, an unusable "cuda" says why.

/// The first usable GPU, unless more plug-ins run on the CPU. Else the CPU.
const DeviceInfo& default_device(std::span<const DeviceInfo> devices);
/// An empty `id` means the default. Throws an InputError for an unknown or unusable device.
const DeviceInfo& pick_device(std::span<const DeviceInfo> devices, std::string_view id);
/// Throws an InputError unless each of them is among the device's implementations.
void require_plug_ins(const DeviceInfo& device, const PlugIns& plug_ins);

}  // namespace opscope
