// `strait cache run`.
#include <unistd.h>

#include <algorithm>

#include "base/error.h"
#include "base/text.h"
#include "cli/cache.h"
#include "compiling/cache/compiled.h"
#include "compiling/cache/rocfft.h"
#include "recording/launch/probe_setup.h"

namespace strait::cli {

int cache_run(Words words) {
  // Every flag takes a value, and the first other word starts the program.
  size_t end = 0;
  while (end < words.size() && words[end].starts_with('-') && words[end] != "--") {
    end += words[end].find('=') == std::string::npos ? 2 : 1;
  }
  end = std::min(end, words.size());
  const Arguments arguments(
      words.first(end),
      "strait cache run [--dir DIR] -- PROGRAM [ARGUMENTS]\n\n"
      "Runs a program with its NVRTC and hipRTC compiles cached. Put it after mpirun or srun.",
      with_store_flags({}));
  // Some launchers remove one `--`, so users write two.
  while (end < words.size() && words[end] == "--") ++end;
  const launch::Command command(words.begin() + static_cast<ptrdiff_t>(end), words.end());
  if (command.empty()) throw UsageError("no program was given. Usage: strait cache run [flags] -- PROGRAM");
  const cache::Options options = read_cache_options(arguments);

  launch::Variables variables{{cache::kInterceptVariable, "1"}};
  launch::preload({launch::installed_probe(cache::kRtcProbe)}, variables);
  if (environment("ROCFFT_RTC_PROCESS_HELPER").empty()) {
    variables.emplace_back("ROCFFT_RTC_PROCESS_HELPER", launch::own_executable().parent_path().parent_path() /
                                                            "libexec/strait/rocfft_rtc_helper");
  }
  const cache::Places places =
      options.policy != cache::Policy::kOff ? cache::find_places(options) : cache::Places();
  if (std::string problem;
      places.local &&
      !cache::open_part(*places.local, cache::kLocalFolder, cache::Access::kCreate, problem) &&
      !cache::open_part(*places.local, cache::kPackFolder, cache::Access::kRead, problem)) {
    // Said here, and not by each process of the program.
    cache::warn(problem + "; new kernels stay in memory");
    setenv("STRAIT_CACHE_DIR", std::string(cache::kMemory).c_str(), 1);
  }
  cache::RocfftStage rocfft(options);
  variables.insert(variables.end(), rocfft.variables().begin(), rocfft.variables().end());
  if (!places.shared && !rocfft.has_work_after()) {
    for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
    launch::replace_process(command);
  }

  // Staying makes the program's processes one session, and publishes for those that crash.
  const std::shared_ptr<cache::Cache> session = cache::Cache::open(cache::Options::from_environment());
  const format::RankEnd ending = launch::Supervisor(command, variables).wait(options.publish_interval_s, [&] {
    session->publish_if_due();
    return options.publish_interval_s;
  });
  session->close();
  rocfft.finish();
  launch::exit_like(ending);
}

}  // namespace strait::cli
