#pragma once

namespace opscope {

/// The client sends a sign of life this often while it waits, and the server answers each.
inline constexpr double client_ping_interval_s = 5;
/// The client gives up after so many go unanswered. ssh alone would not, over a shared connection.
inline constexpr int most_unanswered_pings = 7;

/// `opscope serve`: a supervisor that takes its requests on standard input and answers on standard
/// output. It opens no port and stores nothing. It ends the process, and so its workers, as soon as
/// its input ends or has been silent for a minute.
[[noreturn]] void serve();

}  // namespace opscope
