// The safetensors container, with sorted keys and a checksum.
#pragma once

#include <string>
#include <string_view>

#include "core/archive.h"
#include "data/files.h"

namespace samebits::detail {

/// The array's elements as they are stored: little-endian, in its dtype.
std::string stored_bytes(const Archive::Array& array);

/// Adds the metadata field "sha256": the hash of the file with that field's 64 digits set to 0.
std::string serialise(const Archive& archive);

/// Throws, naming the file, unless it is whole and its checksum is right.
Archive read_archive(InputFile& file);

}  // namespace samebits::detail
