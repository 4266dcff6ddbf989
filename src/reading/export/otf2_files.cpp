#include "reading/export/otf2_files.h"

#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>

#include "base/output_file.h"
#include "base/partial_name.h"
#include "base/write_error.h"

namespace strait::exports::otf2 {
namespace {

using namespace std::string_view_literals;

// An anchor names the archive's creator.
bool is_own_anchor(const fs::path& file) {
  const std::string start = read_start(file);
  return start.find("OTF2\0"sv) == 2 && start.find("\0Strait\0"sv) != std::string::npos;
}

constexpr OutputKind kArchive{"an OTF2 archive", is_own_anchor};

bool holds_only_locations(const fs::path& folder) {
  std::error_code unreadable;
  const fs::directory_iterator entries(folder, unreadable);
  return !unreadable && std::ranges::all_of(entries, [](const fs::directory_entry& entry) {
    return entry.is_regular_file() &&
           (entry.path().extension() == ".evt" || entry.path().extension() == ".def");
  });
}

void check_room(const fs::path& anchor, const fs::path& definitions, const fs::path& events, bool force) {
  check_replaceable(anchor, kArchive, force);
  const bool replaces = force || (fs::is_regular_file(anchor) && is_own_anchor(anchor));
  for (const fs::path& path : {events, definitions, anchor}) {
    const bool is_part = path == events ? holds_only_locations(path) : fs::is_regular_file(path);
    if (!path_exists(path) || (is_part && (replaces || path == anchor))) continue;
    throw Error(fmt::format("{} is in the way of {}, and is no earlier export. Name another place with -o{}.",
                            display_path(path), display_path(anchor),
                            is_part ? ", or add --force to replace it" : ""));
  }
}

}  // namespace

void replace_archive(const fs::path& anchor, bool force, const std::function<void(const fs::path&)>& write) {
  const fs::path events = fs::path(anchor).replace_extension();
  const fs::path definitions = fs::path(anchor).replace_extension(".def");
  check_room(anchor, definitions, events, force);
  const fs::path scratch = partial_name(anchor);
  const ScratchGuard guard(scratch);
  if (mkdir(scratch.c_str(), S_IRWXU) != 0) throw WriteError(anchor);
  try {
    write(scratch);
  } catch (const Error& error) {
    throw Error(fmt::format("cannot write {}: {}", display_path(anchor), error.what()));
  }
  for (const fs::path& file : list_folder(scratch / events.filename())) {
    keep_permissions(events / file.filename(), file);
  }
  for (const fs::path& path : {events, definitions, anchor}) {
    keep_permissions(path, scratch / path.filename());
  }
  // Without its anchor, an archive is not there. The earlier folder goes with the scratch folder.
  fs::remove(anchor);
  if (path_exists(events)) fs::rename(events, scratch / scratch.filename());
  for (const fs::path& path : {events, definitions, anchor}) fs::rename(scratch / path.filename(), path);
}

}  // namespace strait::exports::otf2
