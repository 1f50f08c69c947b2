#include "engine/supervisor/workers/worker.h"

#include <fmt/format.h>
#include <omp.h>

#include <csignal>

#include "engine/backends/onednn/location.h"
#include "engine/base/errors.h"
#include "engine/base/files.h"
#include "engine/base/text.h"
#include "engine/model/set_up/overrides.h"

namespace opscope {
namespace {

std::string variable(const Variables& changes, const char* name) {
  const char* const inherited = std::getenv(name);
  const std::string otherwise = inherited ? inherited : "";
  return changes.contains(name) ? changes.at(name) : otherwise;
}

/// A oneDNN comes with the C++ and OpenMP runtimes that it was built for.
Variables worker_environment(const DeviceOptions& options, const std::string& backend) {
  Variables changes = options.environment;
  for (const auto& [name, harmless] : overridden_variables()) {
    if (!variable(changes, name.c_str()).empty()) {
      changes[name] = harmless;
    }
  }
  const Variables& given = options.environment;
  const std::string asked = given.contains("LD_LIBRARY_PATH") ? given.at("LD_LIBRARY_PATH") : "";
  const std::string onednn = backend == "onednn" ? onednn_folder_for(options.onednn).string() : "";
  if (!asked.empty() || !onednn.empty()) {
    // A folder that is named for this run comes first.
    std::vector<std::string> folders{asked, variable({}, "LD_LIBRARY_PATH")};
    folders.insert(folders.begin() + (options.onednn.empty() ? 1 : 0), onednn);
    std::erase(folders, "");
    changes["LD_LIBRARY_PATH"] = join(folders, ":");
  }
  return changes;
}

std::unique_ptr<Child> start_worker(const DeviceOptions& options, const std::string& backend) {
  const Variables changes = worker_environment(options, backend);
  const std::string other = variable({}, "OPSCOPE_WORKER");
  const std::string program =
      other.empty() ? (library_folder() / "opscope-worker").string() : other;
  for (const PlugIn& plug_in : options.plug_ins.files) {
    if (backend == plug_in_backend(plug_in.name) && plug_in.language() == Language::python) {
      return start_python(Child::Kind::worker, options,
                          {"opscope_worker.py", program + ".so", std::to_string(getpid())});
    }
  }
  std::vector<std::string> command{program, std::to_string(getpid())};
  // Where the system's C library is too old, a packed copy runs through its own loader.
  if (const auto self = std::filesystem::read_symlink("/proc/self/exe");
      self.filename().string().starts_with("ld-linux")) {
    command.insert(command.begin(), {self, "--library-path",
                                     (library_folder().parent_path() / "libc").string() + ':' +
                                         variable(changes, "LD_LIBRARY_PATH")});
  }
  return std::make_unique<Child>(Child::Kind::worker, command, changes);
}

}  // namespace

std::unique_ptr<Child> start_python(Child::Kind kind, const DeviceOptions& options,
                                    std::vector<std::string> script) {
  const std::string& python = options.plug_ins.python;
  script[0] = library_folder() / "python" / script[0];
  script.insert(script.begin(), {python.empty() ? "python3" : with_home(python), "-B", "-u"});
  try {
    return std::make_unique<Child>(kind, script, worker_environment(options, ""));
  } catch (const InputError& error) {
    throw InputError(
        fmt::format("{}. Python kernels, torch and timing end to end need Python: name an "
                    "interpreter with --python (in the window: Advanced > Python)",
                    error.what()));
  }
}

Worker::Worker(const DeviceOptions& options, const std::string& backend,
               const std::stop_token& stop, bool profiled)
    : child_(start_worker(options, backend)),
      channel_(child_->socket(), child_->socket(), stop),
      profiled_(profiled) {}

Worker::~Worker() {
  constexpr double profiler_patience_s = 60;
  child_->send_signal(SIGCONT);
  child_->close_input();
  child_->end(profiled_ ? profiler_patience_s : 0);
}

void Worker::die(const std::string& cause) {
  alive_ = false;
  child_->end();
  throw WorkerDied(cause);
}

Message Worker::exchange(const Message& request, double patience_s) {
  send_message(channel_, request);
  for (;;) {
    const std::optional<std::string> line = channel_.read_line(patience_s);
    if (!line) {
      die(fmt::format("it hung: its worker was silent for {:.3g} s, and was ended (see --timeout)",
                      patience_s));
    }
    if (Message message = parse_message(*line); message.contains("bad_address")) {
      bad_address_ = message.at("bad_address");
    } else if (!message.empty()) {
      return message;  // An empty one is only a sign of life.
    }
  }
}

// Idle OpenMP threads spin. So ours are ended before the worker's turn, and it is paused after it.
Message Worker::call(const Message& request, double patience_s) {
  if (!alive_) {
    throw WorkerDied("its worker has ended");
  }
  omp_pause_resource_all(omp_pause_soft);
  child_->send_signal(SIGCONT);
  Message reply;
  try {
    reply = exchange(request, patience_s);
  } catch (const Stopped&) {
    alive_ = false;
    child_->end();
    throw;
  } catch (const ChannelClosed&) {
    constexpr double time_to_exit_s = 0.5;
    die("its worker " + describe_end(child_->end(time_to_exit_s)));
  } catch (const BadMessage& error) {
    die(fmt::format("its worker is damaged: {}", error.what()));
  }
  if (reply.contains("fault")) {
    die(reply.at("fault"));
  }
  if (!profiled_) {
    child_->send_signal(SIGSTOP);
  }
  if (!is_result(reply)) {
    die("its worker is damaged: a reply has no result");
  }
  return std::move(reply.at("result"));
}

}  // namespace opscope
