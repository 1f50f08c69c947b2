#include "engine/catalog/case_filter.h"

#include <fmt/format.h>
#include <re2/re2.h>

#include <utility>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/catalog/sources.h"

namespace opscope {
namespace {

/// A place in a text that counts how often it is compared, and so bounds a search.
struct CountedPlace {
  using iterator_category = std::bidirectional_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* place = nullptr;
  std::int64_t* steps_left = nullptr;

  reference operator*() const { return *place; }
  CountedPlace& operator++() { return *this = {place + 1, steps_left}; }
  CountedPlace& operator--() { return *this = {place - 1, steps_left}; }
  CountedPlace operator++(int) { return std::exchange(*this, {place + 1, steps_left}); }
  CountedPlace operator--(int) { return std::exchange(*this, {place - 1, steps_left}); }
  bool operator==(const CountedPlace& other) const {
    if (steps_left != nullptr && std::exchange(*steps_left, *steps_left - 1) < 0) {
      throw InputError(
          "the filter takes too long; write it without a lookahead or a back reference");
    }
    return place == other.place;
  }
};

}  // namespace

CaseFilter::CaseFilter(const std::string& text) {
  if (text.size() > max_text_length) {
    throw InputError(fmt::format("the filter is longer than {} characters", max_text_length));
  }
  RE2::Options options(RE2::Quiet);
  options.set_case_sensitive(false);
  linear_ = std::make_shared<const RE2>(text, options);
  if (linear_->ok()) {
    return;
  }
  try {
    backtracking_.emplace(text, std::regex::icase);
  } catch (const std::regex_error&) {
    throw InputError(fmt::format("the filter {} is not a regular expression: {}", in_quotes(text),
                                 linear_->error()));
  }
}

bool CaseFilter::is_found_in(std::string_view text) const {
  if (!backtracking_) {
    return RE2::PartialMatch(text, *linear_);
  }
  text = text.substr(0, max_text_length);  // Each character takes a level of the stack.
  std::int64_t steps_left = 2'000'000;
  return std::regex_search(CountedPlace{text.begin(), &steps_left},
                           CountedPlace{text.end(), &steps_left}, *backtracking_);
}

}  // namespace opscope
