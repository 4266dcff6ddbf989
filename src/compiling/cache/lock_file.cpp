#include "compiling/cache/lock_file.h"

#include <fcntl.h>
#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

namespace strait::cache {
namespace {

// Releases that share a store must lock the same file, so the name is part of the format.
constexpr const char* kFileName = "board";

struct InVain {
  uint64_t key_word;
  uint64_t time_s;
};
constexpr uint64_t kInVainSlots = 254;
constexpr uint64_t kInVainForS = 60;
constexpr uint64_t kLockFileBytes = sizeof(Counts) + kInVainSlots * sizeof(InVain);

uint64_t slot_of(const Key& key) { return sizeof(Counts) + first_word(key) % kInVainSlots * sizeof(InVain); }

pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
pthread_once_t watching_forks = PTHREAD_ONCE_INIT;
LockFile::Lock* open_locks = nullptr;

void lock_mutex() { pthread_mutex_lock(&mutex); }
void unlock_mutex() { pthread_mutex_unlock(&mutex); }

flock range_at(uint64_t byte, short type) {
  return {.l_type = type, .l_whence = SEEK_SET, .l_start = static_cast<off_t>(byte), .l_len = 1};
}

}  // namespace

Guard::Guard() {
  pthread_once(&watching_forks, [] { pthread_atfork(lock_mutex, unlock_mutex, LockFile::Lock::forget_all); });
  lock_mutex();
}

Guard::~Guard() { unlock_mutex(); }

void sleep_for(double time_s) {
  const auto time_ns = static_cast<int64_t>(std::min(time_s, 1e6) * 1e9);
  timespec left{time_ns / 1'000'000'000, time_ns % 1'000'000'000};
  while (nanosleep(&left, &left) != 0 && errno == EINTR) {
  }
}

bool Patience::wait() {
  if (waited_s_ >= limit_s_) return false;
  const double pause_s = std::clamp(waited_s_ / 2, 0.0005, 0.05);
  sleep_for(pause_s);
  waited_s_ += pause_s;
  return true;
}

// A lock belongs to an open file, so each has its own.
LockFile::Lock::Lock(LockFile& lock_file, uint64_t byte) : lock_file_(lock_file), byte_(byte) {
  const Guard guard;
  file_ = lock_file.open().kept();
  next_ = std::exchange(open_locks, this);
}

LockFile::Lock::~Lock() {
  const int saved_errno = errno;
  release();
  const Guard guard;
  file_ = Descriptor();
  for (Lock** link = &open_locks; *link != nullptr; link = &(*link)->next_) {
    if (*link != this) continue;
    *link = next_;
    break;
  }
  errno = saved_errno;
}

// Otherwise a child would keep the claims of a parent that has died.
void LockFile::Lock::forget_all() {
  for (Lock* lock = std::exchange(open_locks, nullptr); lock != nullptr; lock = lock->next_) {
    lock->file_ = Descriptor();
  }
  unlock_mutex();
}

bool LockFile::Lock::set(short type) {
  flock range = range_at(byte_, type);
  return file_.is_lost() || fcntl(file_.fd(), F_OFD_SETLK, &range) == 0 ||
         (errno != EAGAIN && errno != EACCES);
}

bool LockFile::Lock::try_take() { return set(F_WRLCK); }
void LockFile::Lock::take_shared() { set(F_RDLCK); }
void LockFile::Lock::release() { set(F_UNLCK); }

bool LockFile::Lock::take() {
  for (Patience patience(lock_file_.timeout_s_); !try_take();) {
    if (patience.wait()) continue;
    lock_file_.timeout_s_ = 0;  // one such wait is enough
    errno = ETIMEDOUT;
    return false;
  }
  return true;
}

bool LockFile::Lock::is_held_by_another() const {
  flock range = range_at(byte_, F_WRLCK);
  return !file_.is_lost() && fcntl(file_.fd(), F_OFD_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

std::unique_ptr<LockFile> LockFile::in_folder(const Folder& folder, double timeout_s) {
  if (!folder.publish(kFileName, std::string(kLockFileBytes, '\0')) || !folder.open(kFileName, O_RDWR)) {
    return nullptr;
  }
  return std::make_unique<LockFile>(folder.at(kFileName), timeout_s);
}

std::unique_ptr<LockFile> LockFile::in_memory(double timeout_s) {
  Descriptor memory(memfd_create("strait-cache", MFD_CLOEXEC));
  auto lock_file = std::make_unique<LockFile>("/proc/self/fd/" + std::to_string(memory.fd()), timeout_s);
  lock_file->memory_ = std::move(memory).kept();
  return lock_file;
}

Descriptor LockFile::open() const {
  if (memory_.is_lost()) return Descriptor();
  return Descriptor(::open(path_.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK));
}

Counts LockFile::read_counts(const Folder& folder) {
  Counts counts;
  return folder.open(kFileName, O_RDONLY).read_at(0, &counts, sizeof counts) ? counts : Counts{};
}

Counts LockFile::counts() const {
  Counts counts;
  return open().read_at(0, &counts, sizeof counts) ? counts : Counts{};
}

bool LockFile::add_under_lock(const Counts& more) {
  const Counts old = counts();
  const Counts sum{old.compiles + more.compiles, old.hits + more.hits, old.failures + more.failures,
                   old.sessions + more.sessions};
  return open().write_at(0, view_of(&sum));
}

bool LockFile::add(const Counts& more) {
  Lock lock(*this, Topic::kCounts);
  return lock.take() && add_under_lock(more);
}

std::unique_ptr<LockFile::Lock> LockFile::join_session() {
  auto membership = std::make_unique<Lock>(*this, Topic::kSession);
  Lock counting(*this, Topic::kCounts);
  if (counting.take() && !membership->is_held_by_another()) add_under_lock({.sessions = 1});
  membership->take_shared();
  return membership;
}

bool LockFile::leave_session(std::unique_ptr<Lock> membership) {
  membership.reset();
  return !Lock(*this, Topic::kSession).is_held_by_another();
}

void LockFile::note_in_vain(const Key& key) {
  const InVain note{first_word(key), now_s()};
  [[maybe_unused]] const bool noted = open().write_at(slot_of(key), view_of(&note));
}

bool LockFile::was_in_vain(const Key& key) const {
  InVain note{};
  return open().read_at(slot_of(key), &note, sizeof note) && note.key_word == first_word(key) &&
         now_s() - note.time_s <= kInVainForS;
}

}  // namespace strait::cache
