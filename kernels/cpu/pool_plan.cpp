#include "kernels/cpu/pool.h"

#include <algorithm>
#include <map>

#include "kernels/arithmetic.h"

namespace opscope::cpu {
namespace {

constexpr std::int64_t shuffle_bytes = 16;
constexpr std::uint8_t zero_lane = 0x80;
/// 257 cells of 255 still fit in 16 bits.
constexpr std::int64_t max_summed_cells = 257;
/// Beyond these the tables would rival the tensors.
constexpr std::int64_t max_shuffled_window = 32;
constexpr std::int64_t max_shuffled_row = 1 << 16;

std::vector<PoolWindow> windows_of(const PoolShape& shape, const PoolAxis& axis) {
  std::vector<PoolWindow> windows(axis.out);
  for (std::int64_t i = 0; i < axis.out; ++i) {
    windows[i] = shape.window(axis, i);
  }
  return windows;
}

std::int64_t longest(const std::vector<PoolWindow>& windows) {
  return std::ranges::max(windows, {}, &PoolWindow::padded).padded;
}

/// Covers the cells that the lanes of one chunk need, greedily: each shuffle starts at the lowest
/// cell still wanted, and gives every lane its next cell if that is within reach.
void add_chunk(PoolPlan& plan, std::int64_t position, std::int64_t lanes) {
  const std::int64_t width = shuffle_bytes / lanes;
  struct Lane {
    std::int64_t next;
    std::int64_t end;
  };
  std::vector<Lane> wanted;
  for (std::int64_t i = position; i < std::min(position + lanes, plan.out_row()); ++i) {
    const PoolWindow& window = plan.column_windows[i / plan.channels];
    wanted.push_back(
        {window.begin * plan.channels + i % plan.channels, window.end * plan.channels});
  }
  const auto pending = [](const Lane& lane) {
    return lane.next < lane.end ? lane.next : INT64_MAX;
  };
  const std::size_t first = plan.shuffles.size();
  for (std::int64_t base = 0;
       (base = pending(std::ranges::min(wanted, {}, pending))) != INT64_MAX;) {
    PoolPlan::Shuffle& shuffle = plan.shuffles.emplace_back();
    shuffle.offset = base * width;
    shuffle.pattern.fill(zero_lane);
    for (std::int64_t i = 0; i < std::ssize(wanted); ++i) {
      if (pending(wanted[i]) < base + lanes) {
        for (std::int64_t byte = 0; byte < width; ++byte) {
          shuffle.pattern[i * width + byte] = (wanted[i].next - base) * width + byte;
        }
        wanted[i].next += plan.channels;
      }
    }
  }
  plan.chunks.push_back({position, first, plan.shuffles.size()});
}

void add_chunks(PoolPlan& plan) {
  const std::int64_t lanes = plan.maximum ? shuffle_bytes : shuffle_bytes / 2;
  for (std::int64_t position = 0; position < plan.out_row() - lanes; position += lanes) {
    add_chunk(plan, position, lanes);
  }
  add_chunk(plan, std::max<std::int64_t>(plan.out_row() - lanes, 0), lanes);  // It may overlap.
}

void add_scalings(PoolPlan& plan) {
  const std::int64_t copies = plan.method == PoolPlan::Method::shuffles ? plan.channels : 1;
  const std::int64_t bias = plan.dtype == Dtype::s8 ? 128 : 0;
  std::map<std::pair<std::int64_t, std::int64_t>, std::size_t> known;
  for (const PoolWindow& rows : plan.row_windows) {
    const auto [entry, is_new] = known.try_emplace({rows.cells(), rows.padded}, known.size());
    plan.scaling_of_row.push_back(entry->second);
    if (!is_new) {
      continue;
    }
    PoolPlan::RowScaling& row = plan.scalings.emplace_back();
    for (const PoolWindow& columns : plan.column_windows) {
      const PoolScaling scaling = plan.shape.scaling(rows, columns);
      const std::int64_t offset = scaling.offset + bias * rows.cells() * columns.cells();
      row.offsets.insert(row.offsets.end(), copies, static_cast<std::int32_t>(offset));
      row.factors.insert(row.factors.end(), copies, scaling.factor);
      plan.shift = scaling.shift;
    }
    row.offsets.resize(row.offsets.size() +
                       shuffle_bytes);  // A short row is read as a whole chunk.
    row.factors.resize(row.offsets.size());
  }
}

}  // namespace

PoolPlan::PoolPlan(const PoolShape& pooled, Dtype element, bool channels_last)
    : shape(pooled),
      dtype(element),
      planes(channels_last ? shape.n : shape.n * shape.c),
      channels(channels_last ? shape.c : 1),
      maximum(shape.kind == PoolKind::max),
      row_windows(windows_of(shape, shape.height)),
      column_windows(windows_of(shape, shape.width)) {
  const std::int64_t cells = longest(row_windows) * longest(column_windows);
  if (dtype == Dtype::s32 || (!maximum && cells > max_summed_cells)) {
    return;
  }
  if (channels >= shuffle_bytes) {
    method = Method::channels;
  } else if (longest(column_windows) <= max_shuffled_window && out_row() <= max_shuffled_row) {
    method = Method::shuffles;
  } else {
    return;
  }
  maximum = maximum || cells == 1;
  if (method == Method::shuffles) {
    add_chunks(*this);
  }
  if (!maximum) {
    add_scalings(*this);
  }
}

std::string_view PoolPlan::method_name() const {
  constexpr std::array<std::string_view, 3> names{"channels", "shuffles", "rows"};
  return names.at(static_cast<std::size_t>(method));
}

std::int64_t PoolPlan::scratch_bytes() const {
  if (method == Method::shuffles) {
    return std::int64_t{batch} * round_up(2 * in_row() + shuffle_bytes, 64);
  }
  return method == Method::rows ? round_up(in_row() * std::int64_t{sizeof(std::int64_t)}, 64) : 0;
}

}  // namespace opscope::cpu
