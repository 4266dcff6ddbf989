#include "compiling/library/builder/build.h"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "base/text.h"
#include "base/units.h"
#include "compiling/library/builder/code_objects.h"
#include "compiling/library/logic/catalog.h"
#include "reading/parallel/for_each.h"

namespace strait::builder {
namespace {

// These two bound the builder's memory: each reader holds a whole table.
constexpr size_t kMostReaders = 8;
constexpr size_t kKeptBytes = size_t{24} << 20U;

cache::Key key_of_logic(const fs::path& path) {
  // A pipe without a writer must not block.
  const File file(path, O_RDONLY | O_NONBLOCK);
  if (!fs::is_regular_file(path)) throw Error(path.string() + " is not a regular file");
  compiler::Hasher hasher;
  hasher.add("library logic").add(logic::kSerializedVersion);
  std::array<char, 65536> block;
  for (ssize_t count = 0; (count = read(file.fd(), block.data(), block.size())) != 0;) {
    if (count < 0) throw_errno("read", path);
    // SHA-256 of the text itself would take a sixth as long as parsing it.
    hasher.add(format::hash_bytes(block.data(), static_cast<size_t>(count)));
  }
  return hasher.finish();
}

[[noreturn]] void throw_changed(const fs::path& path) {
  throw Error(path.string() + " changed during the build. Build again.");
}

// Parses a logic file only if the cache has not seen its text.
class LogicFiles {
 public:
  LogicFiles(std::vector<fs::path> paths, cache::Cache& cache)
      : paths_(std::move(paths)), entries_(paths_.size()), cache_(cache) {}

  // Without their tables. Of several broken files, the first is named.
  std::vector<logic::Logic> read_all(size_t jobs) {
    std::vector<logic::Logic> all(paths_.size());
    std::vector<std::string> errors(paths_.size());
    parallel::for_each(all.size(), std::min(jobs, kMostReaders), [&](size_t file) {
      try {
        all[file] = read(file);
        all[file].table = std::vector<logic::Row>();
      } catch (const Error& error) {
        errors[file] = error.what();
      }
    });
    std::erase(errors, "");
    if (errors.size() > 1) throw Error(fmt::format("{} (and {} more broken)", errors[0], errors.size() - 1));
    if (!errors.empty()) throw Error(errors[0]);
    return all;
  }

  std::vector<logic::Row> table(size_t file) {
    const Entry& entry = entries_[file];
    const cache::Value value = entry.kept ? entry.kept : cache_.get_or_compile(entry.key, nullptr).value;
    std::optional<logic::Logic> found = value ? logic::deserialize(*value, paths_[file]) : std::nullopt;
    if (found) return std::move(found->table);
    const cache::Key planned = entry.key;
    logic::Logic again = read(file);
    if (entry.key != planned) throw_changed(paths_[file]);
    return std::move(again.table);
  }

  [[nodiscard]] const std::vector<fs::path>& paths() const { return paths_; }
  [[nodiscard]] size_t parsed() const { return parsed_; }

 private:
  struct Entry {
    cache::Key key;
    cache::Value kept;
  };

  logic::Logic read(size_t file) {
    const std::string path = paths_[file];
    std::error_code ignored;
    const auto written = fs::last_write_time(path, ignored);
    Entry& entry = entries_[file];
    entry.key = key_of_logic(path);
    std::optional<logic::Logic> result;
    const auto parse = [&] {
      result = logic::read_logic(path);
      if (fs::last_write_time(path) != written) throw_changed(path);
      ++parsed_;
      return std::optional(logic::serialize(*result));
    };
    const cache::Value value = cache_.get_or_compile(entry.key, parse).value;
    if (!result) result = logic::deserialize(*value, path);
    if (!result) parse();
    kept_bytes_ += value->size();
    if (kept_bytes_ <= kKeptBytes) entry.kept = value;
    return std::move(*result);
  }

  std::vector<fs::path> paths_;
  std::vector<Entry> entries_;
  cache::Cache& cache_;
  std::atomic<size_t> parsed_ = 0;
  std::atomic<size_t> kept_bytes_ = 0;
};

std::vector<fs::path> logic_paths(const Options& options) {
  if (!path_exists(options.logic)) throw_errno("read", options.logic);
  if (!fs::is_directory(options.logic) && is_source(options.logic)) return {};
  return logic::find_logic(options.logic, options.targets);
}

// Also in a quiet build, as rocBLAS's is: each of these says that the library is not all that was asked for.
void warn_of_lack(const std::string& message) { Console().warning(message); }

void check_unsupported(const Options& options, const std::vector<logic::LeftOut>& unsupported) {
  for (const auto& [path, reason] : unsupported) {
    if (options.skips_unsupported) {
      warn_of_lack(fmt::format("{}: left out, because {}", path, reason));
    } else {
      options.console.error(fmt::format("{}: cannot be built, because {}", path, reason));
    }
  }
  if (unsupported.empty() || options.skips_unsupported) return;
  throw Error(
      fmt::format("{} for these targets cannot be built. To leave such logic out, give "
                  "--skip-unsupported or set STRAIT_LIBRARY_SKIP_UNSUPPORTED=ON.",
                  format_count(unsupported.size(), "logic file")));
}

void set_inputs(Summary& summary, const std::vector<std::string>& more) {
  std::set<std::string> paths(summary.inputs.begin(), summary.inputs.end());
  for (const fs::path path : more) {
    // The file may be a link that is later pointed elsewhere.
    paths.insert(fs::canonical(fs::absolute(path).parent_path()) / path.filename());
  }
  summary.inputs.assign(paths.begin(), paths.end());
}

struct Planned {
  explicit Planned(const Options& options);

  std::shared_ptr<cache::Cache> cache = cache::Cache::open(cache::Options::from_environment());
  LogicFiles files;
  std::vector<Source> sources;
  logic::Plan plan;
  std::vector<CodeObject> objects;  // they point into `sources`
  Summary summary;
};

Planned::Planned(const Options& options)
    : files(logic_paths(options), *cache),
      sources(find_sources(options)),
      plan(logic::make_plan(files.read_all(options.jobs), options.targets, options.layout, options.format)),
      objects(plan_code_objects(plan, sources)) {
  for (const std::string& warning : plan.warnings) warn_of_lack(warning);
  check_unsupported(options, plan.unsupported);
  for (const logic::LeftOut& file : plan.unsupported) summary.skipped.push_back(file.path);
  std::map<std::string, std::set<gemm::Kernel>> kernels;
  for (const logic::CodeObject& object : plan.code_objects) {
    kernels[object.target.name()].insert(object.kernels.begin(), object.kernels.end());
  }
  std::vector<std::string> unserved;
  for (const auto& [target, of_target] : kernels) {
    summary.kernels += of_target.size();
    summary.distinct_kernels.insert(of_target.begin(), of_target.end());
    if (of_target.empty() && sources.empty()) unserved.push_back(target);
  }
  if (!unserved.empty()) {
    const std::string message = fmt::format("{} has no `hip` logic, and no logic or source for {}",
                                            options.logic.string(), join(unserved, ", "));
    // A mistyped folder must not replace a library by an empty one.
    if (summary.kernels == 0) throw Error(message);
    warn_of_lack(message);
  }
  for (const logic::Catalog& catalog : plan.catalogs) summary.outputs.push_back(catalog.name);
  for (const CodeObject& object : objects) summary.outputs.push_back(object.name);
  std::ranges::sort(summary.outputs);
  std::vector<std::string> inputs(files.paths().begin(), files.paths().end());
  for (const Source& source : sources) inputs.push_back(source.path);
  set_inputs(summary, inputs);
  summary.logic_files = files.paths().size();
  summary.parsed = files.parsed();
  summary.sources = sources.size();
}

std::string manifest_text(const Options& options, const std::vector<std::string>& outputs) {
  const fs::path folder =
      options.has_absolute_manifest ? (fs::absolute(options.out) / kLibraryFolder).lexically_normal() : "";
  std::string text;
  for (const std::string& name : outputs) text += (folder / name).string() + "\n";
  return text;
}

}  // namespace

void write_manifest(const Options& options, const Summary& planned) {
  OutputFolder folder(options);
  folder.add(kManifest, manifest_text(options, planned.outputs));
  folder.keep_earlier_outputs();
  folder.commit();
}

Summary plan_library(const Options& options) { return Planned(options).summary; }

Summary build_library(const Options& options) {
  Planned planned(options);
  Summary summary = planned.summary;
  Compilers compilers(options, planned.sources);
  set_inputs(summary, compilers.inputs());
  OutputFolder folder(options);
  folder.add(kManifest, manifest_text(options, summary.outputs));
  std::set<std::string> names(summary.outputs.begin(), summary.outputs.end());
  names.insert(kManifest);
  folder.require_replaceable(names);
  const Work work = build_code_objects(options, planned.objects, compilers, *planned.cache, folder);
  for (const logic::Catalog& catalog : planned.plan.catalogs) {
    folder.add(catalog.name, [&](const OutputFolder::Sink& sink) {
      logic::write_catalog(
          planned.plan, catalog, [&](size_t index) { return planned.files.table(index); }, sink);
    });
  }
  const OutputFolder::Changes changes = folder.commit();
  for (const std::string& name : changes.foreign) {
    // rocBLAS tries several names, so another builder's catalog can hide ours.
    if (!name.starts_with("TensileLibrary") || name.find("_Type_") != std::string::npos) continue;
    warn_of_lack(
        fmt::format("{} is from another builder, and was kept. It may be loaded in place of this library.",
                    (options.out / kLibraryFolder / name).string()));
  }
  summary.parsed = planned.files.parsed();
  summary.compiled = work.compiled;
  summary.reused = work.reused;
  summary.linked = work.linked;
  summary.written = changes.written;
  summary.removed = changes.removed;
  return summary;
}

}  // namespace strait::builder
