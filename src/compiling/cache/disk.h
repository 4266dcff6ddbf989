// Files as the cache needs them in the user's process: private, checked for who can write them, and with
// failures in errno, since to the cache each is only a miss.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace strait::cache {

template <class Object>
std::string_view view_of(const Object* objects, size_t count = 1) {
  return {reinterpret_cast<const char*>(objects), count * sizeof(Object)};
}

class Descriptor {
 public:
  explicit Descriptor(int fd = -1) : fd_(fd) {}
  Descriptor(Descriptor&& other) noexcept { *this = std::move(other); }
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(fd_, other.fd_);
    std::swap(kept_file_, other.kept_file_);
    return *this;
  }
  ~Descriptor();

  explicit operator bool() const { return fd_ >= 0; }
  [[nodiscard]] int fd() const { return fd_; }
  [[nodiscard]] uint64_t size() const;
  // All of the bytes, or false.
  bool read_at(uint64_t offset, void* into, size_t size) const;
  [[nodiscard]] bool write_at(uint64_t offset, std::string_view bytes) const;
  // Network filesystems report a failed write only here.
  bool close();

  // For one that stays open while the program runs, which may close it and reuse the number. A lost one is
  // not closed here, and its holder must neither write nor lock it.
  [[nodiscard]] Descriptor kept() &&;
  [[nodiscard]] bool is_lost() const;

 private:
  using FileId = std::pair<dev_t, ino_t>;
  [[nodiscard]] FileId file_id() const;

  int fd_ = -1;
  std::optional<FileId> kept_file_;
};

struct Folder {
  std::string path;
  bool trusted = false;  // others may write it
  mode_t mode = 0700;    // new files get this, less the right to execute

  [[nodiscard]] std::string at(std::string_view name) const { return path + "/" + std::string(name); }
  // Fails with EPERM for what is no plain file, or one that someone else can write.
  [[nodiscard]] Descriptor open(std::string_view name, int flags) const;
  [[nodiscard]] std::optional<std::string> read(std::string_view name) const;
  [[nodiscard]] std::vector<std::string> list() const;
  void remove(std::string_view name) const;

  // The file appears whole or not at all.
  [[nodiscard]] bool replace(std::string_view name, std::string_view bytes) const;
  // The same, but one that exists stays, and counts as success.
  [[nodiscard]] bool publish(std::string_view name, std::string_view bytes) const;
  // Removes those of `names` that writers which died have left.
  void sweep(const std::vector<std::string>& names) const;
  // Of a file; 0 when it is not there.
  [[nodiscard]] int64_t age_s(std::string_view name) const;
};

// A file's folder and its name.
std::pair<Folder, std::string> split_path(const std::string& path);

enum class Access : uint8_t { kRead, kCreate };

// A part of a store, kLocalFolder or kPackFolder. `problem` stays empty for one that is merely not there to
// be read.
std::optional<Folder> open_part(const Folder& store, const char* part, Access access, std::string& problem);

uint64_t random_word();
// One line on standard error.
void warn(const std::string& message);

}  // namespace strait::cache
