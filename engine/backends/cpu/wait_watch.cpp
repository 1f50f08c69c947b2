#include "engine/backends/cpu/wait_watch.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace opscope {

void WaitWatch::add(const std::filesystem::path& task) {
  members_.push_back({{std::fopen((task / "schedstat").c_str(), "re"), std::fclose}});
}

double WaitWatch::take_wait_us() {
  double longest_ns = 0;
  for (Member& member : members_) {
    // Its time on a CPU, its time waiting for one, and its time slices.
    std::array<char, 80> text{};
    if (member.statistics &&
        pread(fileno(member.statistics.get()), text.data(), text.size() - 1, 0) > 0) {
      char* second = nullptr;
      std::strtoull(text.data(), &second, 10);
      const auto waited_ns = static_cast<double>(std::strtoull(second, nullptr, 10));
      longest_ns = std::max(longest_ns, waited_ns - member.waited_ns);
      member.waited_ns = waited_ns;
    }
  }
  return longest_ns / 1e3;
}

}  // namespace opscope
