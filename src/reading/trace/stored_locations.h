// The file in which a recording keeps the locations of its sites, so that they outlast the program's files.
//
// It has the header and the chunks of a packed log (format/layout.h), with a version of its own. Each chunk
// has a checksum, and holds entries in the encoding of definitions:
//
//   kind       numbers                        texts
//   1 module   the size and time of a stamp   path, build id   of the sites that follow in the chunk
//   2 site     return address, line           function, file
//   3 frame    line                           function, file   the next of the last site's frames
//
// Readers skip kinds that they do not know and ignore extra numbers and texts, so those need no new version.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "reading/trace/symbols.h"

namespace strait::trace {

struct StoredLocations {
  std::vector<std::optional<Location>> by_site;  // without their labels
  std::string fault;                             // why the file, or a part of it, could not be used
};

// A recording without the file has no locations and no fault.
StoredLocations read_stored_locations(const Recording& recording);

// Stores those whose files were found, unless the output folder would outgrow `max_folder_bytes`, where 0 is
// no limit. Throws Error.
void store_locations(const Recording& recording, std::span<const Location> locations,
                     uint64_t max_folder_bytes);

// A file that is missing is no cause for a warning: recordings are often read on another machine.
enum class LostFiles : bool { kChanged, kAll };

// A sentence for each module whose sites have no names or lines because its file has changed or is missing.
std::vector<std::string> describe_lost_locations(const Recording& recording,
                                                 std::span<const Location> locations,
                                                 LostFiles files = LostFiles::kAll);

}  // namespace strait::trace
