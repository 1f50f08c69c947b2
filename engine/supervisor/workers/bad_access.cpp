#include "engine/supervisor/workers/bad_access.h"

#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>

#include "engine/backends/plugins/arena.h"
#include "engine/supervisor/process/child.h"

namespace opscope {
namespace {

/// It may not allocate.
void send_bad_address(int number, siginfo_t* fault, void* /*context*/) {
  constexpr std::string_view opening = R"({"bad_address":)";
  std::array<char, 64> line{};
  char* end = std::ranges::copy(opening, line.data()).out;
  end = std::to_chars(end, &line.back() - 1, reinterpret_cast<std::intptr_t>(fault->si_addr)).ptr;
  end = std::ranges::copy(std::string_view("}\n"), end).out;
  [[maybe_unused]] const ssize_t sent = write(Child::worker_socket, line.data(), end - line.data());
  std::raise(number);
}

}  // namespace

void report_bad_addresses() {
  struct sigaction action{};
  action.sa_sigaction = send_bad_address;
  action.sa_flags = SA_SIGINFO | SA_RESETHAND;
  sigaction(SIGSEGV, &action, nullptr);
}

std::string describe_bad_address(std::int64_t address, std::span<const TensorPlace> places) {
  std::int64_t nearest = Arena::guard_bytes;
  std::string text;
  for (const auto& [name, start, bytes] : places) {
    const bool is_before = address < start;
    const std::int64_t distance = is_before ? start - address : address - (start + bytes);
    if (distance >= 0 && distance < nearest) {
      nearest = distance;
      text = fmt::format("it read or wrote {} of its tensor {}",
                         is_before ? "before the start" : "past the end", name);
    }
  }
  return text;
}

}  // namespace opscope
