// The safetensors container, with sorted keys and a checksum.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "core/shape.h"
#include "data/files.h"

namespace samebits::detail {

struct Archive {
  struct Array {
    DType dtype;
    Shape shape;
    std::vector<double> values;
  };

  std::map<std::string, std::string> metadata;
  std::map<std::string, Array> arrays;
};

/// The array's elements as they are stored: little-endian, in its dtype.
std::string stored_bytes(const Archive::Array& array);

/// Adds the metadata field "sha256": the hash of the file with that field's 64 digits set to 0.
std::string serialise(const Archive& archive);

/// Throws, naming the file, unless it is whole and its checksum is right.
Archive read_archive(InputFile& file);

}  // namespace samebits::detail
