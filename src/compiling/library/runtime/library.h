// A folder of catalogs and code objects, under Tensile's names. Any thread may call any function, and none
// locks.
#pragma once

#include <atomic>
#include <deque>
#include <string>
#include <vector>

#include "compiling/library/runtime/catalog.h"

namespace strait::runtime {

// In rocBLAS's order of preference.
enum class Layout : uint8_t { kLazy, kPerArchitecture, kMerged };

struct Root {
  Root(Layout its_layout, std::string_view its_processor, const std::string& path, bool is_shard)
      : layout(its_layout), processor(its_processor), catalog(path, is_shard) {}

  Layout layout;
  std::string processor;  // empty for a merged one
  LazyCatalog catalog;
};

// All functions throw Failure.
class Library {
 public:
  // A catalog, a folder of them, or the folder above that one.
  explicit Library(const std::string& path);

  [[nodiscard]] const std::string& folder() const { return folder_; }  // absolute, and ends with a slash
  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }
  [[nodiscard]] const std::deque<Root>& roots() const { return roots_; }
  // Null if no catalog serves the target.
  [[nodiscard]] const Root* root_for(std::string_view target) const;

  // Null if there is none. `facts` are those of `target`.
  [[nodiscard]] const Solution* select(const Facts& facts, std::string_view target) const;
  [[nodiscard]] std::vector<const Solution*> list(const Facts& facts, std::string_view target) const;
  // Why select() found none.
  [[nodiscard]] std::string explain_none(const strait_library_problem& problem,
                                         std::string_view target) const;

  // As Tensile gives it, without features.
  [[nodiscard]] std::string code_object_name(const Solution& solution, std::string_view target) const;
  // The files that may hold its kernel for the target, in the order in which to try them.
  [[nodiscard]] std::vector<std::string> code_objects(const Solution& solution,
                                                      std::string_view target) const;

 private:
  // The last answer for facts of one hash. A thread that finds it busy does without.
  struct Memo {
    std::atomic<bool> is_busy;
    Facts facts;
    const Solution* solution;
  };

  [[nodiscard]] std::string processor_for(std::string_view target) const;
  [[nodiscard]] Facts with_own_processor(Facts facts, std::string_view target) const;

  std::string folder_;
  std::vector<std::string> files_;  // sorted
  std::deque<Root> roots_;
  bool is_one_catalog_ = false;
  mutable std::vector<Memo> memos_;
};

// Whether its extension is that of NVIDIA's code objects, or one of AMD's.
constexpr bool is_nvidia_code(std::string_view file) { return file.ends_with(".cubin"); }
constexpr bool is_amd_code(std::string_view file) {
  return file.ends_with(".hsaco") || file.ends_with(".co");
}

}  // namespace strait::runtime
