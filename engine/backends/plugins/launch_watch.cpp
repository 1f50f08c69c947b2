#include "engine/backends/plugins/launch_watch.h"

#include <algorithm>
#include <utility>

namespace opscope {

LaunchWatch::LaunchWatch(Arena& arena, const PlugInOutputs& outputs, std::uint64_t seed)
    : arena_(arena), outputs_(outputs), random_(seed), marks_(4 * outputs.given.size()) {}

void LaunchWatch::choose_marks() {
  for (std::size_t i = 0; Mark & mark : marks_) {
    mark.output = i % outputs_.given.size();
    mark.marked = outputs_.writable(mark.output);
    const TensorSpec spec = outputs_.given[mark.output].own_spec();
    // The last element is the likeliest to be late. An element's last byte holds its sign.
    const std::int64_t element =
        i++ == mark.output ? spec.size() - 1 : static_cast<std::int64_t>(random_() % spec.size());
    mark.offset = (element + 1) * size_of(spec.dtype) - 1;
    if (mark.marked) {
      arena_.read(&mark.placed, mark.marked + mark.offset, 1);
      mark.placed = static_cast<std::uint8_t>(~mark.placed);
    }
  }
}

void LaunchWatch::place_marks() const {
  for (const Mark& mark : marks_) {
    if (mark.marked) {
      arena_.fill(mark.marked + mark.offset, mark.placed, 1);
    }
  }
}

void LaunchWatch::after_launch(std::int64_t number, double us) {
  constexpr double much_faster = 0.7;
  bool has_mark = false;
  for (Mark& mark : marks_) {
    const std::byte* const output = outputs_.made[mark.output];
    arena_.read(&mark.found, output + mark.offset, 1);
    has_mark = has_mark || (output == mark.marked && mark.found == mark.placed);
  }
  // A right value can equal the mark, so this is only a reason to check the launch.
  if (has_mark && std::ranges::count(kept_, Witness::Kind::unwritten, &Kept::kind) == 0) {
    keep(Witness::Kind::unwritten, number);
  } else if (us < much_faster * fastest_kept_us_) {
    fastest_kept_us_ = us;
    keep(Witness::Kind::fastest, number);
  } else if (random_() % ++launches_ == 0) {
    keep(Witness::Kind::random, number);
  }
}

void LaunchWatch::keep(Witness::Kind kind, std::int64_t number) {
  const auto earlier = std::ranges::find(kept_, kind, &Kept::kind);
  Kept& kept =
      earlier == kept_.end() ? kept_.emplace_back(Kept{kind, 0, outputs_.blank()}) : *earlier;
  kept.number = number;
  outputs_.read_into(kept.outputs);
  // The copy takes a while, in which a thread that still works might have caught up.
  for (const Mark& mark : marks_) {
    static_cast<std::uint8_t*>(kept.outputs[mark.output].data())[mark.offset] = mark.found;
  }
}

std::vector<LaunchWatch::Kept> LaunchWatch::take_kept() {
  launches_ = 0;
  std::ranges::sort(kept_, {}, &Kept::number);
  return std::exchange(kept_, {});
}

}  // namespace opscope
