#include "engine/import/models/gguf_header.h"

#include <fmt/format.h>

#include <array>
#include <charconv>
#include <cmath>

#include "engine/base/errors.h"
#include "engine/base/text.h"
#include "engine/base/units.h"
#include "engine/model/shape.h"

namespace opscope::model_import {
namespace {

constexpr std::uint64_t most_header_bytes = 128 * mebibyte;
constexpr std::uint64_t most_keys = 10'000;
constexpr std::uint64_t most_tensors = 100'000;
constexpr std::uint64_t most_items = 4'000'000;  ///< In all arrays of texts.
constexpr std::uint64_t longest_name = 1024;
constexpr std::uint64_t longest_kept_array = 256;  ///< It has an item for each layer.
constexpr std::uint32_t highest_rank = 4;

constexpr std::uint32_t text_type = 8;
constexpr std::uint32_t array_type = 9;

double shortest(float value) {
  const std::string digits = fmt::format("{}", value);
  double read = NAN;
  std::from_chars(digits.data(), digits.data() + digits.size(), read);
  return read;
}

class HeaderReader {
 public:
  explicit HeaderReader(std::istream& file) : file_(file) {}

  template <class T>
  T number() {
    T value{};
    spend(sizeof(T));
    file_.read(reinterpret_cast<char*>(&value), sizeof(T));
    require_read(sizeof(T));
    return value;
  }

  template <class T = std::uint64_t>
  T count(std::uint64_t most, const char* what) {
    const auto value = number<T>();
    if (value > most) {
      throw InputError(
          fmt::format("it has {} {}, which is past the limit of {}", value, what, most));
    }
    return value;
  }

  std::string name() { return text(count(longest_name, "bytes in a name")); }

  nlohmann::json value(std::uint32_t type) {
    if (type == array_type) {
      return array();
    }
    if (type != text_type) {
      return plain_value(type);
    }
    const auto length = number<std::uint64_t>();
    if (length > longest_name) {
      skip(length);
      return nullptr;
    }
    return printable(text(length));
  }

 private:
  void spend(std::uint64_t bytes) {
    if (bytes > left_) {
      throw InputError("its header is past the limit of " + format_bytes(most_header_bytes));
    }
    left_ -= bytes;
  }

  void require_read(std::uint64_t bytes) const {
    if (static_cast<std::uint64_t>(file_.gcount()) != bytes) {
      throw InputError("it ends within its header, so it is cut short or damaged");
    }
  }

  void skip(std::uint64_t bytes) {
    spend(bytes);
    file_.ignore(static_cast<std::streamsize>(bytes));
    require_read(bytes);
  }

  std::string text(std::uint64_t length) {
    spend(length);
    std::string bytes(length, '\0');
    file_.read(bytes.data(), static_cast<std::streamsize>(length));
    require_read(length);
    return bytes;
  }

  static std::uint64_t size_of_type(std::uint32_t type) {
    constexpr std::array<std::uint64_t, 13> sizes{1, 1, 2, 2, 4, 4, 4, 1, 0, 0, 8, 8, 8};
    if (type >= sizes.size() || sizes.at(type) == 0) {
      throw InputError(type == array_type
                           ? "it has an array of arrays"
                           : fmt::format("it has a value of the unknown type {}", type));
    }
    return sizes.at(type);
  }

  nlohmann::json plain_value(std::uint32_t type) {
    const auto real = [](double own) { return std::isfinite(own) ? nlohmann::json(own) : nullptr; };
    size_of_type(type);
    switch (type) {
      case 1:
        return number<std::int8_t>();
      case 2:
        return number<std::uint16_t>();
      case 3:
        return number<std::int16_t>();
      case 4:
        return number<std::uint32_t>();
      case 5:
        return number<std::int32_t>();
      case 6:  // By its shortest digits, so that 1e-6 stays that.
        return real(shortest(number<float>()));
      case 10:
        return number<std::uint64_t>();
      case 11:
        return number<std::int64_t>();
      case 12:
        return real(number<double>());
      default:
        return number<std::uint8_t>();
    }
  }

  nlohmann::json array() {
    nlohmann::json kept = nlohmann::json::array();
    const auto type = number<std::uint32_t>();
    if (type == text_type) {
      skip_texts();
      return kept;
    }
    const std::uint64_t size = size_of_type(type);
    const std::uint64_t items = count(most_header_bytes, "items in an array");
    if (items > longest_kept_array) {
      skip(size * items);
      return kept;
    }
    while (kept.size() < items) {
      kept.push_back(plain_value(type));
    }
    return kept;
  }

  void skip_texts() {
    const std::uint64_t items = count(most_items, "texts in an array");
    items_ += items;
    if (items_ > most_items) {
      throw InputError(fmt::format("its arrays are past the limit of {} texts", most_items));
    }
    for (std::uint64_t i = 0; i < items; ++i) {
      skip(number<std::uint64_t>());
    }
  }

  std::istream& file_;
  std::uint64_t left_ = most_header_bytes;
  std::uint64_t items_ = 0;
};

GgufTensor read_tensor(HeaderReader& reader) {
  GgufTensor tensor{printable(reader.name())};
  tensor.dims.resize(reader.count<std::uint32_t>(highest_rank, "axes in a tensor"));
  for (std::int64_t& size : tensor.dims) {
    size = static_cast<std::int64_t>(reader.count(max_dimension, "elements along a tensor's axis"));
  }
  tensor.type_number = reader.number<std::uint32_t>();
  const auto type = std::ranges::find(tensor_types(), tensor.type_number, &TensorType::number);
  tensor.type = type == tensor_types().end() ? nullptr : &*type;
  reader.number<std::uint64_t>();  // Where its data is.
  return tensor;
}

}  // namespace

GgufHeader read_gguf_header(std::istream& file) {
  HeaderReader reader(file);
  if (reader.number<std::array<char, 4>>() != std::array{'G', 'G', 'U', 'F'}) {
    throw InputError("it does not begin as a GGUF file does");
  }
  if (const auto version = reader.number<std::uint32_t>(); version != 2 && version != 3) {
    throw InputError(
        fmt::format("it is of GGUF version {}; opscope reads 2 and 3, in little-endian", version));
  }
  const std::uint64_t tensors = reader.count(most_tensors, "tensors");
  const std::uint64_t keys = reader.count(most_keys, "keys");
  GgufHeader header;
  for (std::uint64_t i = 0; i < keys; ++i) {
    const std::string name = printable(reader.name());
    header.keys[name] = reader.value(reader.number<std::uint32_t>());
  }
  for (std::uint64_t i = 0; i < tensors; ++i) {
    header.tensors.push_back(read_tensor(reader));
  }
  return header;
}

}  // namespace opscope::model_import
