#pragma once

#include "engine/model/set_up/plug_in.h"

namespace opscope {

/// Throws an InputError that names the file.
PlugIn read_plug_in(const std::filesystem::path& file);

/// The same for a file that defines an op. It is not run.
PlugIn read_definition(const std::filesystem::path& file);
/// Of the op that a file would define. Throws an InputError if it can define none.
std::string definition_name(const std::filesystem::path& file);
/// By its text alone, for a file whose kind the user has not said.
bool looks_like_a_definition(const std::string& source);

/// Reads "BLOCK=16:128:x2" into `tuning`. Throws an InputError.
void parse_tuning(std::string_view text, Tuning& tuning);
/// Those parameters whose names are in the kernel's text or in its companions'.
Tuning tuning_named_in(const PlugIn& kernel, Tuning tuning);

/// As the files are now. Throws an InputError.
PlugIns read_again(PlugIns now);

/// With the bytes of each shared library. Throws an InputError.
PlugIns for_a_server(PlugIns packed);

/// The bytes of a shared library: those that came with it, or else its file's. Throws an InputError
/// if the file has changed.
std::string library_bytes(const PlugIn& plug_in);

}  // namespace opscope
