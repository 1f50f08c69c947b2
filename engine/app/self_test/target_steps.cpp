#include <fmt/format.h>

#include <fstream>

#include "engine/app/self_test/programs.h"
#include "engine/app/self_test/steps.h"
#include "engine/base/files.h"
#include "engine/base/json.h"
#include "engine/base/names.h"
#include "engine/base/units.h"
#include "engine/model/operator.h"
#include "engine/statistics/statistics.h"

// The targets are set for an H100. Every tile of a convolution is timed, so that the history shows
// what to tune. The other ops are checked on the host, which would take too long for each tile.
namespace opscope::self_test {
namespace {

using Json = nlohmann::json;

struct Best {
  Problem problem;
  std::string algorithm;
  double us = 0;
};

/// The fastest result of each problem, among our own kernels' cases or else among the others.
std::vector<Best> fastest(const Trial& trial, const Run& run, bool are_own) {
  std::vector<Best> found;
  for (std::size_t i = 0; i < run.cases.size(); ++i) {
    const Case& one = run.cases[i];
    const Result* const result = run.trusted(i);
    if (result == nullptr || (one.impl == trial.own()) != are_own ||
        (one.impl != trial.own() && one.problem.has_block_weights())) {
      continue;
    }
    const Best own{one.problem, result->algorithm, result->timing->median_us};
    const auto known = std::ranges::find(found, one.problem.key(),
                                         [](const Best& best) { return best.problem.key(); });
    if (known == found.end()) {
      found.push_back(own);
    } else if (own.us < known->us) {
      *known = own;
    }
  }
  return found;
}

/// The same op and sizes, whatever the types.
bool are_alike(const Problem& one, const Problem& other) {
  return one.op == other.op && std::ranges::all_of(one.shape.fields, [&](const ShapeField& field) {
           return other.shape.find(field.name).value_or(field.value) == field.value;
         });
}

std::string summary_of(const std::vector<double>& ratios) {
  return fmt::format("{:.2f} (from {:.2f} to {:.2f} over {})", geometric_mean(ratios),
                     std::ranges::min(ratios), std::ranges::max(ratios),
                     counted(ratios.size(), "case"));
}

void hold_to_target(Trial& trial, const std::string& what, const std::vector<double>& ratios,
                    double target) {
  if (ratios.empty()) {
    if (!trial.stop().stop_requested()) {
      trial.expect(false, what + " is unknown, since a side was disturbed or has no time");
    }
    return;
  }
  trial.expect(
      std::ranges::min(ratios) >= target,
      fmt::format("{} is {}; an H100's target is {} for each", what, summary_of(ratios), target));
}

void race(Trial& trial, const std::string& options, const std::string& what, double target,
          Trial::Algorithms algorithms = Trial::Algorithms::each_tuned) {
  const Run run = trial.check("--max-time 0.05 " + options, algorithms);
  const std::vector<Best> peers = fastest(trial, run, false);
  std::vector<double> ratios;
  for (const Best& own : fastest(trial, run, true)) {
    const auto peer = std::ranges::find_if(
        peers, [&](const Best& other) { return are_alike(own.problem, other.problem); });
    if (peer != peers.end()) {
      ratios.push_back(peer->us / own.us);
      trial.note(fmt::format("{:.2f}: {} takes {} with {}, and its peer {} with {}", ratios.back(),
                             own.problem.key(), format_time(own.us), own.algorithm,
                             format_time(peer->us), peer->algorithm));
      trial.visit().contests.push_back({what, own.us, peer->problem, peer->us});
    }
  }
  hold_to_target(trial, what + " over the library's", ratios, target);
}

/// Two ops pass over a tensor more than once, by their definition.
double traffic_of(const Problem& problem) {
  const std::map<std::string_view, double> passes{{"sub_scale_sum", 8.0 / 3},
                                                  {"quantize_int8", 9.0 / 5}};
  const auto found = passes.find(problem.op->name);
  return static_cast<double>(problem.bytes()) * (found == passes.end() ? 1 : found->second);
}

void race_a_copy(Trial& trial, const std::vector<std::string>& keys, const std::string& what) {
  const Run run = trial.check("--max-time 0.02 --impl " + trial.own() + as_shapes(keys));
  const std::vector<MemoryLevel>& levels = run.info.ceilings.levels;
  std::vector<double> shares;
  for (const Best& own : levels.empty() ? std::vector<Best>() : fastest(trial, run, true)) {
    shares.push_back(traffic_of(own.problem) / own.us / 1e3 / levels.back().gbps);
    trial.note(fmt::format("{:.2f} times {} GB/s: {} takes {} with {}", shares.back(),
                           format_number(levels.back().gbps), own.problem.key(),
                           format_time(own.us), own.algorithm));
    trial.visit().contests.push_back({what, own.us, own.problem});
  }
  hold_to_target(trial, what + " over a copy's", shares, 0.8);
}

/// For resources/self_test/plain_timing.py.
Json described(const Problem& problem) {
  Json fields = Json::object();
  for (const ShapeField& field : problem.full_shape().fields) {
    fields[field.name] = field.is_real ? Json(field.real()) : Json(field.value);
  }
  Json inputs;
  for (const TensorSpec& spec : problem.inputs()) {
    inputs.push_back(
        {{"dims", spec.dims},
         {"is_weight", spec.role == TensorRole::filter || spec.role == TensorRole::bias}});
  }
  return {{"op", problem.op->name},
          {"dtype", name_of(problem.types.input)},
          {"fields", fields},
          {"inputs", inputs}};
}

}  // namespace

void time_s16(Trial& trial) {
  race(trial, std::string("--preset nervana-int16 ") + trial.either("", "--batch 1 --filter L[45]"),
       "s16's rate", 2);
}

void time_s8(Trial& trial) {
  race(trial,
       std::string("--preset mxnet-int8 --op conv_fwd --dtype s8 --out-dtype s32 --batch ") +
           trial.either("64", "1"),
       "s8's rate", 0.8);
}

void time_memory_bound(Trial& trial) {
  const std::string image = trial.either("n=256,c=64,h=112,w=112", "n=4,c=64,h=112,w=112");
  const std::string rows = trial.either("rows=32768,cols=1024", "rows=512,cols=1024");
  const std::string tokens =
      trial.either("rows=8192,cols=4096,dtype=", "rows=128,cols=4096,dtype=") + trial.model_dtype();
  std::vector<std::string> keys{"quantize_int8:" + image, "sub_scale_sum:" + rows};
  for (const char* layout : {"nchw", "nhwc"}) {
    for (const char* op : {"max_pool", "avg_pool"}) {
      keys.push_back(
          fmt::format("{}:{},r=3,s=3,stride_h=2,stride_w=2,layout={}", op, image, layout));
    }
    keys.push_back(fmt::format("adaptive_avg_pool:{},out_h=7,out_w=7,layout={}", image, layout));
  }
  for (const char* op : {"rms_norm:", "layer_norm:", "softmax:", "swiglu:", "gelu:"}) {
    keys.push_back(op + tokens);
  }
  for (const char* coding : {"rowwise_encode:bitwidth=8,", "rowwise_encode:bitwidth=1,random=1,",
                             "rowwise_decode:bitwidth=8,", "rowwise_decode:bitwidth=1,"}) {
    keys.push_back(coding + rows);
  }
  race_a_copy(trial, keys, "the memory-bound kernels' bandwidth");
}

void time_decoding(Trial& trial) {
  const std::string dtype = ",dtype=" + trial.model_dtype();
  // Each is larger than the L2 cache of an H100.
  std::vector<std::string> keys{"attention:heads=32,kv_heads=8,q_len=1,head_dim=128,kv_len=" +
                                trial.either<std::string>("32768", "1024") + dtype};
  for (const char* rest :
       {"m=1,weights=q4_0", "m=8,weights=q4_0", "m=1,weights=q8_0", "m=8,weights=q8_0"}) {
    keys.push_back(fmt::format("linear:{},{}{}", trial.either("n=28672,k=8192", "n=1024,k=1024"),
                               rest, dtype));
  }
  race_a_copy(trial, keys, "decoding's bandwidth");
}

void time_prefill(Trial& trial) {
  const std::string dtype = trial.model_dtype();
  std::vector<std::string> keys;
  for (const char* sizes : trial.either(std::vector{"m=512,n=14336,k=4096", "m=2048,n=4096,k=4096"},
                                        std::vector{"m=64,n=512,k=512"})) {
    const std::string key = fmt::format("linear:{},dtype={},", sizes, dtype);
    keys.insert(keys.end(), {key + "impl=" + trial.either("cublas", "onednn"),
                             key + "weights=q4_0,impl=" + trial.own(),
                             key + "weights=q8_0,impl=" + trial.own()});
  }
  race(trial, as_shapes(keys), "quantized prefill's rate", 0.5, Trial::Algorithms::chosen);
}

void time_beside_pytorch(Trial& trial) {
  const Visit& visit = trial.visit();
  std::vector<Contest> contests = visit.contests;
  std::erase_if(contests, [](const Contest& one) {
    const std::array<std::string_view, 3> not_in_pytorch{"row-wise", "quantize_int8",
                                                         "sub_scale_sum"};
    return is_integer(one.peer.types.input) || one.peer.has_block_weights() ||
           contains(not_in_pytorch, one.peer.op->family);
  });
  if (contests.empty()) {
    trial.conclude(StepVerdict::left_out,
                   "it needs one of s16, decode, prefill and bandwidth before it");
    return;
  }
  Json problems;
  for (const Contest& one : contests) {
    problems.push_back(described(one.peer));
  }
  const std::filesystem::path asked = visit.folder / "pytorch-problems.json";
  const std::filesystem::path answered = visit.folder / "pytorch-times.txt";
  write_file(asked, problems.dump());
  if (!has_packages(trial, "torch")) {
    return;
  }
  try {
    const ProgramOutput output =
        output_of({interpreter(visit.python), "-B", library_folder() / "self_test/plain_timing.py",
                   visit.device.id, asked, answered},
                  trial.stop(), {{"PYTHONPATH", library_folder() / "python"}});
    if (output.status != 0) {
      trial.conclude(StepVerdict::failed, "PyTorch's script ended early: " + output.complaints);
    }
  } catch (const Stopped&) {
    trial.note("The time was up before PyTorch had timed all cases.");
  }
  std::vector<double> library_ratios;
  std::map<std::string, std::vector<double>> our_ratios;
  std::ifstream times(answered);
  double us = 0;
  for (auto one = contests.begin(); one != contests.end() && times >> us; ++one) {
    our_ratios[one->target].push_back(us / one->our_us);
    if (one->peer_us > 0) {
      library_ratios.push_back(one->peer_us / us);
    }
    trial.note(fmt::format("{} takes {} in PyTorch{}", one->peer.key(), format_time(us),
                           one->peer_us > 0 ? ", and " + format_time(one->peer_us) + " here" : ""));
  }
  if (!library_ratios.empty()) {
    trial.expect(geometric_mean(library_ratios) <= 1.03,
                 "the libraries' time here over that in PyTorch is " + summary_of(library_ratios) +
                     "; the target is at most 1.03");
  }
  for (const auto& [what, ratios] : our_ratios) {
    trial.conclude(StepVerdict::passed, what + " over PyTorch's is " + summary_of(ratios));
  }
}

}  // namespace opscope::self_test
