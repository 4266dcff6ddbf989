// This folder has what every other may use: files, text, JSON, units, errors and messages. Something belongs
// here once two folders need it and it knows nothing of recordings or kernels.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace strait {

namespace fs = std::filesystem;

class File {
 public:
  File() = default;
  // Throws on failure. `flags` are those of open(2); the descriptor is closed on exec.
  File(const fs::path& path, int flags);
  // Returns a closed File on failure, with errno set.
  static File try_open(const fs::path& path, int flags);

  File(File&& other) noexcept : fd_(std::exchange(other.fd_, -1)), path_(std::move(other.path_)) {}
  File& operator=(File&& other) noexcept;
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File();

  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int fd() const { return fd_; }

  void report_errors_as(const fs::path& path) { path_ = path; }

  void write(std::string_view bytes) const;
  void write_at(uint64_t offset, std::string_view bytes) const;
  // Network filesystems report a failed write only here.
  void close();

 private:
  int fd_ = -1;
  std::string path_;
};

// A file that appears whole or not at all. The destructor discards it: if it committed, an exception would
// publish half a file.
class AtomicFile {
 public:
  explicit AtomicFile(fs::path path);
  ~AtomicFile();
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;

  [[nodiscard]] const File& file() const { return file_; }
  [[nodiscard]] const fs::path& temporary_path() const { return temporary_; }
  void commit();
  // False, and nothing changes, if the path exists. Of any number of processes on any hosts, one succeeds.
  bool commit_if_absent();

 private:
  fs::path path_;
  fs::path temporary_;  // empty when writing straight to a pipe or a device
  File file_;
};

template <class Value>
std::string_view bytes_of(const Value& value) {
  return {reinterpret_cast<const char*>(&value), sizeof value};
}

// Empty, with errno set, when the file cannot be read.
std::optional<std::string> read_file(const fs::path& path);
void write_file(const fs::path& path, std::string_view contents);
bool create_file_if_absent(const fs::path& path, std::string_view contents);

void make_folders(const fs::path& path);
bool path_exists(const fs::path& path);
// Sorted; empty when the folder cannot be read.
std::vector<fs::path> list_folder(const fs::path& folder);
uint64_t disk_usage_bytes(const fs::path& path);
// Relative to the working directory if it lies below it.
std::string display_path(const fs::path& path);

}  // namespace strait
