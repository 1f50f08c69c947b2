#pragma once

// What a plug-in is to the rest of a worker, whatever its language.

#include <memory>

#include "engine/backends/plugins/plug_in_tensor.h"
#include "engine/model/numerics.h"
#include "engine/model/set_up/device_info.h"

namespace opscope {

/// What a plug-in says that it can do.
struct Offer {
  Coverage coverage;
  bool for_cpu = false;
  bool for_cuda = false;
  std::string runtime;             ///< "Python 3.12.1, torch 2.10.0". Empty for compiled code.
  std::string version;             ///< Of its array package.
  std::vector<std::string> steps;  ///< Those that will be called: "matmul", "prepare_matmul".
  std::map<std::string, std::vector<std::string>> tuned;  ///< The parameters that each op takes.
};

/// What a worker needs to load a plug-in.
struct CodeToLoad {
  PlugIn plug_in;
  std::string built;                             ///< Its shared library, unless it is in Python.
  std::map<std::string, std::string> libraries;  ///< Those of its combinations.
  std::vector<std::string> defined;              ///< The names of the user's ops.
  std::vector<std::string> tuned;                ///< Those of the parameters that its text has.
  std::vector<PlugIn> definitions;               ///< Only for one that runs their references.
};

/// One problem, with its tensors in place.
struct PlugInCall {
  const Problem& problem;
  Layout layout;  ///< NCHW or NHWC.
  std::vector<PlugInTensor>& inputs;
  std::vector<PlugInTensor>& outputs;
  int threads;
  Arena& arena;
  std::string combination;  ///< Empty unless it is tuned.
};

/// A plug-in's function, prepared for one call.
class Binding {
 public:
  virtual ~Binding() = default;

  /// `made` has the places of the call's outputs. One may be replaced by a tensor that is laid out
  /// alike and lives until the next launch. Throws Unsupported, or std::runtime_error with a line.
  virtual void launch(std::span<std::byte*> made) = 0;
  /// Whether a prepare step has seen the weights, which must then stay as they are.
  virtual bool has_prepared() const = 0;
  virtual bool is_interpreted() const { return false; }
  /// Whether its threads, if it has any, are this process's OpenMP team.
  virtual bool shares_our_team() const { return false; }
  virtual Numerics numerics() const = 0;
  /// `launch_us` is the time of a recent launch, or 0.
  virtual std::vector<Warning> warnings(double /*launch_us*/) const { return {}; }
  /// What may explain a wrong output. Empty if nothing does.
  virtual std::string hint() const { return ""; }
};

/// A loaded plug-in.
class KernelCode {
 public:
  virtual ~KernelCode() = default;

  virtual Offer offer() const = 0;
  /// Those that it takes, its favourite first.
  virtual std::vector<Layout> layouts() const = 0;
  /// Runs its prepare step. The call's tensors must outlive the binding. Throws as a launch does.
  virtual std::unique_ptr<Binding> bind(const PlugInCall& call) = 0;
};

/// NCHW if there are no names. Throws an InputError.
std::vector<Layout> parse_plug_in_layouts(const std::vector<std::string>& names);
/// Whether a plug-in may claim the tolerance of Winograd's transform for it.
bool can_use_winograd(const Problem& problem);

// These two throw an InputError that names the user's file.

/// A shared library that was built against opscope/kernel.h.
std::unique_ptr<KernelCode> load_native_code(const CodeToLoad& code);

/// The two functions of the interpreter that has loaded this worker, from python/opscope_worker.py.
struct PythonBridge {
  /// JSON in and out. A reply lives until the next request.
  const char* (*ask)(const char* request) = nullptr;
  /// Launches the binding with this number. Returns its output, or for several an array of their
  /// places. Null if that fails.
  void* (*launch)(int binding) = nullptr;
};

std::unique_ptr<KernelCode> load_python_code(const PythonBridge& bridge, const CodeToLoad& code);

}  // namespace opscope
