#include "compiling/library/builder/output_folder.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <array>
#include <cstdio>

#include "base/error.h"

namespace strait::builder {
namespace {

bool is_there(const fs::path& path) { return fs::exists(fs::symlink_status(path)); }

void move_file(const fs::path& from, const fs::path& to) {
  if (rename(from.c_str(), to.c_str()) != 0) throw_errno("move", from.string() + " to " + to.string());
}

void link_or_copy(const fs::path& from, const fs::path& to) {
  if (link(from.c_str(), to.c_str()) != 0) fs::copy_file(from, to);
}

// A merged catalog can be larger than all else that the builder holds, so it comes in pieces.
bool has_bytes(const fs::path& path, const std::function<void(const OutputFolder::Sink&)>& write) {
  if (!fs::is_regular_file(fs::symlink_status(path))) return false;
  const File file = File::try_open(path, O_RDONLY);
  std::array<char, 65536> block;
  bool is_same = true;
  write([&](std::string_view bytes) {
    while (is_same && !bytes.empty()) {
      const ssize_t count = read(file.fd(), block.data(), std::min(block.size(), bytes.size()));
      is_same = count > 0 && bytes.starts_with(std::string_view(block.data(), count));
      if (is_same) bytes.remove_prefix(count);
    }
  });
  return is_same && read(file.fd(), block.data(), 1) == 0;
}

// What cannot be emptied after the exchange would stop every later build.
void require_writable(const fs::path& folder) {
  if (!fs::is_directory(fs::symlink_status(folder))) return;
  if (access(folder.c_str(), R_OK | W_OK | X_OK) != 0) throw_errno("write into", folder);
  for (const fs::path& entry : list_folder(folder)) require_writable(entry);
}

// Moves what `to` lacks.
void merge_into(const fs::path& from, const fs::path& to) {
  if (!is_there(to)) return move_file(from, to);
  if (!fs::is_directory(fs::symlink_status(from))) return;
  for (const fs::path& entry : list_folder(from)) merge_into(entry, to / entry.filename());
}

}  // namespace

OutputFolder::OutputFolder(const Options& options) : options_(options) {
  const fs::path& out = options.out;
  const Console& console = options.console;
  make_folders(out);
  // If the library is a link, the folder that it names is exchanged.
  library_ = fs::weakly_canonical(fs::absolute(out) / kLibraryFolder);
  if (is_there(library_) && !fs::is_directory(library_)) {
    throw_errno("write into", out / kLibraryFolder, ENOTDIR);
  }
  work_ = library_.parent_path() / kWorkFolder;
  if (library_.filename() != kLibraryFolder) work_ += "-" + library_.filename().string();
  make_folders(work_);
  lock_ = File(work_ / "lock", O_RDWR | O_CREAT);
  if (flock(lock_.fd(), LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) console.info(0, "waiting for another build into " + out.string());
    if (flock(lock_.fd(), LOCK_EX) != 0) {
      console.warning(out.string() + " has no locks: run one build at a time");
    }
  }
  clear_up();
  make_folders(scratch() / kLibraryFolder);
  earlier_ = read_own_files(work_);
}

OutputFolder::~OutputFolder() {
  try {
    clear_up();
  } catch (const std::exception& error) {
    Console().warning(error.what());
  }
}

void OutputFolder::clear_up() const {
  if (is_there(work_ / "old") && !is_there(library_)) move_file(work_ / "old", library_);
  std::set<std::string> ours;
  for (const OwnFile& file : read_own_files(work_)) ours.insert(file.name);
  for (const char* folder : {"old", "next"}) {
    for (const fs::path& entry : list_folder(work_ / folder)) {
      if (ours.contains(entry.filename())) continue;
      make_folders(library_);
      merge_into(entry, library_ / entry.filename());
    }
    fs::remove_all(work_ / folder);
  }
  std::error_code ignored;
  fs::remove_all(scratch(), ignored);
}

void OutputFolder::add(const std::string& name, std::string_view bytes) {
  add(name, [&](const Sink& sink) { sink(bytes); });
}

void OutputFolder::add(const std::string& name, const std::function<void(const Sink&)>& write) {
  const bool is_same = has_bytes(library_ / name, write);
  if (!is_same) {
    File file(scratch() / kLibraryFolder / name, O_WRONLY | O_CREAT | O_TRUNC);
    file.report_errors_as(library_ / name);
    if (const fs::file_status old = fs::symlink_status(library_ / name); fs::is_regular_file(old)) {
      fs::permissions(scratch() / kLibraryFolder / name, old.permissions());
    }
    write([&](std::string_view bytes) { file.write(bytes); });
    file.close();
  }
  const std::lock_guard lock(mutex_);
  names_.insert(name);
  if (!is_same) changed_.insert(name);
}

void OutputFolder::keep_earlier_outputs() {
  for (const fs::path& entry : list_folder(library_)) {
    if (is_own(earlier_, entry)) names_.insert(entry.filename());
  }
}

void OutputFolder::require_replaceable(const std::set<std::string>& names) const {
  std::vector<fs::path> taken;
  for (const std::string& name : names) {
    const fs::path path = library_ / name;
    const fs::path shown = options_.out / kLibraryFolder / name;
    if (fs::is_directory(fs::symlink_status(path))) throw_errno("write", shown, EISDIR);
    const bool stays = names_.contains(name) && !changed_.contains(name);
    if (!options_.replaces_any_file && !stays && is_there(path) && !is_own(earlier_, path)) {
      taken.push_back(shown);
    }
  }
  if (!taken.empty()) throw_not_own(taken[0], taken.size() - 1);
}

void OutputFolder::exchange() const {
  const fs::path next = work_ / "next";
  if (!is_there(library_)) return move_file(next, library_);
  fs::permissions(next, fs::status(library_).permissions());
  if (renameat2(AT_FDCWD, next.c_str(), AT_FDCWD, library_.c_str(), RENAME_EXCHANGE) == 0) return;
  if (errno == EXDEV || errno == EBUSY) {
    throw Error(library_.string() +
                " is a mount point, which cannot be replaced. Mount the folder above it.");
  }
  // NFS and Lustre cannot exchange. There is no library between these two steps, but never half of one.
  move_file(library_, work_ / "old");
  move_file(next, library_);
}

OutputFolder::Changes OutputFolder::commit() {
  require_replaceable(changed_);
  const auto file_of = [&](const std::string& name) {
    return (changed_.contains(name) ? scratch() / kLibraryFolder : library_) / name;
  };
  OwnFiles built;
  for (const std::string& name : names_) built.insert(describe_file(file_of(name)));
  OwnFiles both = built;
  Changes changes{.written = changed_.size(), .foreign = {}};
  for (const fs::path& entry : list_folder(library_)) {
    const std::string name = entry.filename();
    const bool is_wanted = names_.contains(name);
    if (is_wanted && !changed_.contains(name)) continue;
    if (is_own(earlier_, entry)) {
      both.insert(describe_file(entry));
      changes.removed += is_wanted ? 0 : 1;
    } else if (!is_wanted) {
      changes.foreign.push_back(name);
    }
  }
  if (changes.written + changes.removed != 0) {
    require_writable(library_);
    write_own_files(work_, scratch(), both);
    const fs::path next = work_ / "next";
    make_folders(next);
    for (const std::string& name : names_) link_or_copy(file_of(name), next / name);
    // What cannot be linked is moved over after the exchange.
    for (const std::string& name : changes.foreign) {
      if (fs::is_directory(fs::symlink_status(library_ / name))) {
        std::error_code ignored;
        using enum fs::copy_options;
        fs::copy(library_ / name, next / name, recursive | copy_symlinks | create_hard_links, ignored);
      } else {
        std::ignore = link((library_ / name).c_str(), (next / name).c_str());
      }
    }
    exchange();
    clear_up();
    make_folders(scratch());
  }
  write_own_files(work_, scratch(), built);
  return changes;
}

}  // namespace strait::builder
