#include "engine/backends/plugins/launch_watch.h"

#include <algorithm>
#include <utility>

namespace opscope {

LaunchWatch::LaunchWatch(Arena& arena, TensorSpec output, std::uint64_t seed)
    : arena_(arena), spec_(std::move(output)), random_(seed) {}

void LaunchWatch::choose_marks(std::byte* output) {
  marked_ = output;
  for (Mark& mark : marks_) {
    // The last element is the likeliest to be late. An element's last byte holds its sign.
    const std::int64_t element =
        &mark == marks_.data() ? size_ - 1 : static_cast<std::int64_t>(random_() % size_);
    mark.offset = (element + 1) * size_of(spec_.dtype) - 1;
    if (marked_) {
      arena_.read(&mark.placed, marked_ + mark.offset, 1);
      mark.placed = static_cast<std::uint8_t>(~mark.placed);
    }
  }
}

void LaunchWatch::place_marks() const {
  for (const Mark& mark : marks_) {
    if (marked_) {
      arena_.fill(marked_ + mark.offset, mark.placed, 1);
    }
  }
}

void LaunchWatch::after_launch(std::int64_t number, const std::byte* output, double us) {
  constexpr double much_faster = 0.7;
  bool has_mark = false;
  for (Mark& mark : marks_) {
    arena_.read(&mark.found, output + mark.offset, 1);
    has_mark = has_mark || (output == marked_ && mark.found == mark.placed);
  }
  // A right value can equal the mark, so this is only a reason to check the launch.
  if (has_mark && std::ranges::count(kept_, Witness::Kind::unwritten, &Kept::kind) == 0) {
    keep(Witness::Kind::unwritten, number, output);
  } else if (us < much_faster * fastest_kept_us_) {
    fastest_kept_us_ = us;
    keep(Witness::Kind::fastest, number, output);
  } else if (random_() % ++launches_ == 0) {
    keep(Witness::Kind::random, number, output);
  }
}

void LaunchWatch::keep(Witness::Kind kind, std::int64_t number, const std::byte* output) {
  const auto earlier = std::ranges::find(kept_, kind, &Kept::kind);
  Kept& kept = earlier == kept_.end() ? kept_.emplace_back(Kept{kind, 0, Tensor(spec_)}) : *earlier;
  kept.number = number;
  arena_.read(kept.output.data(), output, spec_.bytes());
  // The copy takes a while, in which a thread that still works might have caught up.
  for (const Mark& mark : marks_) {
    static_cast<std::uint8_t*>(kept.output.data())[mark.offset] = mark.found;
  }
}

std::vector<LaunchWatch::Kept> LaunchWatch::take_kept() {
  launches_ = 0;
  std::ranges::sort(kept_, {}, &Kept::number);
  return std::exchange(kept_, {});
}

}  // namespace opscope
