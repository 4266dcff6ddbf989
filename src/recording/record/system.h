// The little that code inside the user's process needs from the system, built on libc alone.
#pragma once

#include <pthread.h>

#include <cerrno>
#include <csignal>
#include <cstddef>
#include <cstdint>
#include <ctime>
#include <span>

namespace strait::record {

// Every path that makes a system call holds one: the program must find errno as its own calls left it, and
// must not have a thread cancelled in our open or close, where it could hold one of our locks.
class Undisturbed {
 public:
  Undisturbed() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state_); }
  ~Undisturbed() {
    pthread_setcancelstate(cancel_state_, nullptr);
    errno = errno_;
  }
  Undisturbed(const Undisturbed&) = delete;
  Undisturbed& operator=(const Undisturbed&) = delete;

 private:
  int errno_ = errno;
  int cancel_state_ = 0;
};

// Signals wait until it is gone.
class Uninterrupted {
 public:
  Uninterrupted() {
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &previous_);
  }
  ~Uninterrupted() { pthread_sigmask(SIG_SETMASK, &previous_, nullptr); }
  Uninterrupted(const Uninterrupted&) = delete;
  Uninterrupted& operator=(const Uninterrupted&) = delete;

 private:
  sigset_t previous_{};
};

// Constant-initialised and never destroyed, so it works before constructors and after destructors have run.
struct Mutex {
  pthread_mutex_t native = PTHREAD_MUTEX_INITIALIZER;
};

class Locked {
 public:
  explicit Locked(Mutex& mutex) : mutex_(mutex) {
    ++held_;
    pthread_mutex_lock(&mutex_.native);
  }
  ~Locked() {
    pthread_mutex_unlock(&mutex_.native);
    --held_;
  }
  Locked(const Locked&) = delete;
  Locked& operator=(const Locked&) = delete;

  // Programs call MPI_Abort from signal handlers. Recording one that interrupted a lock's holder would
  // deadlock.
  static bool any_by_this_thread() { return held_ != 0; }

 private:
  [[gnu::tls_model("initial-exec")]] static constinit thread_local int held_;

  Undisturbed undisturbed_;
  Mutex& mutex_;
};

int64_t read_clock_ns(clockid_t clock);

// Returns the number of bytes read, 0 on any failure. The text is terminated.
size_t read_small_file(const char* path, std::span<char> buffer);

// Runs the function when this thread ends or calls exit, and then before every exit handler.
void at_thread_exit(void (*function)(void*));

// Zeroed pages that do not come from the program's allocator; null on failure.
void* allocate_pages(size_t bytes);

// Zeroed, aligned for a word, and never freed; null on failure. A leak checker would fail the program for a
// block from malloc to which only our own pages point.
void* allocate_forever(size_t bytes);

}  // namespace strait::record
