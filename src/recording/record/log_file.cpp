#include "recording/record/log_file.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <atomic>
#include <cinttypes>
#include <cstdio>
#include <cstring>

#include "recording/format/checksum.h"
#include "recording/format/probe_environment.h"
#include "recording/record/clock.h"
#include "recording/record/configuration.h"
#include "recording/record/messages.h"
#include "recording/record/system.h"

namespace strait::record {
namespace {

namespace environment = format::probe_environment;

// A process's definitions, totals and whereabouts are worth having even when its siblings have spent the
// rank's budget.
constexpr uint64_t kAlwaysGrantedChunks = 3;

struct LogFile {
  Mutex mutex;
  std::array<char, PATH_MAX + 64> path{};
  format::FileHeader* header = nullptr;
  environment::Budget* budget = nullptr;  // null without a size cap
  size_t size = 0;
  bool failed = false;
} file;

size_t whole_pages(size_t bytes) {
  const auto page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  return (bytes + page - 1) / page * page;
}

void* map_shared(int fd, size_t offset, size_t bytes) {
  void* mapped = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, static_cast<off_t>(offset));
  return mapped == MAP_FAILED ? nullptr : mapped;
}

// The file is opened anew each time: programs close descriptors that they did not open, and reuse the
// numbers.
void* extend_file(size_t bytes, int extra_flags) {
  rlimit limit{};
  if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && file.size + bytes > limit.rlim_cur) {
    errno = EFBIG;  // trying would raise SIGXFSZ
    return nullptr;
  }
  const int fd = open(file.path.data(), O_RDWR | O_CLOEXEC | extra_flags, 0666);
  if (fd < 0) return nullptr;
  int error = EINTR;
  while (error == EINTR) {
    error = posix_fallocate(fd, static_cast<off_t>(file.size), static_cast<off_t>(bytes));
  }
  void* mapped = nullptr;
  if (error == 0) {
    mapped = map_shared(fd, file.size, bytes);
    error = errno;
  }
  close(fd);
  errno = error;
  if (mapped != nullptr) file.size += bytes;
  return mapped;
}

const char* cure_for(int error) {
  switch (error) {
    case EMFILE: return "Raise `ulimit -n`";
    case EFBIG: return "Raise `ulimit -f`";
    default: return "Free some space, or name another folder with -o or STRAIT_TMPDIR";
  }
}

void report_failure(const char* consequence) {
  if (file.failed) return;
  file.failed = true;
  say_once(Severity::kError, environment::kDiskTopic,
           "cannot write the recording in %s: %s. The program runs on, and %s. %s.",
           configuration().log_folder.data(), std::strerror(errno), consequence, cure_for(errno));
}

bool is_starting() { return file.header->chunk_count < kAlwaysGrantedChunks; }

void map_budget() {
  std::array<char, PATH_MAX + 64> path{};
  std::snprintf(path.data(), path.size(), "%s/%s", configuration().log_folder.data(),
                environment::kBudgetFile);
  const int fd = open(path.data(), O_RDWR | O_CLOEXEC);
  if (fd < 0) return;
  file.budget = static_cast<environment::Budget*>(map_shared(fd, 0, sizeof *file.budget));
  close(fd);
}

bool take_from_budget(size_t bytes, bool essential) {
  if (file.budget == nullptr) return true;
  const std::atomic_ref remaining(file.budget->remaining_bytes);
  const auto wanted = static_cast<int64_t>(bytes);
  const int64_t left = remaining.fetch_sub(wanted) - wanted;
  if (is_starting() || left >= (essential ? 0 : file.budget->reserve_bytes)) return true;
  remaining += wanted;
  return false;
}

uint64_t new_process_token() {
  std::array<uint64_t, 3> entropy{0, boot_time_ns(), static_cast<uint64_t>(getpid())};
  if (getrandom(entropy.data(), sizeof entropy[0], GRND_NONBLOCK) < 0) entropy[0] = read_tsc_pair().ticks;
  return format::hash_bytes(entropy.data(), sizeof entropy);
}

}  // namespace

bool create_log_file() {
  const Locked lock(file.mutex);
  const uint64_t process = new_process_token();
  std::snprintf(file.path.data(), file.path.size(), "%s/%016" PRIx64 "%s", configuration().log_folder.data(),
                process, environment::kLiveSuffix);
  const size_t bytes = whole_pages(sizeof(format::FileHeader));
  file.header = static_cast<format::FileHeader*>(extend_file(bytes, O_CREAT | O_EXCL));
  if (file.header == nullptr) {
    report_failure("is not recorded");
    return false;
  }
  *file.header = {format::kFileMagic, format::kVersion, static_cast<uint32_t>(getpid()), process, 0, 0};
  map_budget();
  take_from_budget(bytes, true);
  return true;
}

format::ChunkHeader* allocate_chunk(const ChunkRequest& request) {
  const Locked lock(file.mutex);
  const size_t bytes = whole_pages(request.bytes);
  if (bytes > format::kMaxChunkBytes || !take_from_budget(bytes, request.essential)) return nullptr;
  auto* chunk = static_cast<format::ChunkHeader*>(extend_file(bytes, 0));
  if (chunk == nullptr) {
    report_failure(request.essential && is_starting() ? "is not recorded"
                                                      : "only totals are kept from here on");
    return nullptr;
  }
  chunk->process = file.header->process;
  chunk->sequence = static_cast<uint32_t>(file.header->chunk_count);
  chunk->kind = request.kind;
  chunk->thread = request.thread;
  chunk->tid = static_cast<uint32_t>(syscall(SYS_gettid));
  chunk->stored = static_cast<uint32_t>(bytes - sizeof *chunk);
  chunk->first_ticks = request.first_ticks;
  chunk->clock = read_clock_pair();
  std::atomic_ref(chunk->magic).store(format::kChunkMagic, std::memory_order_release);
  std::atomic_ref(file.header->chunk_count).fetch_add(1, std::memory_order_release);
  return chunk;
}

void seal_chunk(format::ChunkHeader* chunk, uint64_t last_ticks) {
  const Undisturbed undisturbed;
  chunk->last_ticks = last_ticks;
  const size_t bytes = sizeof *chunk + chunk->stored;
  // The launcher may release the chunk's pages as soon as it sees the checksum, so this is the last access.
  std::atomic_ref(chunk->checksum)
      .store(format::checksum_of(*chunk, payload_of(chunk)), std::memory_order_release);
  munmap(chunk, bytes);
}

void abandon_log_file() { file = {}; }

}  // namespace strait::record
