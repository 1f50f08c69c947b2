#pragma once

// What passes between the supervisor and a worker. Both are of one build, so this is no stable
// interface. Tensors and long arrays are in shared memory, and a message has only their number.

#include "engine/backends/kernel.h"
#include "engine/backends/plugins/kernel_code.h"
#include "engine/protocol/messages.h"
#include "engine/protocol/shared_tensors.h"
#include "kernels/distribution.h"
#include "kernels/matches.h"
#include "kernels/reference/projection.h"

namespace opscope {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Numerics, transformed, sums_through_f32, breaks_ties_freely,
                                   rounded_partial_sums, rounds_activations, rounds_scores)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KnownLoss, reason, change)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Algorithm, name, workspace_bytes, warnings, numerics, known_loss,
                                   avoidable_loss, reserve)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RoundPlan, launch_us, budget_us, cold, turns, reads_clocks,
                                   recovery, singly, streamed_bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(EnergyReading, joules, seconds)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(TensorPlace, name, address, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Offer, coverage, for_cpu, for_cuda, runtime, version, steps,
                                   tuned)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CodeToLoad, plug_in, built, libraries, defined, tuned,
                                   definitions)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Distribution, kind, scale)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Matches, count, first)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BitPattern, mask, bits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConvAxis, in, taps, stride, dilation, pad_begin, pad_end,
                                   upscale)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ConvShape, n, c, k, groups, is_3d, axes)

namespace reference {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Folding, outer, middle, inner, series, period)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ProjectionPlan, shape, pass, first, second, result)
}  // namespace reference

namespace worker_calls {

struct BackendName {
  std::string name;
  bool is_for_cpu = false;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(BackendName, name, is_for_cpu)

/// Every reply about a kernel brings this, so that the supervisor need not ask.
struct KernelState {
  int number = 0;
  Footprint footprint;
  std::size_t candidates = 1;
  Algorithm algorithm;
  std::vector<TensorPlace> places;
  double clock_us = 0;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(KernelState, number, footprint, candidates, algorithm, places,
                                   clock_us)

struct WitnessHandles {
  Witness::Kind kind = Witness::Kind::random;
  std::int64_t number = 0;
  std::vector<TensorHandle> inputs;
  std::vector<TensorHandle> outputs;
};
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(WitnessHandles, kind, number, inputs, outputs)

// A request may also say for how many `threads` it is.

struct ListBackends {
  OPSCOPE_CALL(ListBackends, std::vector<BackendName>)
};
struct ListDevices {
  std::string backend;
  DeviceOptions options;
  OPSCOPE_CALL(ListDevices, std::vector<DeviceInfo>, backend, options)
};
/// Replies with its free memory.
struct Open {
  std::string backend;
  DeviceInfo device;
  DeviceOptions options;
  bool profiled;
  OPSCOPE_CALL(Open, std::int64_t, backend, device, options, profiled)
};
struct AskOffer {
  CodeToLoad code;
  OPSCOPE_CALL(AskOffer, Offer, code)
};
struct OpenPlugIn {
  CodeToLoad code;
  std::string backend;
  DeviceInfo device;
  int threads;
  bool profiled;
  OPSCOPE_CALL(OpenPlugIn, Nothing, code, backend, device, threads, profiled)
};
/// Frees a kernel or a tensor.
struct Release {
  int number;
  OPSCOPE_CALL(Release, Nothing, number)
};
struct WarmUp {
  double seconds;
  OPSCOPE_CALL(WarmUp, Nothing, seconds)
};
struct Evict {
  OPSCOPE_CALL(Evict, double)
};
struct ReadEnergy {
  OPSCOPE_CALL(ReadEnergy, std::optional<EnergyReading>)
};
struct MeasureCeilings {
  std::vector<Dtype> dtypes;
  Footprint room;
  OPSCOPE_CALL(MeasureCeilings, Ceilings, dtypes, room)
};
struct Draw {
  Distribution distribution;
  std::uint64_t seed;
  TensorSpec spec;
  OPSCOPE_CALL(Draw, TensorHandle, distribution, seed, spec)
};
struct ListAlgorithms {
  std::string key;
  OPSCOPE_CALL(ListAlgorithms, std::vector<std::string>, key)
};
struct Plan {
  std::string key;
  std::string algorithm;
  Message notes;  ///< Of a user's op. Null for any other.
  OPSCOPE_CALL(Plan, KernelState, key, algorithm, notes)
};
using OfTheDevice = CallList<ListBackends, ListDevices, Open, AskOffer, OpenPlugIn, Release, WarmUp,
                             Evict, ReadEnergy, MeasureCeilings, Draw, ListAlgorithms, Plan>;

// A request for one of these names its `kernel`. The reply's `value` comes with the kernel's
// `state`.

struct Load {
  std::vector<TensorHandle> inputs;
  OPSCOPE_CALL(Load, Nothing, inputs)
};
struct AddReserves {
  OPSCOPE_CALL(AddReserves, bool)
};
struct Select {
  std::size_t candidate;
  OPSCOPE_CALL(Select, Nothing, candidate)
};
struct Poison {
  std::size_t output;
  std::uint8_t byte;
  OPSCOPE_CALL(Poison, Nothing, output, byte)
};
struct Restore {
  OPSCOPE_CALL(Restore, Nothing)
};
struct Launch {
  std::int64_t count;
  std::string range;
  OPSCOPE_CALL(Launch, double, count, range)
};
struct Read {
  std::size_t output;
  OPSCOPE_CALL(Read, TensorHandle, output)
};
struct Watch {
  std::uint64_t seed;
  OPSCOPE_CALL(Watch, Nothing, seed)
};
struct NextWitness {
  bool is_over;
  OPSCOPE_CALL(NextWitness, std::optional<WitnessHandles>, is_over)
};
struct AskSuspicion {
  OPSCOPE_CALL(AskSuspicion, std::string)
};
struct TakeRound {
  RoundPlan plan;
  OPSCOPE_CALL(TakeRound, Round, plan)
};
using OfAKernel = CallList<Load, AddReserves, Select, Poison, Restore, Launch, Read, Watch,
                           NextWitness, AskSuspicion, TakeRound>;

// A request for one of these names its `tensor`, which is on a GPU.

struct Download {
  OPSCOPE_CALL(Download, TensorHandle)
};
struct DownloadRuns {
  TensorHandle starts;
  std::int64_t length;
  OPSCOPE_CALL(DownloadRuns, TensorHandle, starts, length)
};
struct Find {
  BitPattern pattern;
  OPSCOPE_CALL(Find, Matches, pattern)
};
struct FindDifferences {
  int other;
  OPSCOPE_CALL(FindDifferences, Matches, other)
};
/// An infinity arrives as nothing.
struct FindLargest {
  OPSCOPE_CALL(FindLargest, std::optional<double>)
};
struct SumProducts {
  ConvShape shape;
  ConvPass pass;
  int second;
  TensorHandle indices;
  OPSCOPE_CALL(SumProducts, TensorHandle, shape, pass, second, indices)
};
/// Replies with what it got, and what it should have got.
struct Project {
  reference::ProjectionPlan plan;
  int second;
  int result;
  OPSCOPE_CALL(Project, std::vector<TensorHandle>, plan, second, result)
};
using OfATensor =
    CallList<Download, DownloadRuns, Find, FindDifferences, FindLargest, SumProducts, Project>;

}  // namespace worker_calls
}  // namespace opscope
