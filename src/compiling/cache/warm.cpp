#include "compiling/cache/warm.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/console.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "compiling/cache/compiled.h"
#include "compiling/cache/stores.h"
#include "compiling/compiler/inputs.h"
#include "compiling/compiler/targets.h"

namespace strait::cache {
namespace {

struct Job {
  Recipe recipe;
  std::string title;
};

std::vector<Job> plan_jobs(const Entries& entries, const std::vector<std::string>& targets) {
  std::vector<Job> jobs;
  size_t unused = 0;
  for (const auto& [key, packed] : entries) {
    const Value value = expand(packed.frame);
    const std::optional<Compiled> compiled = value ? decode_compiled(*value) : std::nullopt;
    const size_t before = jobs.size();
    for (const std::string& target : targets) {
      if (!compiled || compiler::vendor_of_target(target) != compiled->recipe.vendor) continue;
      Job job{compiled->recipe, fmt::format("'{}' for {}", compiled->recipe.request.name, target)};
      if (compiler::retarget(job.recipe.request.options, target)) jobs.push_back(std::move(job));
    }
    unused += jobs.size() == before ? 1 : 0;
  }
  if (unused != 0) {
    Console().info(0, fmt::format("left out {}: from the C API, for the other vendor, or with no target",
                                  format_count(unused, "kernel")));
  }
  return jobs;
}

// In a process of its own: it changes the environment, and hipRTC crashes on a target that it does not know.
void run_job(const Job& job, const Options& options) {
  const Recipe& recipe = job.recipe;
  unsetenv(kInterceptVariable);
  for (const std::string& setting : recipe.variables) {
    const std::string name = setting.substr(0, setting.find('='));
    if (setting.size() > name.size()) {
      setenv(name.c_str(), &setting[name.size() + 1], 1);
    } else {
      unsetenv(name.c_str());
    }
  }
  // If it has gone, so have its headers, and the compile says so.
  std::ignore = chdir(recipe.working_folder.c_str());
  auto library = compiler::Library::open(recipe.vendor, recipe.library);
  if (!library) library = compiler::Library::open(recipe.vendor, fs::path(recipe.library).filename());
  if (!library) throw Error(fmt::format("cannot load {}: {}", recipe.library, dlerror()));
  Made made = make_cached(*Cache::open(options), *library, recipe.request);
  if (made.outcome == Outcome::kHit || made.outcome == Outcome::kCompiled) return;
  const std::vector<std::string> log =
      split(made.outputs.by_kind[compiler::kLogKind].bytes, std::string_view("\n\0", 2));
  throw Error(made.status == 0 ? "it cannot be cached"
              : log.empty()    ? fmt::format("status {}", made.status)
                               : log[0]);
}

// Returns how many failed.
size_t run_jobs(const std::vector<Job>& jobs, const Options& options, size_t at_once) {
  const Console console;
  Progress progress(console, "compiling", jobs.size());
  size_t failed = 0;
  std::map<pid_t, const Job*> running;
  for (size_t next = 0; next < jobs.size() || !running.empty();) {
    if (next < jobs.size() && running.size() < at_once) {
      const Job& job = jobs[next++];
      const pid_t child = fork();
      if (child < 0) throw_errno("start a process for", job.title);
      running[child] = &job;
      if (child != 0) continue;
      try {
        run_job(job, options);
        _exit(0);
      } catch (const std::exception& error) {
        console.error(fmt::format("cannot compile {}: {}", job.title, error.what()));
      }
      _exit(1);
    }
    int status = 0;
    const pid_t child = wait(&status);
    if (child < 0) throw_errno("wait for", "the compiler");
    if (!running.contains(child)) continue;
    if (WIFSIGNALED(status)) {
      console.error(
          fmt::format("the compiler crashed on {}; it may not know that target", running[child]->title));
    }
    failed += status != 0 ? 1 : 0;
    running.erase(child);
    progress.advance(1);
  }
  return failed;
}

}  // namespace

Warmed warm_store(const Options& options, const std::vector<std::string>& targets,
                  const std::optional<std::string>& into, size_t at_once) {
  const Store store = open_store(options);
  Entries entries;
  read_store(store, entries);
  const std::vector<Job> jobs = plan_jobs(entries, targets);
  if (jobs.empty()) {
    throw Error(
        store.path +
        " has no kernel for these targets' compiler. Run the program under `strait cache run` first.");
  }

  const std::string output = into ? options.store_at(*into).path : store.path;
  const Folder packs = open_output(options, output);
  const std::optional<Folder> node = default_store();
  if (!node) throw Error("there is no node-local folder to work in. Set TMPDIR to one.");
  // The children leave their kernels in a store of their own, and find there what the output has already.
  const Options scratch{.dir = node->at(fmt::format("warm-{}", random_word())),
                        .system_dirs = {output},
                        .trusted_dirs = options.trusted_dirs,
                        .max_bytes = 0};
  make_folders(scratch.dir);
  fs::permissions(scratch.dir, fs::perms::owner_all);
  const size_t failed = run_jobs(jobs, scratch, at_once);
  entries.clear();
  read_store(open_store(scratch, scratch.dir), entries);
  fs::remove_all(scratch.dir);
  return {output, add_to_packs(packs, std::move(entries)), failed};
}

}  // namespace strait::cache
