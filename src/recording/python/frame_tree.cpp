#include "recording/python/frame_tree.h"

#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "recording/format/checksum.h"
#include "recording/python/interpreter.h"
#include "recording/record/definitions.h"
#include "recording/record/messages.h"
#include "recording/record/word_map.h"

namespace strait::python {
namespace {

using Path = std::array<char, PATH_MAX>;

// Samples and traced calls have this many frames each, so that neither can use up the other's.
constexpr uint32_t kFramesOfEachUse = 1U << 17U;
// After those, a new stack is its innermost frame alone.
constexpr uint32_t kLoneFrames = 1U << 15U;
constexpr uint32_t kMostNodes = 2 * (kFramesOfEachUse + kLoneFrames);
constexpr uint32_t kMostFunctions = 1U << 16U;
constexpr size_t kTextBytes = size_t{8} << 20U;
static_assert(kMostNodes < 1U << kStackIdBits);

struct Function {
  std::string_view file;
  std::string_view name;
  uint32_t id;  // in the log, or 0
};

struct Node {
  Frame frame;
  Capture caller;
  uint32_t id;  // in the log, or 0
};

// Only the pages that are used take memory.
struct Storage {
  std::array<Function, kMostFunctions + 1> functions;
  std::array<Node, kMostNodes + 1> nodes;
  std::array<char, kTextBytes> text;
};

struct Tree {
  uint32_t functions = 0;
  uint32_t nodes = 0;
  size_t text_bytes = 0;
  std::array<uint32_t, 2> nodes_by_use{};
  bool is_full = false;  // accessed atomically
};

struct Log {
  record::Mutex mutex;
  uint32_t last_function = 0;
  uint32_t last_frame = 0;
  bool has_interpreter = false;  // these two are accessed atomically
  bool has_said_full = false;
};

Storage* storage = nullptr;
constinit Tree tree;
constinit Log log;
record::WordMap functions_by_hash;
record::WordMap nodes_by_hash;
Path starting_folder;

uint32_t note_full() {
  std::atomic_ref(tree.is_full).store(true);
  return 0;
}

std::string_view keep(std::string_view text) {
  char* start = &storage->text[tree.text_bytes];
  tree.text_bytes += text.size();
  return {start, std::copy(text.begin(), text.end(), start)};
}

Capture intern_node(Capture caller, Frame frame, uint32_t& used, uint32_t most) {
  const uint64_t key = format::hash_of({caller, std::bit_cast<uint64_t>(frame)});
  if (const uint64_t known = nodes_by_hash.get(key)) return static_cast<Capture>(known);
  if (used >= most) return note_full();
  ++used;
  storage->nodes[++tree.nodes] = {frame, caller, 0};
  nodes_by_hash.set(key, tree.nodes);
  return tree.nodes;
}

// runpy, and so `python -m mpi4py`, keeps a script's path as it was typed, and the script may change folder.
// Code that has no file has a name such as "<string>".
std::string_view absolute_path(std::string_view file) {
  static Path joined;
  static Path resolved;
  if (file.empty() || file[0] == '/' || file[0] == '<') return file;
  for (const char* folder : std::array<const char*, 2>{starting_folder.data(), "."}) {
    const int length = std::snprintf(joined.data(), joined.size(), "%s/%.*s", folder,
                                     static_cast<int>(file.size()), file.data());
    if (length < PATH_MAX && realpath(joined.data(), resolved.data()) != nullptr) return resolved.data();
  }
  return file;
}

uint32_t log_function(Function& function) {
  if (function.id != 0) return function.id;
  function.id = ++log.last_function;
  record::define(format::Definition::kScriptFunction, {function.id},
                 {absolute_path(function.file), function.name});
  return function.id;
}

uint32_t log_nodes(Capture innermost) {
  static std::array<Node*, kMostFrames> unlogged;
  size_t count = 0;
  for (Capture at = innermost; at != 0 && storage->nodes[at].id == 0; at = storage->nodes[at].caller) {
    unlogged[count++] = &storage->nodes[at];
  }
  if (count != 0 && !record::keeps_details()) return 0;
  while (count != 0) {
    Node& node = *unlogged[--count];
    const std::array<int64_t, 5> numbers{log.last_frame + 1, storage->nodes[node.caller].id,
                                         log_function(storage->functions[node.frame.function]),
                                         node.frame.line, node.frame.is_entry ? 1 : 0};
    if (!record::define_detail(format::Definition::kScriptFrame, numbers)) return 0;
    node.id = ++log.last_frame;
  }
  return storage->nodes[innermost].id;
}

}  // namespace

uint32_t intern_function(std::string_view file, std::string_view name) {
  const uint64_t key = format::hash_of(
      {format::hash_bytes(file.data(), file.size()), format::hash_bytes(name.data(), name.size())});
  if (const uint64_t known = functions_by_hash.get(key)) return static_cast<uint32_t>(known);
  if (storage == nullptr) storage = static_cast<Storage*>(record::allocate_pages(sizeof(Storage)));
  if (storage == nullptr || tree.functions == kMostFunctions ||
      tree.text_bytes + file.size() + name.size() >= kTextBytes) {
    return note_full();
  }
  storage->functions[++tree.functions] = {keep(file), keep(name), 0};
  functions_by_hash.set(key, tree.functions);
  return tree.functions;
}

Capture intern_stack(std::span<const Frame> frames, bool is_traced_call) {
  uint32_t& used = tree.nodes_by_use[is_traced_call ? 1 : 0];
  Capture stack = 0;
  for (size_t left = frames.size(); left > 0; --left) {
    stack = intern_node(stack, frames[left - 1], used, kFramesOfEachUse);
    if (stack == 0) return intern_node(0, frames[0], used, kFramesOfEachUse + kLoneFrames);
  }
  return stack;
}

uint32_t log_capture(Capture capture) {
  note_unknown_build();
  if (std::atomic_ref(tree.is_full) && !std::atomic_ref(log.has_said_full).exchange(true)) {
    record::give_notice("python-stacks",
                        "the program has so many distinct Python stacks that later ones keep only their "
                        "innermost frame, or none.");
  }
  if (capture == 0 || !record::open_process_log()) return 0;
  // Finding its module takes the loader's lock, so it must not run under ours. Twice does no harm.
  if (!std::atomic_ref(log.has_interpreter)) {
    define_interpreter();
    std::atomic_ref(log.has_interpreter).store(true);
  }
  const record::Locked lock(log.mutex);
  return log_nodes(capture);
}

void note_starting_folder() {
  if (getcwd(starting_folder.data(), starting_folder.size()) == nullptr) starting_folder = {'.'};
}

void forget_frame_tree() {
  tree = {};
  log = {};
  functions_by_hash.abandon();
  nodes_by_hash.abandon();
}

}  // namespace strait::python
