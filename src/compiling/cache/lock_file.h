// Where the processes of one node agree: a small file, whose bytes are the locks and which holds the counts.
// The kernel frees the locks of a process that dies. The file has its full size from the start, so all of
// this works on a full disk.
#pragma once

#include <atomic>
#include <optional>

#include "compiling/cache/disk.h"
#include "compiling/cache/entry.h"

namespace strait::cache {

// Holds the one mutex of the process's caches, for which a fork waits. Nobody sleeps under it.
class Guard {
 public:
  Guard();
  ~Guard();
  Guard(const Guard&) = delete;
  Guard& operator=(const Guard&) = delete;
};

// Waits ever longer between two tries. No call that blocks on a lock has a time limit, and a holder can be
// stopped.
class Patience {
 public:
  explicit Patience(double limit_s) : limit_s_(limit_s) {}
  // False, without waiting, once the time is over.
  bool wait();

 private:
  double limit_s_;
  double waited_s_ = 0;
};

void sleep_for(double time_s);

struct Counts {
  uint64_t compiles = 0;
  uint64_t hits = 0;
  uint64_t failures = 0;
  uint64_t sessions = 0;  // times that the store went from no user to one
};

enum class Topic : uint8_t { kCounts, kWriting, kSharedStore, kSession };

class LockFile {
 public:
  // Excludes other threads too. A forked child does not inherit it.
  class Lock {
   public:
    Lock(LockFile& lock_file, Topic topic) : Lock(lock_file, static_cast<uint64_t>(topic)) {}
    Lock(LockFile& lock_file, const Key& key) : Lock(lock_file, (first_word(key) >> 2U) | 256U) {}
    ~Lock();
    Lock(const Lock&) = delete;
    Lock& operator=(const Lock&) = delete;

    // Where locks do not work, everyone gets them: that can waste a compile, and nothing worse.
    bool try_take();
    bool take();
    void take_shared();
    [[nodiscard]] bool is_held_by_another() const;
    void release();

   private:
    friend class Guard;
    Lock(LockFile& lock_file, uint64_t byte);
    bool set(short type);
    static void forget_all();

    LockFile& lock_file_;
    uint64_t byte_;
    Descriptor file_;
    Lock* next_ = nullptr;
  };

  // Null, with errno set, when the folder cannot be written.
  static std::unique_ptr<LockFile> in_folder(const Folder& folder, double timeout_s);
  // For the threads of this process.
  static std::unique_ptr<LockFile> in_memory(double timeout_s);
  static Counts read_counts(const Folder& folder);

  LockFile(std::string path, double timeout_s) : path_(std::move(path)), timeout_s_(timeout_s) {}

  [[nodiscard]] Counts counts() const;
  bool add(const Counts& more);

  // A session lasts while any process is a member.
  std::unique_ptr<Lock> join_session();
  // True for the last to leave.
  bool leave_session(std::unique_ptr<Lock> membership);

  // Whoever compiled this had nothing to leave for those who wait. They then compile side by side, and not
  // one after the other.
  void note_in_vain(const Key& key);
  [[nodiscard]] bool was_in_vain(const Key& key) const;

 private:
  [[nodiscard]] Descriptor open() const;
  bool add_under_lock(const Counts& more);

  std::string path_;
  std::atomic<double> timeout_s_;
  Descriptor memory_;
};

}  // namespace strait::cache
