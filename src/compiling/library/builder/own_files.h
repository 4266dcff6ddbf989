// Tells the files that a build wrote, and that nobody has changed since, from all others.
//
//   outputs-2  a line for each file: its checksum, a space and its name
//   outputs-1  the names alone. It is read, and then gives way to outputs-2
#pragma once

#include <set>
#include <string>

#include "base/files.h"

namespace strait::builder {

struct OwnFile {
  std::string name;
  std::string checksum;  // empty in outputs-1

  auto operator<=>(const OwnFile&) const = default;
};
// A name may be there twice: while a library is replaced, both of its versions count.
using OwnFiles = std::set<OwnFile>;

// `work` is the folder of the lists.
OwnFiles read_own_files(const fs::path& work);
// The list is written in `scratch` first, where a kill leaves nothing behind for long.
void write_own_files(const fs::path& work, const fs::path& scratch, const OwnFiles& files);

// Of a regular file, as it is now.
OwnFile describe_file(const fs::path& path);
bool is_own(const OwnFiles& files, const fs::path& path);

// "PATH was not written by Strait ...", with the cure.
[[noreturn]] void throw_not_own(const fs::path& path, size_t others = 0);

}  // namespace strait::builder
