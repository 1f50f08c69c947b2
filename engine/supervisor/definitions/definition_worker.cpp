#include "engine/supervisor/definitions/definition_worker.h"

#include <fmt/format.h>
#include <omp.h>

#include <csignal>
#include <mutex>

#include "engine/base/names.h"
#include "engine/supervisor/workers/worker.h"

namespace opscope {
namespace {

class DefinitionWorker {
 public:
  explicit DefinitionWorker(DeviceOptions options) : options_(std::move(options)) {}

  Message ask(const Message& request, const std::stop_token& stop) {
    const std::scoped_lock lock(mutex_);
    if (!child_) {
      child_ = start_python(Child::Kind::worker, options_, {"opscope_definitions.py"});
      try {
        loaded_ = exchange({{"call", "load"}, {"files", options_.plug_ins.definitions}}, stop);
      } catch (const InputError&) {
        child_.reset();
        throw;
      }
    }
    return request.at("call") == "load" ? loaded_ : exchange(request, stop);
  }

 private:
  /// It is paused between requests, since its idle threads would spin beside a kernel.
  Message exchange(const Message& request, const std::stop_token& stop) {
    const double patience_s = std::max(options_.timeout_s, Worker::plug_in_patience_s);
    omp_pause_resource_all(omp_pause_soft);
    child_->send_signal(SIGCONT);
    Channel channel(child_->socket(), child_->socket(), stop);
    std::optional<std::string> line;
    try {
      send_message(channel, request);
      line = channel.read_line(patience_s);
    } catch (const ChannelClosed&) {
      constexpr double time_to_exit_s = 0.5;
      give_up(request, describe_end(child_->end(time_to_exit_s)));
    } catch (const Stopped&) {
      child_.reset();
      throw;
    }
    if (!line) {
      give_up(request,
              fmt::format("was silent for {:.0f} s, and was ended (see --timeout)", patience_s));
    }
    child_->send_signal(SIGSTOP);
    const Message reply = parse_message(*line);
    is_result(reply);
    return reply.at("result");
  }

  [[noreturn]] void give_up(const Message& request, const std::string& end) {
    child_.reset();
    std::vector<PlugIn> files = options_.plug_ins.definitions;
    std::erase_if(files,
                  [&](const PlugIn& one) { return one.name != request.value("op", one.name); });
    throw InputError(fmt::format("{}: the definition's worker {}",
                                 join(names_of(files, &PlugIn::path), " or "), end));
  }

  DeviceOptions options_;
  std::mutex mutex_;
  std::unique_ptr<Child> child_;
  Message loaded_;
};

}  // namespace

DefinitionLink link_to_definitions(const DeviceOptions& options) {
  return std::bind_front(&DefinitionWorker::ask, std::make_shared<DefinitionWorker>(options));
}

}  // namespace opscope
