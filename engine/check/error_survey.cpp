#include "engine/check/error_survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "engine/base/names.h"
#include "engine/ops/tensor_queries.h"
#include "engine/ops/tolerance.h"

namespace opscope {
namespace {

using Coordinates = std::vector<std::int64_t>;

Coordinates coordinates_of(std::int64_t index, const std::vector<std::int64_t>& dims) {
  Coordinates place(dims.size());
  for (std::size_t axis = dims.size(); axis-- > 0; index /= dims[axis]) {
    place[axis] = index % dims[axis];
  }
  return place;
}

std::string span_text(std::int64_t first, std::int64_t last) {
  return first == last ? std::to_string(first) : fmt::format("{}–{}", first, last);
}

/// Counts elements in a grid over two neighbouring axes.
class PictureGrid {
 public:
  PictureGrid(const TensorSpec& spec, std::size_t down)
      : spec_(&spec),
        down_(down),
        height_(std::min<std::int64_t>(spec.dims[down], 24)),
        width_(std::min<std::int64_t>(spec.dims[down + 1], 64)),
        cells_(height_ * width_) {}

  void add(const Coordinates& place, bool is_wrong) {
    Cell& cell = cells_[place[down_] * height_ / spec_->dims[down_] * width_ +
                        place[down_ + 1] * width_ / spec_->dims[down_ + 1]];
    ++cell.compared;
    cell.wrong += is_wrong ? 1 : 0;
  }

  ErrorPicture picture() const {
    auto axes = mapped<std::string>(
        spec_->dims, [&](const std::int64_t size) { return size == 1 ? "0" : "all"; });
    axes[down_] = span_text(0, spec_->dims[down_] - 1) + " down";
    axes[down_ + 1] = span_text(0, spec_->dims[down_ + 1] - 1) + " across";
    ErrorPicture picture{fmt::format("{}[{}]", spec_->name, fmt::join(axes, ", ")),
                         std::vector<std::string>(height_)};
    for (std::int64_t i = 0; const Cell& cell : cells_) {
      picture.rows[i++ / width_] += cell.letter();
    }
    return picture;
  }

 private:
  struct Cell {
    std::int64_t compared = 0;
    std::int64_t wrong = 0;

    char letter() const {
      if (wrong == 0) {
        return compared == 0 ? ErrorPicture::not_compared : ErrorPicture::right;
      }
      return 2 * wrong > compared ? ErrorPicture::mostly_wrong : ErrorPicture::partly_wrong;
    }
  };

  const TensorSpec* spec_;
  std::size_t down_;
  std::int64_t height_;
  std::int64_t width_;
  std::vector<Cell> cells_;
};

/// The last two axes, and the first two if those are others.
std::vector<PictureGrid> grids_for(const TensorSpec& spec) {
  std::vector<PictureGrid> grids;
  if (spec.dims.size() >= 2) {
    grids.emplace_back(spec, spec.dims.size() - 2);
  }
  if (spec.dims.size() >= 3 && spec.dims[0] * (spec.dims.size() > 3 ? spec.dims[1] : 1) > 1) {
    grids.emplace_back(spec, 0);
  }
  return grids;
}

std::vector<std::int64_t> indices_to_survey(const Problem& problem, const TensorSpec& spec,
                                            std::uint64_t seed) {
  constexpr double survey_flops = 1e9;
  constexpr double most_elements = 1 << 22;
  constexpr double most_sampled = 1 << 18;
  const auto size = static_cast<double>(spec.size());
  const double flops = problem.op->is_defined() ? 1 : problem.flops();  // It has all answers.
  if (flops > survey_flops || size > most_elements) {
    const double count = std::clamp(survey_flops / flops * size, 128.0, most_sampled);
    return sample_indices(spec.dims, static_cast<std::int64_t>(count), seed);
  }
  return every_index(spec);
}

/// What the errors as a whole look like. Empty if they fit no known shortcut. `boxed_share` is how
/// much of the output lies in the smallest box that holds them.
std::string pattern_of(const Problem& problem, const Tensor& got, double relative_error,
                       const ErrorMap& map, double boxed_share) {
  bool are_alike = map.compared > 1;
  for (std::int64_t i = 1; are_alike && i < map.compared; ++i) {
    are_alike = got.at(i) == got.at(0);
  }
  if (are_alike) {
    return got.at(0) == 0 ? "it is all zeros"
                          : fmt::format("it has one value, {:.4g}, everywhere", got.at(0));
  }
  constexpr double coarsest_rounding = 0.1;
  const bool is_widespread = 10 * map.wrong > map.compared && boxed_share > 0.75;
  if (!is_integer(got.spec().dtype) && is_widespread && relative_error < coarsest_rounding) {
    return fmt::format(
        "small errors all over (relative error {:.2g}) suggest a missing term, or a lower "
        "precision than {}",
        relative_error, name_of(problem.types.input));
  }
  return "";
}

}  // namespace

bool survey_errors(Verdict& verdict, const Problem& problem, const Tensors& inputs,
                   const Numerics& numerics, const Tensor& output, const std::stop_token& stop) {
  constexpr std::size_t most_examples = 5;
  const TensorSpec& spec = output.spec();
  const std::vector<std::int64_t> indices = indices_to_survey(problem, spec, verdict.check.seed);
  const std::vector<Expected> expected =
      expected_at(problem, inputs, numerics, spec, indices, stop);
  const Tensor got = runs_at(output, indices);

  ErrorMap map{.compared = std::ssize(indices), .elements = spec.size()};
  std::vector<PictureGrid> grids = grids_for(spec);
  Coordinates low = spec.dims;
  Coordinates high(spec.dims.size());
  RelativeError error;
  double worst_miss = 0;
  for (std::size_t i = 0; i < indices.size(); ++i) {
    const Coordinates place = coordinates_of(indices[i], spec.dims);
    const bool is_wrong = !agrees(got.at(i), expected[i]);
    error.add(got.at(i), expected[i].value);
    for (PictureGrid& grid : grids) {
      grid.add(place, is_wrong);
    }
    if (!is_wrong) {
      continue;
    }
    ++map.wrong;
    const double miss = std::abs(got.at(i) - expected[i].value) / expected[i].tolerance;
    worst_miss = std::isnan(miss) ? INFINITY : std::max(worst_miss, miss);
    std::ranges::transform(low, place, low.begin(), std::ranges::min);
    std::ranges::transform(high, place, high.begin(), std::ranges::max);
    if (map.examples.size() < most_examples) {
      map.examples.push_back(describe_miss(spec, indices[i], got.at(i), expected[i]));
    }
  }
  if (map.wrong == 0) {
    return false;
  }
  std::vector<std::string> spans(low.size());
  std::ranges::transform(low, high, spans.begin(), span_text);
  map.region = fmt::format("{}[{}]", spec.name, fmt::join(spans, ", "));
  std::ranges::transform(grids, std::back_inserter(map.pictures), &PictureGrid::picture);
  double boxed_share = 1 / static_cast<double>(spec.size());
  for (std::size_t axis = 0; axis < low.size(); ++axis) {
    boxed_share *= static_cast<double>(high[axis] - low[axis] + 1);
  }
  const std::string pattern = pattern_of(problem, got, error.value(), map, boxed_share);
  if (!pattern.empty()) {
    verdict.reason += "; " + pattern;
  }
  constexpr double narrow_miss = 2;
  const bool is_narrow = worst_miss < narrow_miss;
  if (is_narrow) {
    verdict.reason += fmt::format(
        "; it misses narrowly, by at most {:.0f}% of the tolerance, as one more rounding would",
        std::ceil(100 * (worst_miss - 1)));
  }
  const auto* const eps = std::ranges::find(problem.shape.fields, "eps", &ShapeField::name);
  if (eps != problem.shape.fields.end() && error.value() < 0.1) {
    verdict.reason += "; this problem has eps=" + eps->text();
  }
  verdict.errors = std::move(map);
  return is_narrow;
}

}  // namespace opscope
