#include <fmt/format.h>

#include "engine/app/kernel_tools.h"
#include "engine/app/self_test/programs.h"
#include "engine/app/self_test/steps.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/catalog/builtin_presets.h"
#include "engine/import/preset.h"
#include "engine/supervisor/workers/worker_device.h"

namespace opscope::self_test {
namespace {

/// The last takes longest, since cuDNN compiles engines for each of its unfused cases.
constexpr std::array<std::string_view, 5> classic_suites{
    "caffe2-rowwise", "pytorch-qpool", "mxnet-int8", "nervana-int16", "tf-fused-conv"};

/// Small enough to be checked in full, and odd enough to reach the edges of every kernel of ours.
/// Those with inline PTX come first.
std::vector<std::string> odd_keys(const Trial& trial) {
  std::vector<std::string> keys;
  for (const char* layer :
       {"n=17,c=48,h=5,w=4,k=136,r=3,s=2,layout=nhwc",
        "n=2,c=6,k=10,groups=2,h=9,w=12,r=3,s=5,stride_h=2,pad_w=2,layout=nchw"}) {
    keys.push_back(fmt::format("conv_fwd:{},dtype=s8", layer));
    for (const char* op : {"conv_fwd", "conv_bwd_data", "conv_bwd_weights"}) {
      keys.push_back(fmt::format("{}:{},dtype=s16", op, layer));
    }
  }
  for (const std::string& types :
       {"q4_0,dtype=" + trial.model_dtype(), "q8_0,dtype=" + trial.model_dtype(),
        std::string("q4_0,dtype=f16"), std::string("q8_0,dtype=f32")}) {
    for (const char* sizes :
         {"m=3,n=35,k=1120", "m=11,n=19,k=96", "m=50,n=131,k=160", "m=140,n=131,k=480"}) {
      keys.push_back(fmt::format("linear:{},weights={}", sizes, types));
    }
  }
  for (const char* key :
       {"attention:heads=5,kv_heads=1,q_len=2,kv_len=700,head_dim=72,window=600,dtype=f16",
        "attention:heads=2,kv_heads=1,q_len=70,kv_len=150,head_dim=68,window=75",
        "max_pool:n=3,c=5,h=50,w=112,r=3,s=3,stride_h=2,stride_w=2,layout=nchw",
        "avg_pool:n=1,c=32,h=9,w=9,r=3,s=3,dtype=s8,layout=nhwc",
        "adaptive_avg_pool:n=2,c=3,h=5,w=8,out_h=20,out_w=32,layout=nchw",
        "adaptive_avg_pool:n=1,c=3,h=50,w=36,out_h=1,out_w=1,dtype=s32,layout=nchw",
        "rowwise_encode:rows=9,cols=1224,bitwidth=2,random=1",
        "rowwise_encode:rows=5,cols=969,bitwidth=8", "rowwise_decode:rows=9,cols=1024,bitwidth=4",
        "quantize_int8:n=2,c=3,h=17,w=101", "sub_scale_sum:rows=7,cols=969",
        "rms_norm:rows=17,cols=200,dtype=f16", "layer_norm:rows=3,cols=5000",
        "softmax:rows=3,cols=1031", "swiglu:rows=3,cols=1031,dtype=f16", "gelu:rows=3,cols=77",
        "rope:heads=3,len=9,head_dim=24,dtype=f16"}) {
    keys.emplace_back(key);
  }
  return keys;
}

/// The CPU's part of a rehearsal is kept to small tensors.
std::string brief(const Trial& trial) {
  return trial.either(" --max-time 0.02", " --max-time 0.002 --memory-budget 160MiB");
}

}  // namespace

void try_each_library(Trial& trial) {
  const std::string half = trial.model_dtype();
  const Run run = trial.check(
      "--max-time 0.02" +
      as_shapes({"n=8,c=64,h=14,w=14,k=64,r=3,s=3,dtype=f32",
                 "n=8,c=64,h=14,w=14,k=64,r=3,s=3,dtype=s8",
                 "conv_bias_relu:n=8,c=64,h=14,w=14,k=64,r=3,s=3,dtype=" + half,
                 "matmul:m=128,n=256,k=192,dtype=" + half,
                 "max_pool:n=2,c=16,h=30,w=30,r=2,s=2,layout=nchw",
                 "attention:heads=4,q_len=64,kv_len=64,head_dim=64,causal=1,dtype=" + half}));
  for (const auto& [name, gflops] : run.info.ceilings.gflops) {
    trial.note(fmt::format("Ceiling in {}: {} GFLOP/s", name, format_number(gflops)));
  }
  for (const MemoryLevel& level : run.info.ceilings.levels) {
    trial.note(fmt::format("Ceiling of {}: {} GB/s", level.name, format_number(level.gbps)));
  }
}

void try_each_tile(Trial& trial) {
  // With the usual timeout, one kernel that hangs would use up the step.
  trial.check("--max-time 0.001 --timeout 4 --impl " + trial.own() + as_shapes(odd_keys(trial)),
              Trial::Algorithms::each);
}

void try_golden_cases(Trial& trial) {
  // Verifying leaves a device unfit for timing, so it gets its own.
  const DeviceInfo& info = trial.visit().device;
  const std::unique_ptr<Device> device = open_in_workers(info, {}, trial.stop());
  const std::vector<GoldenCase> cases = shipped_golden_cases();
  // Ours go first, since a library may take seconds to compile an engine.
  std::vector<std::string> impls{trial.own()};
  for (const ImplementationInfo& impl : info.implementations) {
    add_once(impls, impl.name);
  }
  for (const std::string& impl : impls) {
    for (const GoldenCase& golden : cases) {
      const Verdict verdict = verify(*device, golden, {&impl, 1}).at(0).verdict;
      if (trial.stop().stop_requested()) {
        return;
      }
      if (is_failure(verdict.status)) {
        trial.fail({{*golden.problem, impl},
                    {verdict.status, "on the golden case " + golden.name + ", " + verdict.reason,
                     verdict.check, verdict.errors},
                    info});
      } else if (is_valid(verdict.status)) {
        trial.count_as_passed();
      }
    }
  }
}

void try_main_job(Trial& trial) {
  const std::string half = trial.model_dtype();
  trial.check(fmt::format("--preset llama3-8b --weights {},q4_0{}{}", half,
                          trial.either("", " --prompt 8 --context 64"), brief(trial)));
  for (const std::string_view suite : classic_suites) {
    trial.check(fmt::format("--preset {} --quick{}", suite, brief(trial)));
  }
}

void try_largest_tensors(Trial& trial) {
  trial.check("--max-time 0.01 --impl " + trial.own() +
              as_shapes({trial.either("max_pool:n=70000,c=32,h=32,w=32,r=1,s=1,layout=nhwc",
                                      "max_pool:n=70000,c=2,h=2,w=2,r=1,s=1,layout=nhwc"),
                         "conv_fwd:n=70000,c=16,h=4,w=4,k=16,r=3,s=3,dtype=s8"}));
}

void try_other_presets(Trial& trial) {
  trial.check("--preset quick --training --dtype " +
              trial.either<std::string>("f32,tf32,f16,bf16", "f32") + brief(trial));
  if (contains(trial.visit().device.dtypes, Dtype::f8)) {
    trial.check("--shape linear:m=16,n=256,k=512,dtype=f8" + brief(trial));
  }
  for (const Preset& preset : builtin_presets()) {
    if (!contains(classic_suites, preset.name) && preset.name != "llama3-8b") {
      trial.check(fmt::format("--preset {} --quick --batch 1{}", preset.name, brief(trial)));
    }
  }
}

void try_under_sanitizer(Trial& trial) {
  const std::string run =
      "run --profile --device " + trial.visit().device.id + " --impl " + trial.own();
  const auto with = [&](const std::vector<std::string>& keys) {
    return split(run + as_shapes(keys), ' ');
  };
  // Some containers cannot run it, which a trivial case shows.
  const auto trivial = sanitized("memcheck", with({"relu:rows=1,cols=1"}), trial.stop());
  if (!trivial || trivial->status != 0) {
    trial.conclude(StepVerdict::left_out, "compute-sanitizer is missing, or does not work here");
    return;
  }
  for (const char* tool : {"memcheck", "racecheck", "synccheck", "initcheck"}) {
    const ProgramOutput output = sanitized(tool, with(odd_keys(trial)), trial.stop()).value();
    trial.conclude(
        output.status == 0 ? StepVerdict::passed : StepVerdict::failed,
        fmt::format("{} found {} in our kernels", tool, output.status == 0 ? "nothing" : "faults"));
    if (output.status != 0) {
      std::ranges::for_each(output.lines, std::bind_front(&Trial::note, &trial));
    }
  }
}

}  // namespace opscope::self_test
