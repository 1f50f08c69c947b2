#include "engine/protocol/channel.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "engine/base/errors.h"
#include "engine/base/stopwatch.h"
#include "engine/base/units.h"

namespace opscope {
namespace {

bool is_socket(int descriptor) {
  struct stat status{};
  return fstat(descriptor, &status) == 0 && S_ISSOCK(status.st_mode);
}

bool is_worth_retrying() {
  return errno == EINTR || errno == EAGAIN;
}

}  // namespace

Channel::Channel(int input, int output, const std::stop_token& stop)
    : input_(input),
      output_(output),
      output_is_socket_(is_socket(output)),
      stop_event_(eventfd(0, EFD_CLOEXEC)),
      on_stop_(stop, [this] { eventfd_write(stop_event_.get(), 1); }) {}

/// It sleeps in one piece, since waking up would disturb the kernel that is being timed.
bool Channel::wait_for(int descriptor, short event, double patience_s) const {
  constexpr double longest_wait_ms = 1e9;
  for (const Stopwatch watch;;) {
    const double left_ms = std::ceil(1e3 * (patience_s - watch.seconds()));
    std::array<pollfd, 2> watched{{{stop_event_.get(), POLLIN, 0}, {descriptor, event, 0}}};
    poll(watched.data(), watched.size(),
         static_cast<int>(std::clamp(left_ms, 0.0, longest_wait_ms)));
    if (watched[0].revents != 0) {
      throw Stopped();
    }
    if (watched[1].revents != 0 || left_ms <= 0) {
      return watched[1].revents != 0;
    }
  }
}

void Channel::write(std::string_view bytes, double patience_s) {
  const std::scoped_lock whole_line(writing_);
  while (!bytes.empty()) {
    if (!wait_for(output_, POLLOUT, patience_s)) {
      throw ChannelClosed();
    }
    const ssize_t sent =
        output_is_socket_ ? send(output_, bytes.data(), bytes.size(), MSG_NOSIGNAL | MSG_DONTWAIT)
                          : ::write(output_, bytes.data(), bytes.size());
    if (sent < 0 && !is_worth_retrying()) {
      throw ChannelClosed();
    }
    bytes.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

std::optional<std::string> Channel::read_line(double patience_s) {
  std::size_t end = received_.find('\n');
  while (end == std::string::npos) {
    if (received_.size() > max_line_bytes) {
      throw BadMessage("a message is past the limit of " + format_bytes(max_line_bytes));
    }
    if (!wait_for(input_, POLLIN, patience_s)) {
      return std::nullopt;
    }
    std::array<char, 1 << 16> piece;
    const ssize_t count = read(input_, piece.data(), piece.size());
    if (count == 0 || (count < 0 && !is_worth_retrying())) {
      throw ChannelClosed();
    }
    const std::size_t searched = received_.size();
    received_.append(piece.data(), std::max<ssize_t>(count, 0));
    end = received_.find('\n', searched);
  }
  std::string line = received_.substr(0, end);
  received_.erase(0, end + 1);
  return line;
}

}  // namespace opscope
