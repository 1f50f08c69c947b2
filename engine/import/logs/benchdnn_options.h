#pragma once

#include <filesystem>
#include <map>

#include "engine/import/logged_call.h"

namespace opscope {

/// What benchdnn's options have said so far of the descriptors that follow.
class BenchdnnOptions {
 public:
  /// Whether the word, such as --conv, chooses a driver.
  static bool names_a_driver(std::string_view word);

  /// Takes a driver, --reset or --name=value. Other options say how benchdnn runs, and not what.
  void read(std::string_view word);
  /// Unless it has a driver, takes the one that the file's folder or name tells, as in oneDNN's
  /// own.
  void take_driver_from(const std::filesystem::path& file);
  const std::string& driver() const { return driver_; }

  /// Whether a word among others is meant as one of the driver's descriptors.
  bool is_descriptor(std::string_view word) const;
  /// Those that are sure to make different layers of a descriptor.
  std::vector<std::string> batch_sizes(std::string_view descriptor) const;
  /// The most problems that one descriptor stands for.
  double combinations() const;
  /// Throws Unsupported, or an InputError that names the entry at fault.
  LoggedCall problems_of(std::string_view descriptor) const;

  auto operator<=>(const BenchdnnOptions&) const = default;

 private:
  using Values = std::vector<std::string>;

  /// One empty value if it is not set.
  const Values& values(const std::string& name) const;
  std::vector<Layer> layers_of(std::string_view descriptor, LoggedCall& call) const;
  std::vector<Operands> all_operands(bool is_pooling) const;

  std::string driver_;  ///< Empty if none was named.
  std::map<std::string, Values> lists_;
};

}  // namespace opscope
