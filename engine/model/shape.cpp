#include "engine/model/shape.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "engine/base/names.h"

namespace opscope {

std::optional<std::string> take(Fields& fields, std::string_view name) {
  const auto found = fields.find(name);
  if (found == fields.end()) {
    return std::nullopt;
  }
  return std::move(fields.extract(found).mapped());
}

void ShapeFields::append(std::initializer_list<ShapeField> fields) {
  if (list_.use_count() != 1) {
    list_ = std::make_shared<std::vector<ShapeField>>(begin(), end());
  }
  list_->reserve(size() + fields.size());  // No room to spare, for the same reason.
  list_->insert(list_->end(), fields);
}

bool ShapeFields::operator==(const ShapeFields& other) const {
  return std::ranges::equal(*this, other);
}

std::optional<std::int64_t> Shape::find(std::string_view name) const {
  const auto* const found = std::ranges::find(fields, name, &ShapeField::name);
  return found == fields.end() ? std::nullopt : std::optional(found->value);
}

std::string Shape::key() const {
  std::string text;
  for (const ShapeField& field : fields) {
    if (field.in_key) {
      text += (text.empty() ? "" : ",") + field.name + '=' + field.text();
    }
  }
  return text;
}

void require_countable(std::string_view tensor, const std::vector<std::int64_t>& dims) {
  double elements = 1;
  for (const std::int64_t dim : dims) {
    elements *= static_cast<double>(dim);
  }
  if (elements > max_tensor_elements) {
    throw InputError(fmt::format("the {} ({}) is past the limit of 2^50 elements", tensor,
                                 fmt::join(dims, "x")));
  }
}

std::optional<std::string> FieldReader::text(const std::string& name) {
  add_once(known_, name);
  return take(unread_, name);
}

std::optional<std::int64_t> FieldReader::number(const std::string& name, std::int64_t low,
                                                std::int64_t high) {
  const std::optional<std::string> value = text(name);
  return value ? std::optional(parse_integer(*value, name, low, high)) : std::nullopt;
}

std::int64_t FieldReader::size(const std::string& name) {
  const std::optional<std::int64_t> value = number(name, 1);
  if (!value) {
    throw InputError(fmt::format("the size {} is missing", name));
  }
  return *value;
}

ShapeField FieldReader::small_real(const std::string& name, double standard) {
  const std::string given = text(name).value_or(fmt::to_string(standard));
  double number = 0;
  if (std::from_chars(given.data(), given.data() + given.size(), number).ptr !=
          given.data() + given.size() ||
      std::isnan(number) || number < 1e-18 || number > 1) {
    throw InputError(
        fmt::format("{} must be a number from 1e-18 to 1, not {}", name, in_quotes(given)));
  }
  // Files that went through f32 have 9.999999974752427e-07 for 1e-06.
  const std::string word = fmt::format("{:.6g}", number);
  std::from_chars(word.data(), word.data() + word.size(), number);
  return {name, std::llround(number * 1e18), number != standard, word, true};
}

bool FieldReader::flag(const std::string& name, bool standard) {
  constexpr std::array<std::string_view, 4> words{"0", "1", "false", "true"};
  const std::optional<std::string> value = text(name);
  return value ? parse_enum<int>(words, *value, name) % 2 == 1 : standard;
}

void FieldReader::confirm(const std::string& name, std::int64_t value) {
  if (const std::optional<std::int64_t> given = number(name, 1); given && *given != value) {
    throw InputError(fmt::format("{} is {}, but the other sizes give {}", name, *given, value));
  }
}

void FieldReader::finish(std::string_view also) const {
  if (!unread_.empty()) {
    throw InputError(fmt::format("unknown field {}; this shape takes {}{}{}",
                                 in_quotes(unread_.begin()->first), join(known_),
                                 also.empty() ? "" : ", ", also));
  }
}

}  // namespace opscope
