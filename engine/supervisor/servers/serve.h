#pragma once

namespace opscope {

/// It changes whenever two opscopes of one version would no longer understand each other.
inline constexpr int protocol_version = 4;

/// The client sends a sign of life this often while it waits, and the server answers none.
inline constexpr double client_ping_interval_s = 5;

/// `opscope serve`: a supervisor that takes its requests on standard input and answers on standard
/// output. It opens no port and stores nothing. It ends the process, and so its workers, as soon as
/// its input ends or has been silent for a minute.
[[noreturn]] void serve();

}  // namespace opscope
