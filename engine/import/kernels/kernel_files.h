#pragma once

#include "engine/model/set_up/plug_in.h"

namespace opscope {

/// Throws an InputError that names the file.
PlugIn read_plug_in(const std::filesystem::path& file);

/// As the files are now. Throws an InputError.
PlugIns read_again(PlugIns now);

/// With the bytes of each shared library. Throws an InputError.
PlugIns for_a_server(PlugIns packed);

/// The bytes of a shared library: those that came with it, or else its file's. Throws an InputError
/// if the file has changed.
std::string library_bytes(const PlugIn& plug_in);

}  // namespace opscope
