#include "compiling/library/runtime/library.h"

#include <dirent.h>
#include <sys/stat.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <tuple>

#include "compiling/library/runtime/failure.h"
#include "compiling/library/runtime/select.h"

namespace strait::runtime {
namespace {

constexpr int kMemoBits = 9;
constexpr const char* kMainPrefix = "Kernels.so-000-";
constexpr std::string_view kShardPrefix = "TensileLibrary_Type_";

[[noreturn]] void cannot_open(const std::string& path) {
  const int error = errno;
  throw Failure(STRAIT_LIBRARY_IO_ERROR, "cannot open " + path + ": " + std::strerror(error));
}

// The program may change its working folder before a shard is read.
std::string absolute_folder(const std::string& path) {
  const std::unique_ptr<char, void (*)(void*)> real(realpath(path.c_str(), nullptr), std::free);
  if (!real) cannot_open(path);
  const std::string folder = real.get();
  return folder.ends_with('/') ? folder : folder + '/';
}

std::vector<std::string> names_in(const std::string& path) {
  const std::unique_ptr<DIR, int (*)(DIR*)> folder(opendir(path.c_str()), closedir);
  if (!folder) cannot_open(path);
  std::vector<std::string> names;
  while (const dirent* entry = readdir(folder.get())) names.emplace_back(entry->d_name);
  std::ranges::sort(names);
  return names;
}

std::string_view stem_of(std::string_view file) { return file.substr(0, file.rfind('.')); }

struct RootName {
  Layout layout;
  std::string_view processor;
};

std::optional<RootName> root_name(std::string_view file) {
  if (!file.ends_with(".dat") && !file.ends_with(".yaml")) return std::nullopt;
  const std::string_view stem = stem_of(file);
  if (stem == "TensileLibrary") return RootName{Layout::kMerged, {}};
  for (const auto& [layout, prefix] :
       {std::pair(Layout::kLazy, std::string_view("TensileLibrary_lazy_")),
        std::pair(Layout::kPerArchitecture, std::string_view("TensileLibrary_"))}) {
    if (!stem.starts_with(prefix)) continue;
    const std::string_view processor = stem.substr(prefix.size());
    if (processor.starts_with("gfx") || is_nvidia(processor)) return RootName{layout, processor};
  }
  return std::nullopt;
}

bool has_roots(const std::vector<std::string>& files) {
  return std::ranges::any_of(files, [](const std::string& file) { return root_name(file).has_value(); });
}

// `features` is such as "-sramecc+-xnack-". A mode that the target does not state may be either.
bool suits(std::string_view features, std::string_view target) {
  for (const std::string name : {"sramecc", "xnack"}) {
    const size_t length = name.size() + 2;
    if (!features.starts_with('-' + name) || features.size() < length) continue;
    const char mode = features[length - 1];
    if (mode != '+' && mode != '-') return false;
    if (target.find(':' + name + (mode == '+' ? '-' : '+')) != std::string_view::npos) return false;
    features.remove_prefix(length);
  }
  return features.empty();
}

size_t memo_position(const Facts& facts) {
  uint64_t hash = 0;
  for (const Fact fact :
       {kM, kN, kBatch, kK, kLeadA, kLeadB, kLeadD, kTypes, kOperation, kBeta, kProcessor}) {
    hash = (std::rotl(hash, 23) ^ facts[fact]) * 0x9e3779b97f4a7c15;
  }
  return hash >> (64 - kMemoBits);
}

}  // namespace

Library::Library(const std::string& path) : memos_(size_t{1} << kMemoBits) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0) cannot_open(path);
  is_one_catalog_ = !S_ISDIR(status.st_mode);
  const std::string file(is_one_catalog_ ? file_name_of(path) : "");
  folder_ = absolute_folder(file == path ? "." : path.substr(0, path.size() - file.size()));
  files_ = names_in(folder_);
  if (is_one_catalog_) {
    const RootName name = root_name(file).value_or(RootName{Layout::kMerged, {}});
    roots_.emplace_back(name.layout, name.processor, folder_ + file, file.starts_with(kShardPrefix));
  } else {
    if (!has_roots(files_) && std::ranges::binary_search(files_, "library")) {
      folder_ = absolute_folder(folder_ + "library");
      files_ = names_in(folder_);
    }
    for (const Layout layout : {Layout::kLazy, Layout::kPerArchitecture, Layout::kMerged}) {
      for (const std::string& other : files_) {
        const std::optional<RootName> name = root_name(other);
        if (name && name->layout == layout) {
          roots_.emplace_back(layout, name->processor, folder_ + other, false);
        }
      }
    }
  }
  if (roots_.empty()) {
    throw Failure(STRAIT_LIBRARY_IO_ERROR,
                  path + " has no catalog, such as TensileLibrary.dat or TensileLibrary_lazy_gfx90a.dat");
  }
  // Every selection would need it, so a fault shows at once.
  if (roots_.size() == 1) static_cast<void>(roots_[0].catalog.get());
}

std::string Library::processor_for(std::string_view target) const {
  std::string processor(processor_of(target));
  if (!is_nvidia(processor)) return processor;
  // A device calls itself sm_90, and runs what was built for sm_90a.
  for (const char* suffix : {"", "a", "f"}) {
    std::string name = processor + suffix;
    if (std::ranges::binary_search(files_, kMainPrefix + name + ".cubin")) return name;
    if (std::ranges::find(roots_, name, &Root::processor) != roots_.end()) return name;
  }
  return processor;
}

const Root* Library::root_for(std::string_view target) const {
  if (is_one_catalog_) return &roots_.front();
  auto root = std::ranges::find(roots_, processor_for(target), &Root::processor);
  if (root == roots_.end()) root = std::ranges::find(roots_, Layout::kMerged, &Root::layout);
  return root == roots_.end() ? nullptr : &*root;
}

Facts Library::with_own_processor(Facts facts, std::string_view target) const {
  facts[kProcessor] = name_fact(processor_for(target));
  return facts;
}

const Solution* Library::select(const Facts& facts, std::string_view target) const {
  Memo& memo = memos_[memo_position(facts)];
  if (!memo.is_busy.exchange(true, std::memory_order_acquire)) {
    // An unused memo matches nothing, since its kOne is 0.
    const bool is_known = memo.facts == facts;
    const Solution* known = memo.solution;
    memo.is_busy.store(false, std::memory_order_release);
    if (is_known) return known;
  }
  const Root* root = root_for(target);
  if (root == nullptr) return nullptr;
  const Solution* solution = best_solution(root->catalog.get().root, with_own_processor(facts, target));
  if (!memo.is_busy.exchange(true, std::memory_order_acquire)) {
    memo.facts = facts;
    memo.solution = solution;
    memo.is_busy.store(false, std::memory_order_release);
  }
  return solution;
}

std::vector<const Solution*> Library::list(const Facts& facts, std::string_view target) const {
  const Root* root = root_for(target);
  if (root == nullptr) return {};
  return all_solutions(root->catalog.get().root, with_own_processor(facts, target));
}

std::string Library::explain_none(const strait_library_problem& problem, std::string_view target) const {
  if (const Root* root = root_for(target)) {
    return root->catalog.path() + " has no solution for " + describe(problem) + ", on " + std::string(target);
  }
  std::string text = folder_ + " has no catalog for " + std::string(processor_of(target)) + ", only for";
  for (const Root& root : roots_) text += (&root == &roots_.front() ? " " : ", ") + root.processor;
  return text;
}

std::string Library::code_object_name(const Solution& solution, std::string_view target) const {
  const std::string processor = processor_for(target);
  const char* extension = !solution.is_source ? ".co" : is_nvidia(processor) ? ".cubin" : ".hsaco";
  if (!solution.catalog->is_shard) {
    return (solution.is_source ? kMainPrefix : "TensileLibrary_") + processor + extension;
  }
  const std::string shard(stem_of(file_name_of(solution.catalog->path)));
  const bool is_shared = solution.is_source && shard.find("fallback") != std::string::npos;
  return shard + (is_shared ? "_" + processor : "") + extension;
}

std::vector<std::string> Library::code_objects(const Solution& solution, std::string_view target) const {
  const std::string name = code_object_name(solution, target);
  const std::string_view stem = stem_of(name);
  // Without shards, rocBLAS looks in every code object of the processor.
  const std::string mark = solution.catalog->is_shard ? std::string(stem) : processor_for(target);
  std::vector<std::tuple<bool, size_t, bool, std::string>> found;
  for (const std::string& file : files_) {
    const size_t at = file.rfind(mark);
    if (at == std::string::npos || !file.ends_with(std::string_view(name).substr(stem.size()))) continue;
    const size_t end = at + mark.size();
    if (end > stem_of(file).size() || (solution.catalog->is_shard && at != 0)) continue;
    const std::string_view features = stem_of(file).substr(end);
    // rocBLAS's order: no mode, xnack-, xnack+.
    if (suits(features, target)) {
      found.emplace_back(!file.starts_with(stem), features.size(), features.ends_with('+'), file);
    }
  }
  std::ranges::sort(found);
  std::vector<std::string> files;
  files.reserve(found.size());
  for (auto& candidate : found) files.push_back(std::move(std::get<std::string>(candidate)));
  return files;
}

}  // namespace strait::runtime
