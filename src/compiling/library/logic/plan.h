// What a library consists of, under Tensile's names. A plan is a function of the logic, the targets and the
// layout alone, and touches no file.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "compiling/library/logic/logic.h"

namespace strait::logic {

enum class Layout : uint8_t { kMerged, kPerArchitecture, kLazy };
enum class Format : uint8_t { kMsgpack, kYaml };

// The files that differ at most in their distance, their kind of batch and their use of beta.
struct Shard {
  std::string name;           // that of its catalog in a lazy library, without the extension
  std::vector<size_t> files;  // positions in Plan::logic
};

struct Catalog {
  enum class Kind : uint8_t {
    kWhole,  // the tree, the tables and the solutions
    kTree,   // of a lazy library: the tree, which ends in the names of shards
    kShard,  // of a lazy library: one shard's tables and solutions
  };

  std::string name;  // of the file
  Kind kind = Kind::kWhole;
  std::vector<size_t> shards;  // positions in Plan::shards, ascending
};

struct CodeObject {
  std::string name;  // of the file
  compiler::Target target;
  // Sorted, without repeats. Empty for the main code object of a lazy library, which rocBLAS opens all the
  // same. In a lazy library, several code objects of one target can hold the same kernel.
  std::vector<gemm::Kernel> kernels;
};

struct LeftOut {
  std::string path;
  std::string reason;
};

struct Plan {
  Format format = Format::kMsgpack;
  std::vector<Logic> logic;           // as given, but with each tile fitted to its architecture
  std::vector<uint32_t> first_index;  // for each of `logic`, the index of its first solution in the catalogs
  std::vector<Shard> shards;          // in the order in which a catalog tries them
  std::vector<Catalog> catalogs;      // sorted by name
  std::vector<CodeObject> code_objects;  // sorted by name
  std::vector<LeftOut> unsupported;      // logic for the targets that cannot be built
  std::vector<std::string> warnings;     // such as "path: left out, because ..."

  // It has what all the files of that shard have in common.
  [[nodiscard]] const Logic& first_file(size_t shard) const { return logic[shards[shard].files.front()]; }
};

// The tables of `logic` may have been dropped. Give the files in the order of find_logic, since it decides
// the indices. With no logic, the catalogs are empty and each target has its main code object.
Plan make_plan(std::vector<Logic> logic, std::span<const compiler::Target> targets, Layout layout,
               Format format);

// Kernels.so-000-gfx90a-xnack-.hsaco, Kernels.so-000-sm_90.cubin. Every target has one in every layout.
std::string main_code_object_name(const compiler::Target& target);

}  // namespace strait::logic
