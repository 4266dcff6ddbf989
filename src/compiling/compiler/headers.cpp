#include "compiling/compiler/headers.h"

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

#include "compiling/compiler/known_headers.h"
#include "compiling/compiler/mentions.h"
#include "compiling/compiler/source_text.h"

namespace strait::compiler {
namespace {

std::string folder_of(const std::string& path) {
  const size_t slash = path.rfind('/');
  return slash == kNone ? "." : path.substr(0, slash + 1);
}

Macros definitions_of(const std::set<std::string>& words, Macros macros) {
  std::erase_if(macros, [&](const auto& macro) { return !words.contains(macro.first); });
  return macros;
}

class Scanner {
 public:
  Scanner(const Search& search, Hasher& hasher, std::vector<std::string>* paths)
      : search_(search), hasher_(hasher), paths_(paths) {}

  bool run(const Request& request) {
    home_ = folder_of(request.name);
    for (std::string macro : search_.macros) {
      const size_t equals = macro.find('=');
      scan("#define " + (equals == kNone ? macro + " 1" : macro.replace(equals, 1, " ")), home_);
    }
    for (const std::string& name : search_.first_files) look_for(name, home_);
    scan(request.source, home_);
    for (size_t i = 0; i < request.headers.size(); ++i) {
      scan(request.headers[i], folder_of(request.header_names[i]));
    }
    for (const std::string& expression : request.expressions) scan(expression, home_);
    // A library's macros choose among its own files, but the program's could name any at all.
    is_known_ &= !names_by_macro_;
    if (!is_known_ || waiting_.empty() || paths_ != nullptr) return follow_files();
    const Digest start = digest_start();
    std::unique_ptr<KnownHeaders> known = take_known_headers(start);
    if (known && known->macros == definitions_of(known->words, macros_) &&
        std::ranges::none_of(known->names, [&](const std::string& name) { return is_at_home(name); })) {
      hasher_.repeat(known->hashed);
      keep_known_headers(std::move(known));
      return is_known_;
    }
    const Macros own_macros = macros_;
    known = std::make_unique<KnownHeaders>(KnownHeaders{.start = start});
    known->hashed.reserve(size_t{16} << 20U);  // untouched pages cost nothing, unlike growing
    hasher_.copy_to(&known->hashed);
    follow_files();
    hasher_.copy_to(nullptr);
    if (is_known_) remember(std::move(known), own_macros);
    return is_known_;
  }

 private:
  struct Operand {
    std::string text;
    std::string folder;           // of the file that has it
    std::set<std::string> tried;  // the names that it has stood for so far
  };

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
    for (const Operand& operand : operands_) start.add(operand.text);
    return start.finish();
  }

  bool is_at_home(const std::string& name) {
    const FileStatus* status = status_in(home_, name);
    return status != nullptr && !S_ISDIR(status->mode);
  }

  // The program's folder may be another each time, so nothing must have been found there.
  void remember(std::unique_ptr<KnownHeaders> known, const Macros& own_macros) {
    if (std::ranges::any_of(searched_, [&](const std::string& name) { return is_at_home(name); })) return;
    known->seen.assign(statuses_.begin(), statuses_.end());
    known->names = std::move(searched_);
    known->macros = definitions_of(words_, own_macros);
    known->words = std::move(words_);
    if (would_show_changes(*known, start_s_)) keep_known_headers(std::move(known));
  }

  // A caller that wants the paths gets all that can be found, even if there may be more.
  bool follow_files() {
    while (is_known_ || paths_ != nullptr) {
      // Each new file may have given a macro another value.
      if (waiting_.empty()) expand_operands();
      if (waiting_.empty()) break;
      const std::string path = std::move(waiting_.front());
      waiting_.pop_front();
      add_file(path);
    }
    return is_known_;
  }

  void expand_operands() {
    for (Operand& operand : operands_) {
      const std::optional<std::set<std::string>> names = header_names(operand.text, macros_, words_);
      is_known_ &= names.has_value();
      for (const std::string& name : names.value_or(std::set<std::string>())) {
        if (operand.tried.insert(name).second) look_for(name, operand.folder);
      }
    }
  }

  void scan(std::string_view text, const std::string& folder) {
    const Mentions found = find_mentions(text, macros_);
    is_known_ &= found.is_sure && (search_.is_assembly || !found.has_assembler_include);
    names_by_macro_ |= found.names_by_macro;
    for (const std::string& name : found.names) look_for(name, folder);
    for (const std::string& operand : found.operands) {
      operands_.push_back({operand, folder, {}});
      // As it is written, it is among the names.
      if (const std::optional<std::string> name = quoted_name(operand)) operands_.back().tried.insert(*name);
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
    if (!S_ISREG(status->mode)) return;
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
  Macros macros_;
  std::vector<Operand> operands_;
  std::set<std::string> words_;  // that were looked up in macros_
  bool names_by_macro_ = false;
};

}  // namespace

bool add_headers(const Request& request, const Search& search, Hasher& hasher,
                 std::vector<std::string>* paths) {
  return Scanner(search, hasher, paths).run(request);
}

}  // namespace strait::compiler
