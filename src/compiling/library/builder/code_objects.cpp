#include "compiling/library/builder/code_objects.h"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>

#include "base/text.h"
#include "base/units.h"
#include "reading/parallel/for_each.h"

namespace strait::builder {
namespace {

using cache::Key;

Unit unit_of(const compiler::Target& target, const Source& source) {
  return {target, {}, {&source}, source.path};
}

void add_sources(const compiler::Target& target, const std::vector<Source>& sources, CodeObject& object) {
  for (const Source& source : sources) {
    if (source.language == Language::kAssembly || std::ranges::count(source.targets, target) == 0) continue;
    if (object.is_linked) {
      object.units.push_back(unit_of(target, source));
    } else {
      object.units[0].sources.push_back(&source);
    }
  }
}

void show_log(const std::string& log) {
  std::string text;
  for (size_t at = 0, end = 0; at < log.size(); at = end + 1) {
    end = std::min(log.find('\n', at), log.size());
    std::string line = log.substr(at, end - at);
    std::ranges::replace(line, '\t', ' ');
    text += printable(line) + "\n";
  }
  write_to_stderr(text);
}

// A terminal gets a percentage, and a log at most ten lines.
class Counter {
 public:
  Counter(const Console& console, size_t total)
      : console_(console), total_(total), line_(console, "compiling", total) {}

  void advance() {
    line_.advance(1);
    const size_t done = ++done_;
    if (isatty(STDERR_FILENO) != 0 || done * 10 / total_ == (done - 1) * 10 / total_) return;
    console_.info(0, fmt::format("compiled {} of {}", done, total_));
  }

 private:
  const Console& console_;
  size_t total_;
  Progress line_;
  std::atomic<size_t> done_ = 0;
};

class Builder {
 public:
  Builder(const Options& options, Compilers& compilers, cache::Cache& cache, OutputFolder& folder)
      : options_(options), compilers_(compilers), cache_(cache), folder_(folder) {}

  Work run(const std::vector<CodeObject>& objects) {
    std::vector<Job> jobs;
    std::set<Key> all_units;
    std::map<Key, const Unit*> needed;
    for (const CodeObject& object : objects) {
      Job job = job_for(object);
      all_units.insert(job.unit_keys.begin(), job.unit_keys.end());
      if (const cache::Value value = job.is_cacheable ? find(job.key) : nullptr) {
        folder_.add(object.name, *value);
        continue;
      }
      for (size_t i = 0; i < object.units.size(); ++i) needed.emplace(job.unit_keys[i], &object.units[i]);
      jobs.push_back(std::move(job));
    }
    compile_all(needed);
    parallel::for_each(jobs.size(), options_.jobs, [&](size_t index) { finish(jobs[index]); });
    return {compiled_, all_units.size() - compiled_, linked_};
  }

 private:
  struct Job {
    const CodeObject* object;
    std::vector<Key> unit_keys;
    Key key;
    bool is_cacheable;
  };

  static std::string file_of(const Key& key) { return compiler::short_hex(key) + ".o"; }

  cache::Value find(const Key& key) { return cache_.get_or_compile(key, nullptr).value; }

  Job job_for(const CodeObject& object) {
    Job job{&object, {}, {}, true};
    compiler::Hasher hasher;
    hasher.add("library link 1");
    for (const Unit& unit : object.units) {
      // Most kernels are the same text for every target.
      const auto [text, is_new] = texts_.try_emplace(unit.kernels);
      if (is_new) text->second = compiler::Hasher().add(gemm::kernel_source(unit.kernels)).finish();
      hasher.add(job.unit_keys.emplace_back(compilers_.key_of(unit, text->second)));
      job.is_cacheable &= compilers_.is_cacheable(unit);
    }
    job.key = object.is_linked ? hasher.finish() : job.unit_keys[0];
    return job;
  }

  // `make` writes the key's file in the scratch folder, and gives its warnings.
  cache::Value get_or_make(const Key& key, bool is_cacheable, const std::function<std::string()>& make) {
    const auto make_and_read = [&]() -> std::optional<std::string> {
      const std::string warnings = make();
      if (options_.console.shows(0)) show_log(warnings);
      std::optional<std::string> bytes = read_file(folder_.scratch() / file_of(key));
      if (!bytes) throw_errno("read what the compiler wrote to", folder_.scratch() / file_of(key));
      return bytes;
    };
    if (is_cacheable) return cache_.get_or_compile(key, make_and_read).value;
    return std::make_shared<const std::string>(*make_and_read());
  }

  void compile_all(const std::map<Key, const Unit*>& needed) {
    std::vector<std::pair<Key, const Unit*>> missing;
    for (const auto& [key, unit] : needed) {
      if (const cache::Value value = compilers_.is_cacheable(*unit) ? find(key) : nullptr) {
        write_file(folder_.scratch() / file_of(key), *value);
      } else {
        missing.emplace_back(key, unit);
      }
    }
    // The user's files are the likeliest to fail, and the largest units must not be the last to start.
    std::ranges::stable_sort(missing, std::greater(), [](const auto& one) {
      return std::pair(one.second->sources.size(), one.second->kernels.size());
    });
    Counter counter(options_.console, missing.size());
    parallel::for_each(missing.size(), options_.jobs, [&](size_t index) {
      const Key& key = missing[index].first;
      const Unit& unit = *missing[index].second;
      const cache::Value value = get_or_make(key, compilers_.is_cacheable(unit), [&] {
        ++compiled_;
        return compilers_.compile(unit, file_of(key));
      });
      // Another build may have compiled it meanwhile.
      if (!path_exists(folder_.scratch() / file_of(key))) {
        write_file(folder_.scratch() / file_of(key), *value);
      }
      counter.advance();
    });
  }

  std::string link(const Job& job, const std::string& output) {
    std::vector<std::string> files(job.unit_keys.size());
    std::ranges::transform(job.unit_keys, files.begin(), file_of);
    ++linked_;
    try {
      return compilers_.link(job.object->name, files, output);
    } catch (const CompileError& error) {
      for (size_t i = 0; i < files.size(); ++i) {
        for (size_t at = 0; (at = error.log->find(files[i], at)) != std::string::npos; ++at) {
          error.log->replace(at, files[i].size(), job.object->units[i].title);
        }
      }
      throw;
    }
  }

  void finish(const Job& job) {
    // Code objects with equal contents have one key, and so one file.
    const std::lock_guard lock(key_mutexes_[job.key[0] % key_mutexes_.size()]);
    const cache::Value value = get_or_make(job.key, job.is_cacheable && job.object->is_linked, [&] {
      return job.object->is_linked ? link(job, file_of(job.key)) : "";
    });
    folder_.add(job.object->name, *value);
  }

  const Options& options_;
  Compilers& compilers_;
  cache::Cache& cache_;
  OutputFolder& folder_;
  std::map<std::vector<gemm::Kernel>, Key> texts_;
  std::array<std::mutex, 256> key_mutexes_;
  std::atomic<size_t> compiled_ = 0;
  std::atomic<size_t> linked_ = 0;
};

}  // namespace

std::vector<CodeObject> plan_code_objects(const logic::Plan& plan, const std::vector<Source>& sources) {
  std::vector<CodeObject> objects;
  for (const auto& [name, target, kernels] : plan.code_objects) {
    CodeObject& object = objects.emplace_back();
    object.name = name;
    object.is_linked = target.vendor() == compiler::Vendor::kAmd;
    if (object.is_linked) {
      for (const gemm::Kernel& kernel : kernels) {
        object.units.push_back({target, {kernel}, {}, gemm::kernel_name(kernel)});
      }
    } else {
      object.units.push_back({target, kernels, {}, name});
    }
    if (name == logic::main_code_object_name(target)) add_sources(target, sources, object);
    if (object.units.empty()) object.units.push_back({target, {}, {}, name});
  }
  std::map<std::string_view, std::vector<Unit>> assembly;
  for (const Source& source : sources) {
    if (source.language != Language::kAssembly) continue;
    for (const compiler::Target& target : source.targets) {
      assembly[target.architecture->name].push_back(unit_of(target, source));
    }
  }
  for (auto& [architecture, units] : assembly) {
    objects.push_back({fmt::format("TensileLibrary_{}.co", architecture), std::move(units), true});
  }
  return objects;
}

Work build_code_objects(const Options& options, const std::vector<CodeObject>& objects, Compilers& compilers,
                        cache::Cache& cache, OutputFolder& folder) {
  compilers.prepare(folder.scratch());
  try {
    return Builder(options, compilers, cache, folder).run(objects);
  } catch (const CompileError& error) {
    show_log(*error.log);
    throw;
  }
}

}  // namespace strait::builder
