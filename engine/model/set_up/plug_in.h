#pragma once

// Kernels that the user brings. docs/kernels.md describes them.

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "engine/model/set_up/tuning.h"

namespace opscope {

enum class Language : std::uint8_t { python, c, cpp, cuda, library };

/// By the suffix, in any letter case. Empty for a file that is no kernel.
std::optional<Language> language_of(const std::filesystem::path& file);

// The plug-ins that ship with opscope. The last two run the references of the user's definitions.
inline constexpr std::string_view torch_plug_in = "torch";
inline constexpr std::string_view reference_plug_in = "reference";
inline constexpr std::string_view compiled_plug_in = "compiled";

inline constexpr std::int64_t max_kernel_source_bytes = 1 << 20;
inline constexpr std::int64_t max_companion_bytes = 8 << 20;
/// A larger one does not fit in a message to a server.
inline constexpr std::int64_t max_sent_library_bytes = 6 << 20;

/// The texts of a kernel's own headers or modules, by their paths from its folder.
using Companions = std::map<std::string, std::string>;

/// A kernel's or a definition's file as it was when it was read. What runs is this text, so that a
/// result and the source stored with it always belong together.
struct PlugIn {
  std::string name;    ///< Of its implementation, or of its op.
  std::string path;    ///< Absolute, on the machine where it was named. Empty if it is shipped.
  std::string hash;    ///< Of the file and its companions.
  std::string source;  ///< Empty for a shared library.
  /// A shared library's bytes in hexadecimal, on their way to a server. They are never stored.
  std::string library;
  Companions companions;
  std::vector<std::string> ops;  ///< Those that it has. Only a run knows them.

  Language language() const;
  bool is_shipped() const { return path.empty(); }
  bool runs_references() const { return is_shipped() && name != torch_plug_in; }
  PlugIn without_library() const { return {name, path, hash, source, "", companions, ops}; }
  bool operator==(const PlugIn&) const = default;
};

/// The implementation's name for a file: its stem in lower case, with only what a key can hold.
std::string plug_in_name(const std::filesystem::path& file);

/// The plug-ins of a run, and how they are made to run.
struct PlugIns {
  std::vector<PlugIn> files;
  std::string python;  ///< The interpreter. Empty for python3.
  std::string flags;   ///< For the compiler.
  std::vector<PlugIn> definitions;
  Tuning tuning;

  // These two replace one from the same file, and throw an InputError if another has its name.
  void add(PlugIn plug_in);
  void add_definition(PlugIn definition);
  /// Adds `torch` and `compiled` if they are among `names`, and `reference` for any definition.
  void add_shipped(std::span<const std::string> names);
  /// Null if there is none.
  const PlugIn* find(std::string_view name) const;
  /// Those from the user's files.
  std::vector<std::string> user_kernel_names() const;

  /// The definitions, and then the user's kernels.
  std::vector<const PlugIn*> user_files() const;

  bool operator==(const PlugIns&) const = default;
};

// A machine's record has two facts for each plug-in.
/// Its hash.
std::string kernel_fact(std::string_view name);
/// Its interpreter and packages, or its compiler and flags.
std::string runtime_fact(std::string_view name);
/// A definition's hash.
std::string definition_fact(std::string_view op);
/// Whether it is one of the first two for an implementation other than `impl`.
bool is_fact_of_another(std::string_view fact, std::string_view impl);

}  // namespace opscope
