#include "kernels/cuda/convolution/matrix_view.h"

namespace opscope::cuda {
namespace {

/// The bits that hold, with a sign, how far any position of a walk is from either end of the axis.
int field_bits(const AxisWalk& walk) {
  const std::int64_t down = (walk.rows - 1) * walk.row_step;
  const std::int64_t across = (walk.columns - 1) * walk.column_step;
  const std::int64_t lowest = walk.first + std::min<std::int64_t>(across, 0);
  const std::int64_t highest = walk.first + down + std::max<std::int64_t>(across, 0);
  return 1 + std::bit_width(static_cast<std::uint64_t>(std::max(highest, walk.size - 1 - lowest)));
}

Spot offset_by(std::int64_t offset) {
  return {static_cast<unsigned>(offset), 0};
}

}  // namespace

MatrixView::MatrixView(const TensorOrder& order, const Walks& walks, bool images_inside) {
  const std::int64_t pixels = walks[0].size * walks[1].size * walks[2].size;
  const std::int64_t image_step = order.groups * order.channels * pixels;
  const std::int64_t channel_step = order.channels_last ? 1 : pixels;
  std::array<Lattice::Side, 4> row_sides{};
  std::array<Lattice::Side, 4> column_sides{};
  row_sides[images_inside ? 0 : 3] = {order.images, offset_by(image_step)};
  column_sides[0] = {order.channels, offset_by(channel_step)};

  Spot origin{};
  Spot step{static_cast<unsigned>(order.channels_last ? order.groups * order.channels : 1), 1};
  std::int64_t all_rows = order.images;
  std::int64_t all_columns = order.channels;
  int bits = 0;
  for (int i = 0; i < 3; ++i) {
    const AxisWalk& walk = walks[2 - i];
    row_sides[i + (images_inside ? 1 : 0)] = {walk.rows,
                                              step * static_cast<unsigned>(walk.row_step)};
    column_sides[i + 1] = {walk.columns, step * static_cast<unsigned>(walk.column_step)};
    all_rows *= walk.rows;
    all_columns *= walk.columns;
    bits += field_bits(walk);
    const unsigned top_bit = 1U << (std::min(bits, 32) - 1);
    origin = origin + step * static_cast<unsigned>(walk.first) + Spot{0, top_bit};
    top_bits += top_bit;
    last_cell += step.cell * static_cast<unsigned>(walk.size - 1) + 2 * top_bit;
    step = {step.offset * static_cast<unsigned>(walk.size), 2 * top_bit};
  }

  row_spots = {origin, row_sides};
  column_spots = {{}, column_sides};
  rows = static_cast<unsigned>(std::min(all_rows, view_limit));
  columns = static_cast<unsigned>(std::min(all_columns, view_limit));
  groups = static_cast<unsigned>(order.groups);
  group_step = static_cast<unsigned>(order.channels * channel_step);
  fits = bits <= 32 && std::max({order.images * image_step, all_rows, all_columns}) < view_limit;
}

}  // namespace opscope::cuda
