#include <dlfcn.h>
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/console.h"
#include "base/error.h"
#include "base/files.h"
#include "base/text.h"
#include "base/units.h"
#include "cli/cache.h"
#include "compiling/cache/compiled.h"
#include "compiling/compiler/inputs.h"
#include "compiling/compiler/targets.h"

namespace strait::cli {
namespace {

struct Job {
  cache::Recipe recipe;
  std::string title;
};

std::vector<Job> plan_jobs(const cache::Entries& entries, const std::vector<std::string>& targets) {
  std::vector<Job> jobs;
  size_t unused = 0;
  for (const auto& [key, packed] : entries) {
    const cache::Value value = cache::expand(packed.frame);
    const std::optional<cache::Compiled> compiled = value ? cache::decode_compiled(*value) : std::nullopt;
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
void run_job(const Job& job, const cache::Options& options) {
  const cache::Recipe& recipe = job.recipe;
  unsetenv(cache::kInterceptVariable);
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
  cache::Made made = cache::make_cached(*cache::Cache::open(options), *library, recipe.request);
  if (made.outcome == cache::Outcome::kHit || made.outcome == cache::Outcome::kCompiled) return;
  const std::vector<std::string> log =
      split(made.outputs.by_kind[compiler::kLogKind].bytes, std::string_view("\n\0", 2));
  throw Error(made.status == 0 ? "it cannot be cached"
              : log.empty()    ? fmt::format("status {}", made.status)
                               : log[0]);
}

// Returns how many failed.
size_t run_jobs(const std::vector<Job>& jobs, const cache::Options& options, size_t at_once) {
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

// A name in a compiler's form stays as it is written: the key has the program's spelling, and the compiler
// may be newer than our table.
std::vector<std::string> read_targets(const Arguments& arguments) {
  std::vector<std::string> targets;
  for (const std::string& word : split(to_lower(arguments.value("arch")), ",; ")) {
    if (compiler::vendor_of_target(word)) {
      targets.push_back(word);
      continue;
    }
    for (const compiler::Target& target : compiler::parse_targets(word)) targets.push_back(target.name());
  }
  if (targets.empty()) throw UsageError("--arch is missing. Usage: strait cache warm --arch LIST");
  return targets;
}

}  // namespace

int cache_warm(Words words) {
  const Arguments arguments(
      words,
      "strait cache warm --arch LIST [--dir DIR] [-o OUTPUT]\n\n"
      "Compiles the kernels of a store again for other targets. It needs no GPU.",
      with_store_flags(
          {{"arch", '\0', "LIST...", "such as sm_80,sm_90, navi21 or gfx90a:sramecc+:xnack-"},
           {"output", 'o', "DIR", "the system store to fill; the store itself, unless it is given"},
           {"jobs", 'j', "COUNT", "compiles at a time; one for each core, unless it is given"}}));
  std::ignore = arguments.operands(0, 0);
  const std::vector<std::string> targets = read_targets(arguments);
  const size_t at_once = jobs_at_once(arguments);
  const cache::Options options = read_cache_options(arguments);
  const Store store = open_store(options);
  cache::Entries entries;
  read_store(store, entries);
  const std::vector<Job> jobs = plan_jobs(entries, targets);
  if (jobs.empty()) {
    throw Error(
        store.path +
        " has no kernel for these targets' compiler. Run the program under `strait cache run` first.");
  }

  const std::string output =
      arguments.has("output") ? options.store_at(arguments.value("output")).path : store.path;
  const cache::Folder packs = open_output(options, output);
  const std::optional<cache::Folder> node = cache::default_store();
  if (!node) throw Error("there is no node-local folder to work in. Set TMPDIR to one.");
  // The children leave their kernels in a store of their own, and find there what the output has already.
  const cache::Options scratch{.dir = node->at(fmt::format("warm-{}", cache::random_word())),
                               .system_dirs = {output},
                               .trusted_dirs = options.trusted_dirs,
                               .max_bytes = 0};
  make_folders(scratch.dir);
  fs::permissions(scratch.dir, fs::perms::owner_all);
  const size_t failed = run_jobs(jobs, scratch, at_once);
  entries.clear();
  read_store(open_store(scratch, scratch.dir), entries);
  fs::remove_all(scratch.dir);
  const size_t added = add_to_packs(packs, std::move(entries));
  print(fmt::format("added {} to {}{}\n", format_count(added, "kernel"), printable(output),
                    failed != 0 ? fmt::format("; {} failed", format_count(failed, "compile")) : ""));
  return failed != 0 ? 1 : 0;
}

}  // namespace strait::cli
