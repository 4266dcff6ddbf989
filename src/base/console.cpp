#include "base/console.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>

#include "base/text.h"
#include "base/units.h"

namespace strait {
namespace {

constexpr int64_t kRedrawNs = 250'000'000;

}  // namespace

void write_to_stderr(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

void Console::info(int level, std::string_view message) const {
  if (shows(level)) write_to_stderr(fmt::format("{}: {}\n", label, printable(message)));
}

void Console::warning(std::string_view message) const { info(0, fmt::format("warning: {}", message)); }

void Console::error(std::string_view message) const {
  write_to_stderr(fmt::format("{}: error: {}\n", label, printable(message)));
}

Progress::Progress(const Console& console, std::string task, uint64_t total)
    : task_(std::move(task)),
      total_(std::max<uint64_t>(total, 1)),
      enabled_(console.shows(0) && isatty(STDERR_FILENO) != 0),
      next_draw_ns_(unix_time_ns() + kRedrawNs) {}

Progress::~Progress() {
  if (drawn_) write_to_stderr("\r\033[K");
}

void Progress::advance(uint64_t amount) {
  if (!enabled_) return;
  const std::lock_guard lock(mutex_);
  done_ = std::min(done_ + amount, total_);
  if (unix_time_ns() < next_draw_ns_) return;
  next_draw_ns_ = unix_time_ns() + kRedrawNs;
  drawn_ = true;
  write_to_stderr(fmt::format("\rstrait: {} {}%", task_, done_ * 100 / total_));
}

}  // namespace strait
