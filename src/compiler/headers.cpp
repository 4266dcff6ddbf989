#include "compiler/headers.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <ctime>
#include <deque>
#include <memory>
#include <set>
#include <unordered_map>
#include <utility>

#include "compiler/known_headers.h"
#include "compiler/source_text.h"

namespace strait::compiler {
namespace {

constexpr size_t kMostListedFiles = 20'000;

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == kNone ? "." : path.substr(0, slash + 1);
}

class Scanner {
 public:
  Scanner(const Search& search, Hasher& hasher, std::vector<std::string>* paths)
      : search_(search), hasher_(hasher), paths_(paths) {}

  bool run(const Request& request) {
    home_ = folder_of(request.name);
    for (const std::string& value : search_.macro_values) note_macro(value);
    for (const std::string& name : search_.first_files) look_for(name, home_);
    scan(request.source, home_);
    for (size_t i = 0; i < request.headers.size(); ++i) {
      scan(request.headers[i], folder_of(request.header_names[i]));
    }
    // The program's own macros could name any file at all.
    if (!is_known_ || !computing_folders_.empty()) return false;
    if (waiting_.empty() || paths_ != nullptr) return follow_files();
    const Digest start = digest_start();
    std::unique_ptr<KnownHeaders> known = take_known_headers(start);
    if (known &&
        std::ranges::none_of(known->names, [&](const std::string& name) { return is_at_home(name); })) {
      hasher_.repeat(known->hashed);
      keep_known_headers(std::move(known));
      return is_known_;
    }
    known = std::make_unique<KnownHeaders>(KnownHeaders{.start = start});
    known->hashed.reserve(size_t{16} << 20U);  // untouched pages cost nothing, unlike growing
    hasher_.copy_to(&known->hashed);
    follow_files();
    hasher_.copy_to(nullptr);
    if (is_known_) remember(std::move(known));
    return is_known_;
  }

 private:
  [[nodiscard]] Digest digest_start() const {
    Hasher start;
    const auto add_all = [&](const auto& texts) {
      start.add(texts.size());
      for (const std::string& text : texts) start.add(text);
    };
    add_all(search_.folders);
    add_all(search_.system_folders);
    add_all(waiting_);
    add_all(searched_);
    add_all(macro_names_);
    return start.finish();
  }

  bool is_at_home(const std::string& name) {
    const FileStatus* status = status_in(home_, name);
    return status != nullptr && !S_ISDIR(status->mode);
  }

  // The program's folder may be another each time, so nothing must have been found there.
  void remember(std::unique_ptr<KnownHeaders> known) {
    if (std::ranges::any_of(searched_, [&](const std::string& name) { return is_at_home(name); })) return;
    known->seen.assign(statuses_.begin(), statuses_.end());
    known->names = std::move(searched_);
    if (would_show_changes(*known, start_s_)) keep_known_headers(std::move(known));
  }

  bool follow_files() {
    while (is_known_ && !(waiting_.empty() && (computing_folders_.empty() || macro_names_.empty()))) {
      if (waiting_.empty()) {
        for (const std::string& name : std::exchange(macro_names_, {})) {
          for (const std::string& folder : computing_folders_) look_for(name, folder);
        }
      } else {
        const std::string path = std::move(waiting_.front());
        waiting_.pop_front();
        add_file(path);
      }
    }
    // A library's macros, such as Thrust's, choose among its own files. Any of them may be meant.
    if (!computing_folders_.empty()) {
      computing_folders_.insert(search_.folders.begin(), search_.folders.end());
      for (const std::string& folder : computing_folders_) add_listing(folder, AT_FDCWD, folder);
    }
    return is_known_;
  }

  void note_macro(std::string_view value) {
    check_for_time(value);
    const std::string name =
        quoted_name(value).value_or(std::string(value.substr(0, value.find_first_of(" \t\r\n"))));
    const bool is_path = name.find_first_of("./") != kNone && name.find_first_of("0123456789(-") != 0;
    if (is_path || quoted_name(value)) macro_names_.insert(name);
  }

  void check_for_time(std::string_view text) {
    for (const char* macro : {"__DATE__", "__TIME__", "__TIMESTAMP__"}) {
      is_known_ &= find_word(text, macro) == kNone;
    }
  }

  void scan(std::string_view raw, const std::string& folder) {
    const std::string text = without_splices(raw);
    check_for_time(text);
    for (const std::string_view mark : {"#", "%:"}) {
      for (size_t at = 0; (at = text.find(mark, at)) != kNone; ++at) {
        scan_directive(std::string_view(text).substr(0, at), std::string_view(text).substr(at + mark.size()),
                       folder);
      }
    }
    for (const char* test : {"has_include", "HAS_INCLUDE"}) {
      for (size_t at = 0; (at = find_word(text, test, at)) != kNone; ++at) {
        scan_test(std::string_view(text).substr(0, at), std::string_view(text).substr(at), folder);
      }
    }
  }

  void scan_directive(std::string_view before, std::string_view rest, const std::string& folder) {
    const std::string_view directive = take_word(rest);
    if (directive == "define") {
      take_word(rest);
      note_macro(rest.substr(0, rest.find('\n')));
    }
    if (directive != "include" && directive != "include_next" && directive != "import" &&
        directive != "embed") {
      return;
    }
    if (const std::optional<std::string> name = quoted_name(rest)) {
      look_for(*name, folder);
    } else if (starts_line(before)) {
      computing_folders_.insert(folder);
    }
  }

  void scan_test(std::string_view before, std::string_view rest, const std::string& folder) {
    take_word(rest);
    if (!rest.starts_with('(')) return;
    rest.remove_prefix(1);
    skip_blanks(rest);
    if (const std::optional<std::string> name = quoted_name(rest)) {
      look_for(*name, folder);
    } else if (!defines_test(before.substr(before.rfind('\n') + 1))) {
      computing_folders_.insert(folder);
    }
  }

  void look_for(const std::string& name, const std::string& beside) {
    if (name.starts_with('/')) return try_path(name, name, 0);
    uint64_t place = 0;
    try_folder(beside, name, ++place);
    if (!searched_.insert(name).second) return;
    try_folder(home_, name, ++place);
    try_folder(".", name, ++place);
    for (const auto* folders : {&search_.folders, &search_.system_folders}) {
      for (const std::string& folder : *folders) try_folder(folder, name, ++place);
    }
  }

  // Null if there is nothing. Most paths are asked for many times.
  const FileStatus* status_of(const std::string& path) {
    const auto [known, is_new] = statuses_.try_emplace(path);
    if (struct stat status{}; is_new && stat(path.c_str(), &status) == 0) {
      known->second = status_from(status);
    } else if (is_new) {
      is_known_ &= means_absent(errno);
    }
    return known->second ? &*known->second : nullptr;
  }

  // One look tells that a folder has none of a library's headers.
  const FileStatus* status_in(const std::string& folder, const std::string& name) {
    const size_t slash = name.find('/');
    if (slash != kNone && status_of(folder + "/" + name.substr(0, slash)) == nullptr) return nullptr;
    return status_of(folder + "/" + name);
  }

  void try_folder(const std::string& folder, const std::string& name, uint64_t place) {
    if (status_in(folder, name) != nullptr) try_path(folder + "/" + name, name, place);
  }

  // The digest has the place in the search, and not the path: that of the program's folder may be temporary.
  void try_path(const std::string& path, const std::string& name, uint64_t place) {
    const FileStatus* status = status_of(path);
    if (status == nullptr || S_ISDIR(status->mode)) return;
    is_known_ &= S_ISREG(status->mode);
    // One file has other neighbours under another of its names, and has endless names through "..".
    const FileStatus* folder = status_of(folder_of(path));
    const auto [file, is_new] = files_.try_emplace(
        {status->device, status->inode, folder != nullptr ? folder->inode : 0}, files_.size());
    hasher_.add(name).add(place).add(file->second);
    if (is_new) waiting_.push_back(path);
    if (is_new && paths_ != nullptr) paths_->push_back(path);
  }

  void add_file(const std::string& path) {
    const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
    size_t size = 0;
    ssize_t count = -1;
    while (file >= 0) {
      if (size == buffer_.size()) buffer_.resize(2 * size + 65536);
      count = read(file, &buffer_[size], buffer_.size() - size);
      if (count == 0 || (count < 0 && errno != EINTR)) break;
      size += std::max<ssize_t>(count, 0);
    }
    if (file >= 0) close(file);
    is_known_ &= count == 0;
    const std::string_view text(buffer_.data(), size);
    hasher_.add(text);
    scan(text, folder_of(path));
  }

  // `last` is the end of `path`, from the open folder `parent`.
  void add_listing(const std::string& path, int parent, const std::string& last) {
    struct stat status {};
    if (!is_known_) return;
    const bool exists = fstatat(parent, last.c_str(), &status, 0) == 0;
    statuses_.try_emplace(path, exists ? std::optional(status_from(status)) : std::nullopt);
    if (!exists || !listed_.emplace(status.st_dev, status.st_ino).second) return;
    is_known_ &= listed_.size() < kMostListedFiles;
    if (!S_ISDIR(status.st_mode)) {
      hasher_.add(path).add(status.st_size).add(status.st_mtim.tv_sec).add(status.st_mtim.tv_nsec);
      return;
    }
    const std::unique_ptr<DIR, int (*)(DIR*)> folder{opendir(path.c_str()), closedir};
    if (!folder) {
      is_known_ &= means_absent(errno);
      return;
    }
    std::set<std::string> names;
    while (const dirent* entry = readdir(folder.get())) names.emplace(entry->d_name);
    for (const std::string& name : names) {
      if (name.starts_with('.')) continue;
      add_listing(std::string(path).append("/").append(name), dirfd(folder.get()), name);
    }
  }

  const Search& search_;
  Hasher& hasher_;
  std::vector<std::string>* paths_;
  const time_t start_s_ = std::time(nullptr);
  std::string home_;
  bool is_known_ = true;
  std::string buffer_;
  std::unordered_map<std::string, std::optional<FileStatus>> statuses_;
  std::set<std::string> searched_;
  std::map<std::array<uint64_t, 3>, uint64_t> files_;  // numbered as they are found
  std::deque<std::string> waiting_;
  std::set<std::string> computing_folders_;  // of the files that name a header by a macro
  std::set<std::string> macro_names_;        // values of macros that look like a file's name
  std::set<std::pair<dev_t, ino_t>> listed_;
};

}  // namespace

bool add_headers(const Request& request, const Search& search, Hasher& hasher,
                 std::vector<std::string>* paths) {
  return Scanner(search, hasher, paths).run(request);
}

}  // namespace strait::compiler
