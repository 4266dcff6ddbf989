#include "compiling/library/builder/process.h"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <set>

#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "compiling/compiler/inputs.h"

namespace strait::builder {
namespace {

constexpr size_t kMostLogBytes = size_t{256} << 10U;

std::string name_of(const std::string& setting) { return setting.substr(0, setting.find('=')); }

std::vector<std::string> environment_for(const Command& command) {
  std::set<std::string> dropped{"C_INCLUDE_PATH", "COMPILER_PATH", "LD_LIBRARY_PATH"};
  for (const compiler::Vendor vendor : {compiler::Vendor::kAmd, compiler::Vendor::kNvidia}) {
    for (const std::string& setting : compiler::altering_variables(vendor)) dropped.insert(name_of(setting));
  }
  std::vector<std::string> settings = command.settings;
  for (const std::string& setting : settings) dropped.insert(name_of(setting));
  for (char** setting = environ; *setting != nullptr; ++setting) {
    if (!dropped.contains(name_of(*setting))) settings.emplace_back(*setting);
  }
  // The command starts in another folder.
  std::vector<std::string> folders =
      split(command.library_folder + ":" + environment("LD_LIBRARY_PATH"), ":");
  for (std::string& folder : folders) folder = fs::absolute(folder);
  if (!folders.empty()) settings.push_back("LD_LIBRARY_PATH=" + join(folders, ":"));
  return settings;
}

std::vector<char*> list_for_exec(std::vector<std::string>& texts) {
  std::vector<char*> pointers(texts.size() + 1);
  std::ranges::transform(texts, pointers.begin(), [](std::string& text) { return text.data(); });
  return pointers;
}

std::string drain(int fd) {
  std::string log;
  std::array<char, 4096> block;
  for (ssize_t count = 0; (count = read(fd, block.data(), block.size())) != 0;) {
    if (count < 0 && errno != EINTR) break;
    if (count > 0 && log.size() < kMostLogBytes) log.append(block.data(), static_cast<size_t>(count));
  }
  return log;
}

// The first number after the label.
std::optional<uint64_t> number_in(const fs::path& file, std::string_view label = "") {
  const std::string text = read_file(file).value_or("");
  const size_t at = text.find(label);
  if (at == std::string::npos) return {};
  const std::vector<std::string> words = split(std::string_view(text).substr(at + label.size()), " \n");
  const std::optional<int64_t> number = words.empty() ? std::nullopt : parse_integer(words[0]);
  if (!number) return {};
  return static_cast<uint64_t>(*number);
}

}  // namespace

Finished run_command(const Command& command) {
  std::vector<std::string> words = command.words;
  std::vector<std::string> settings = environment_for(command);
  const std::vector<char*> word_list = list_for_exec(words);
  const std::vector<char*> setting_list = list_for_exec(settings);
  const std::string not_started = "error: " + command.program + " cannot be started\n";
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("start", command.program);
  // If our parent ignores it, there is no child to wait for.
  std::ignore = std::signal(SIGCHLD, SIG_DFL);
  const pid_t child = fork();
  if (child == 0) {
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    dup2(ends[1], STDOUT_FILENO);
    dup2(ends[1], STDERR_FILENO);
    if (chdir(command.folder.c_str()) == 0) {
      execve(command.program.c_str(), word_list.data(), setting_list.data());
    }
    std::ignore = write(STDERR_FILENO, not_started.data(), not_started.size());
    _exit(127);
  }
  const int fork_error = errno;
  close(ends[1]);
  Finished finished{.log = drain(ends[0])};
  close(ends[0]);
  if (child < 0) throw_errno("start", command.program, fork_error);
  rusage usage{};
  while (wait4(child, &finished.status, 0, &usage) < 0) {
    if (errno != EINTR) throw_errno("wait for", command.program);
  }
  finished.peak_bytes = static_cast<uint64_t>(usage.ru_maxrss) * 1024;
  return finished;
}

uint64_t available_memory_bytes() {
  uint64_t bytes = number_in("/proc/meminfo", "MemAvailable:").value_or(UINT64_MAX / 1024) * 1024;
  for (const std::string& line : split(read_file("/proc/self/cgroup").value_or(""), "\n")) {
    const bool is_unified = line.starts_with("0::");
    if (!is_unified && line.find(":memory:") == std::string::npos) continue;
    // Any group above ours may have the limit.
    fs::path folder = is_unified ? "/sys/fs/cgroup" : "/sys/fs/cgroup/memory";
    for (const fs::path& part : fs::path(line.substr(line.rfind(':') + 1))) {
      folder /= part.relative_path();
      bytes = std::min(
          bytes, number_in(folder / (is_unified ? "memory.max" : "memory.limit_in_bytes")).value_or(bytes));
    }
  }
  return bytes;
}

Finished MemoryGate::run(const Command& command) {
  {
    std::unique_lock lock(mutex_);
    has_left_.wait(lock, [&] { return running_ == 0 || (running_ + 1) * each_bytes_ <= limit_bytes_; });
    ++running_;
  }
  try {
    Finished finished = run_command(command);
    leave(finished.peak_bytes);
    return finished;
  } catch (const std::exception&) {
    leave(0);
    throw;
  }
}

void MemoryGate::leave(uint64_t peak_bytes) {
  const std::lock_guard lock(mutex_);
  --running_;
  each_bytes_ = std::max(each_bytes_, peak_bytes);
  has_left_.notify_all();
}

}  // namespace strait::builder
