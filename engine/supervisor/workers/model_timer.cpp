#include "engine/supervisor/workers/model_timer.h"

#include <fmt/format.h>
#include <omp.h>

#include <csignal>
#include <functional>

#include "engine/base/errors.h"
#include "engine/base/host_limits.h"
#include "engine/codec/json.h"
#include "engine/statistics/calm.h"
#include "engine/supervisor/workers/worker.h"

namespace opscope {
namespace {

/// A model is one case among many, so it gets this long even where those get less.
constexpr double least_time_s = 1;
/// Making the weights of a large model takes minutes.
constexpr double usual_patience_s = 900;

/// Takes a step with a model that has not failed yet. A failure becomes its reason.
void attempt(WholeModel& model, const std::function<void()>& step) {
  try {
    if (model.reason.empty()) {
      step();
    }
  } catch (const Stopped&) {
    throw;
  } catch (const std::exception& error) {
    model.rounds.clear();
    model.reason = error.what();
  }
}

}  // namespace

ModelTimer::ModelTimer(const std::vector<WholeModel>& models, const DeviceInfo& device, int threads,
                       const RunSettings& settings, const std::stop_token& stop)
    : models_(models),
      round_s_(std::max(settings.max_time_s, least_time_s) / rounds_per_case),
      patience_s_(std::max(settings.device.timeout_s, usual_patience_s) + round_s_),
      child_(start_python(Child::Kind::filter, settings.device, {"opscope_whole_model.py"})),
      channel_(child_->socket(), child_->socket(), stop) {
  for (WholeModel& model : models_) {
    try {
      const nlohmann::json found =
          ask({{"call", "find_runtime"}, {"model", model}, {"device", device.id}});
      model.runtime = found.at("name");
      model.version = found.at("version");
    } catch (const Stopped&) {
      throw;
    } catch (const std::runtime_error& error) {
      throw InputError(fmt::format("cannot time {} end to end: {}", model.network, error.what()));
    }
  }
  for (WholeModel& model : models_) {
    model.rounds.clear();
    model.reason.clear();
    attempt(model, [&] {
      ask({{"call", "load"},
           {"number", &model - models_.data()},
           {"model", model},
           {"device", device.id},
           {"threads", threads},
           {"free_bytes",
            device.memory_bytes > 0 ? device.memory_bytes : available_host_memory()}});
    });
  }
}

nlohmann::json ModelTimer::ask(const nlohmann::json& request) {
  omp_pause_resource_all(omp_pause_soft);
  child_->send_signal(SIGCONT);
  std::optional<std::string> line;
  try {
    channel_.write(json_text(request) + '\n');
    line = channel_.read_line(patience_s_);
  } catch (const ChannelClosed&) {
    constexpr double time_to_exit_s = 0.5;
    throw std::runtime_error("its worker " + describe_end(child_->end(time_to_exit_s)));
  } catch (const Stopped&) {
    child_->end();
    throw;
  }
  if (!line) {
    child_->end();
    throw std::runtime_error(
        fmt::format("it was silent for {:.0f} s, and was ended (see --timeout)", patience_s_));
  }
  child_->send_signal(SIGSTOP);
  const nlohmann::json reply = nlohmann::json::parse(*line, nullptr, false);
  if (!reply.contains("result")) {
    throw std::runtime_error(reply.is_object() ? reply.value("error", "")
                                               : "its interpreter does not answer as Python would");
  }
  return reply.at("result");
}

void ModelTimer::keep_up_with(double fraction) {
  try {
    for (; rounds_ < rounds_per_case && fraction * (rounds_per_case - 1) >= rounds_; ++rounds_) {
      for (WholeModel& model : models_) {
        attempt(model, [&] {
          model.rounds.push_back(ask({{"call", "take_round"},
                                      {"number", &model - models_.data()},
                                      {"seconds", round_s_}}));
        });
      }
    }
  } catch (const Stopped&) {
    rounds_ = rounds_per_case;
  }
}

std::vector<WholeModel> ModelTimer::results() const {
  std::vector<WholeModel> models = models_;
  for (WholeModel& model : models) {
    const std::vector<Round> calm = calm_rounds(model.rounds, calm_for_ratios);
    model.disturbed = are_too_few(calm.size(), model.rounds.size());
    model.rounds = model.disturbed ? model.rounds : calm;
  }
  return models;
}

}  // namespace opscope
