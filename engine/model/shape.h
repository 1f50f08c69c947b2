#pragma once

#include <cstdint>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace opscope {

/// Named values as a key, a preset or an importer gave them, not yet checked.
using Fields = std::map<std::string, std::string, std::less<>>;

/// Removes a field and returns its value.
std::optional<std::string> take(Fields& fields, std::string_view name);

struct ShapeField {
  std::string name;
  std::int64_t value = 0;
  bool in_key = true;  ///< False at its default, and where it follows from the others.
  std::string word;    ///< Stands for the value, if the field is one of a few named choices.

  bool is_real = false;  ///< Then `word` is the number, and `value` counts units of 10⁻¹⁸.

  double real() const { return static_cast<double>(value) / 1e18; }
  std::string text() const { return word.empty() ? std::to_string(value) : word; }
  bool operator==(const ShapeField&) const = default;
};

/// A list whose copies share their fields until one is added to. A large run holds its cases in
/// several places, and their fields would otherwise be most of its memory.
class ShapeFields {
 public:
  ShapeFields() = default;
  ShapeFields(std::initializer_list<ShapeField> fields) { append(fields); }

  const ShapeField* begin() const { return list_ ? list_->data() : nullptr; }
  const ShapeField* end() const { return begin() + size(); }
  std::size_t size() const { return list_ ? list_->size() : 0; }
  const ShapeField& back() const { return list_->back(); }
  void append(std::initializer_list<ShapeField> fields);
  void push_back(const ShapeField& field) { append({field}); }

  bool operator==(const ShapeFields& other) const;

 private:
  std::shared_ptr<std::vector<ShapeField>> list_;
};

/// An operator's checked sizes, complete and in its own order. Everything outside the operator
/// and its implementations treats this as a list of named numbers.
struct Shape {
  ShapeFields fields;

  std::optional<std::int64_t> find(std::string_view name) const;
  std::int64_t at(std::string_view name) const { return find(name).value(); }
  /// "n=8,c=64,...": the fields that belong in a key.
  std::string key() const;

  bool operator==(const Shape&) const = default;
};

/// Limits of every shape. They keep all index arithmetic far inside 64 bits.
inline constexpr std::int64_t max_dimension = 2'147'483'647;
inline constexpr double max_tensor_elements = 0x1p50;

/// Throws an InputError if a tensor of these dimensions would pass `max_tensor_elements`.
void require_countable(std::string_view tensor, const std::vector<std::int64_t>& dims);

/// Hands an operator its fields one by one, checked. Every fault is an InputError that names the
/// field.
class FieldReader {
 public:
  explicit FieldReader(Fields fields) : unread_(std::move(fields)) {}

  bool has(std::string_view name) const { return unread_.contains(name); }
  std::optional<std::string> text(const std::string& name);
  std::optional<std::int64_t> number(const std::string& name, std::int64_t low,
                                     std::int64_t high = max_dimension);
  /// A field that must be there, and at least 1.
  std::int64_t size(const std::string& name);
  /// A real number from 10⁻¹⁸ to 1, which is in the key unless it is `standard`.
  ShapeField small_real(const std::string& name, double standard);
  /// 0 or 1; also false or true.
  bool flag(const std::string& name, bool standard);
  /// For a field that follows from the others: if it is given, it must be `value`.
  void confirm(const std::string& name, std::int64_t value);
  /// Refuses any field that was not asked for. `also` names one that is read elsewhere.
  void finish(std::string_view also = "") const;

 private:
  Fields unread_;
  std::vector<std::string> known_;
};

}  // namespace opscope
