#pragma once

#include <functional>
#include <limits>
#include <mutex>
#include <optional>
#include <stdexcept>
#include <stop_token>
#include <string>
#include <string_view>

#include "engine/protocol/descriptor.h"

namespace opscope {

inline constexpr double forever = std::numeric_limits<double>::infinity();

/// Where a worker finds its end of the socket.
inline constexpr int worker_socket = 3;

/// The other end is gone.
class ChannelClosed : public std::runtime_error {
 public:
  ChannelClosed() : std::runtime_error("the connection was closed") {}
};

/// The other end sent what is no message of ours. The text says how.
class BadMessage : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Lines of text to and from another process. Every wait ends with Stopped once `stop` is asked
/// for. Any thread may write, while one reads.
class Channel {
 public:
  static constexpr std::size_t max_line_bytes = std::size_t{32} << 20U;

  /// It does not own the descriptors, which may be one socket.
  Channel(int input, int output, const std::stop_token& stop = {});

  /// Throws ChannelClosed, also if the other end takes nothing for `patience_s`.
  void write(std::string_view bytes, double patience_s = forever);
  /// Without its line end. Empty if nothing at all arrives for `patience_s`. Throws ChannelClosed,
  /// or BadMessage for a line past the limit.
  std::optional<std::string> read_line(double patience_s = forever);

 private:
  bool wait_for(int descriptor, short event, double patience_s) const;

  int input_;
  int output_;
  bool output_is_socket_;
  std::mutex writing_;
  std::string received_;
  FileDescriptor stop_event_;
  std::stop_callback<std::function<void()>> on_stop_;
};

}  // namespace opscope
