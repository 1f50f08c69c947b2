#pragma once

#include <sys/types.h>

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "engine/protocol/descriptor.h"

namespace opscope {

/// A process that we started, and talk to through a socket. It is killed when this ends, with
/// all that it has started, even if we are killed ourselves.
class Child {
 public:
  enum class Kind : std::uint8_t {
    /// What it prints goes to our standard error.
    worker,
    /// The socket is its standard input and output, and its standard error is kept.
    filter,
    /// A filter that may ask for a password on the command line's terminal. Unlike the others, it
    /// may leave processes behind, as ssh does with a connection that is to persist.
    login,
  };

  /// The program is looked for on the PATH. `environment` is set on top of ours. Throws an
  /// InputError if it cannot be started.
  Child(Kind kind, std::vector<std::string> command,
        const std::map<std::string, std::string>& environment = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  int socket() const { return socket_.get(); }
  /// It then reads the end of its input.
  void close_input();
  void send_signal(int number) const;
  /// Waits for it to end, and kills it after `patience_s`. Returns its status as `waitpid` gives
  /// it.
  int end(double patience_s = 0);
  /// The last of what a filter wrote to its standard error.
  std::string complaints() const;
  /// Prints what it has written there since the last of these two calls, and frees most of that.
  void pass_on_complaints();
  void skip_complaints();

 private:
  void start_keeper();

  Kind kind_;
  FileDescriptor socket_;
  FileDescriptor errors_;
  off_t passed_on_ = 0;
  pid_t id_ = 0;
  pid_t keeper_ = 0;
  FileDescriptor lifeline_;
  std::optional<int> status_;
};

/// "crashed with SIGSEGV (Segmentation fault)", "exited with status 3".
std::string describe_end(int status);

}  // namespace opscope
