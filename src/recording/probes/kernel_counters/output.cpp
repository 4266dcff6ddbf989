#include "recording/probes/kernel_counters/output.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <climits>
#include <clocale>
#include <cmath>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recording/format/kernel_counters.h"
#include "recording/probes/kernel_counters/library.h"

namespace strait::kernel_counters {
namespace {

namespace protocol = format::kernel_counters;

enum class Line : uint8_t { kHeader, kUnits, kValues };

// The columns are listed once, and give any of the three lines.
struct Columns {
  FILE* file;
  Line line;
  bool is_first = true;

  // True if the value is to follow.
  bool start(const char* name) {
    if (!is_first) std::fputc(',', file);
    is_first = false;
    if (line == Line::kHeader) std::fputs(name, file);
    if (line == Line::kUnits && std::strstr(name, "__time_") != nullptr) std::fputs("ns", file);
    return line == Line::kValues;
  }

  void number(const char* name, double value) {
    if (start(name) && std::isfinite(value)) std::fprintf(file, "%.15g", value);
  }

  void text(const char* name, const char* value) {
    if (!start(name)) return;
    // A spreadsheet would run it as a formula.
    std::fputs(value[0] != '\0' && std::strchr("=+-@", value[0]) != nullptr ? "\"'" : "\"", file);
    for (; *value != '\0'; ++value) {
      if (*value == '"') std::fputc('"', file);
      std::fputc(static_cast<unsigned char>(*value) < ' ' ? '?' : *value, file);
    }
    std::fputc('"', file);
  }
};

double attribute(int device, DeviceAttribute which) {
  int value = 0;
  return api.cuDeviceGetAttribute(&value, which, device) == 0 ? 1.0 * value : NAN;
}

// A launch takes either kind of handle.
double attribute(const Launch& launch, FunctionAttribute which) {
  int value = 0;
  const bool is_known = api.cuFuncGetAttribute(&value, which, launch.function) == 0 ||
                        api.cuKernelGetAttribute(&value, which, launch.function, launch.device) == 0;
  return is_known ? 1.0 * value : NAN;
}

double resident_blocks(const Launch& launch) {
  int blocks = 0;
  api.cuOccupancyMaxActiveBlocksPerMultiprocessor(
      &blocks, launch.function, static_cast<int>(launch.shape.block_threads()), launch.shape.shared_bytes);
  return blocks * attribute(launch.device, DeviceAttribute::kSms);
}

void write_line(Columns columns, const Launch& launch, const Profiler& profiler) {
  using enum DeviceAttribute;
  const int device = launch.device;
  std::array<char, 256> model{};
  api.cuDeviceGetName(model.data(), model.size() - 1, device);
  columns.number("ID", static_cast<double>(launch.id));
  columns.number(protocol::kVersionColumn, protocol::kVersion);
  columns.number("Process ID", getpid());
  columns.text("Kernel Name", launch.name);
  columns.number("Device", device);
  columns.number("CC", attribute(device, kMajor) + attribute(device, kMinor) / 10);
  columns.text("device__attribute_display_name", model.data());
  columns.number("device__attribute_multiprocessor_count", attribute(device, kSms));
  columns.number("device__attribute_max_warps_per_multiprocessor", attribute(device, kThreadsOfSm) / 32);
  columns.number("device__attribute_clock_rate", attribute(device, kClockKhz));
  columns.number("device__attribute_memory_clock_rate", attribute(device, kMemoryClockKhz));
  columns.number("device__attribute_global_memory_bus_width", attribute(device, kBusBits));
  columns.number("device__attribute_l2_cache_size", attribute(device, kL2Bytes));
  columns.number("launch__grid_size", launch.shape.blocks());
  columns.number("launch__block_size", launch.shape.block_threads());
  columns.number("launch__registers_per_thread", attribute(launch, FunctionAttribute::kRegisters));
  columns.number("launch__shared_mem_per_block", attribute(launch, FunctionAttribute::kSharedBytes) +
                                                     launch.shape.shared_bytes +
                                                     attribute(device, kReservedSharedBytes));
  columns.number("launch__waves_per_multiprocessor", launch.shape.blocks() / resident_blocks(launch));
  columns.number("profiler__replayer_passes", static_cast<double>(profiler.passes));
  for (size_t i = 0; i < profiler.count; ++i) columns.number(profiler.names[i], profiler.values[i]);
  std::fputc('\n', columns.file);
}

// Other processes write to the folder too.
int create(const char* folder, char*& path) {
  for (int number = 0;; ++number) {
    std::array<char, PATH_MAX + 64> name{};
    std::snprintf(name.data(), name.size(), "%s/%s%d.csv", folder, protocol::kFilePrefix, number);
    const int fd = open(name.data(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    if (fd >= 0) path = strdup(name.data());
    if (fd >= 0 || errno != EEXIST) return fd;
  }
}

// All or nothing. The file is opened each time, since the program may close what it has not opened.
bool append(const char* folder, char*& path, const char* text, size_t bytes) {
  const int fd = path != nullptr ? open(path, O_WRONLY | O_CLOEXEC) : create(folder, path);
  if (fd < 0) return false;
  const off_t size = lseek(fd, 0, SEEK_END);
  errno = ENOSPC;  // for a short write
  const bool written = write(fd, text, bytes) == static_cast<ssize_t>(bytes);
  const int error = errno;
  if (!written && ftruncate(fd, size) == 0 && size == 0 && path != nullptr) unlink(path);
  if (close(fd) != 0) return false;
  errno = error;
  return written;
}

}  // namespace

bool write_launch(const char* folder, char*& path, const Launch& launch, const Profiler& profiler) {
  char* text = nullptr;
  size_t bytes = 0;
  FILE* file = open_memstream(&text, &bytes);
  bool written = false;
  if (file != nullptr) {
    // The program's locale may have a decimal comma.
    const locale_t before = uselocale(newlocale(LC_ALL_MASK, "C", nullptr));
    for (const Line line : {Line::kHeader, Line::kUnits, Line::kValues}) {
      if (path == nullptr || line == Line::kValues) write_line({file, line}, launch, profiler);
    }
    freelocale(uselocale(before));
    written = std::fclose(file) == 0 && append(folder, path, text, bytes);
  }
  if (!written) warn("cannot write the counters to %s: %s.", folder, std::strerror(errno));
  std::free(text);
  return written;
}

}  // namespace strait::kernel_counters
