#include "job/cached_run.h"

#include <fmt/core.h>

#include <cstdlib>

#include "base/text.h"
#include "compiling/cache/compiled.h"
#include "compiling/cache/rocfft.h"
#include "recording/launch/probe_setup.h"

namespace strait::job {
namespace {

// The program may change its working directory.
std::string absolute_paths(const std::string& text, bool is_list) {
  if (text.empty() || text == cache::kMemory) return text;
  std::vector<std::string> paths = is_list ? split(text, ":") : std::vector{text};
  for (std::string& path : paths) path = cache::Options().store_at(path).path;
  return join(paths, ":");
}

}  // namespace

void export_cache_settings(const settings::Settings& settings) {
  for (const settings::Row& row : settings::table()) {
    if (!row.name.starts_with("CACHE_") || settings.source(row.key) == settings::Source::kDefault) continue;
    const std::string& text = settings.text(row.key);
    const std::string value =
        row.type == settings::Type::kPath ? absolute_paths(text, row.name.ends_with("DIRS")) : text;
    setenv(fmt::format("STRAIT_{}", row.name).c_str(), value.c_str(), 1);
  }
}

void run_cached(const launch::Command& command, const cache::Options& options) {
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

}  // namespace strait::job
