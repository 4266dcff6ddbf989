#include "recording/probes/pytorch/autograd.h"

#include <sys/prctl.h>

#include <array>
#include <atomic>
#include <string_view>

#include "recording/interpose/symbol_tables.h"

namespace strait::pytorch {
namespace {

constexpr auto kRelaxed = std::memory_order_relaxed;

// The start of torch::autograd::Node. Should it change, no number and thread will match a forward launch's.
struct Node {
  const void* virtual_table;
  std::array<const void*, 2> weak_self;
  uint64_t number;
  uint64_t topological_number;
  bool has_parent;
  uint64_t thread;  // that made it; each has its own numbers
};

// A std::shared_ptr<Node> of libstdc++. The destructor also makes it come back through memory, as that does.
struct SharedNode {
  struct Counts {
    const void* virtual_table;
    std::atomic<int32_t> owners;
  };

  // Never the last owner, since the thread's own variable has one too.
  ~SharedNode() {
    if (counts != nullptr) --counts->owners;
  }

  const Node* node;
  Counts* counts;
};

// Each reads a variable of the calling thread.
struct Functions {
  uint64_t (*next_node_number)();
  uint64_t (*thread_number)();
  SharedNode (*running_node)();
} torch;

// An entry is one word: the thread, the part of the node's number that its place does not give, and the
// stack.
constexpr unsigned kPlaceBits = 17;
constexpr unsigned kStackBits = 24;
constexpr unsigned kThreadShift = 48;
constinit std::array<std::atomic<uint64_t>, size_t{1} << kPlaceBits> forward_stacks{};

std::atomic<uint64_t>& entry_of(uint64_t number) { return forward_stacks[number % forward_stacks.size()]; }

constexpr uint64_t tag_of(uint64_t thread, uint64_t number) {
  return thread << kThreadShift ^ number >> kPlaceBits << kStackBits;
}

struct Thread {
  uint64_t number;  // PyTorch's, from 1; 0 until it is needed
  uint64_t next_node_number;
  enum class Kind : uint8_t { kUnknown, kAutograd, kOther } kind;
};
[[gnu::tls_model("initial-exec")]] constinit thread_local Thread own{};

// An operator makes its node before it launches anything.
void note_forward_launch(uint32_t stack) {
  const uint64_t next = torch.next_node_number();
  if (next == own.next_node_number) return;
  own.next_node_number = next;
  if (own.number == 0) own.number = torch.thread_number();
  entry_of(next - 1).store(tag_of(own.number, next - 1) | stack, kRelaxed);
}

// On any other thread, the first use of the running node's variable would take the loader's lock.
bool is_autograds_thread() {
  if (own.kind == Thread::Kind::kUnknown) [[unlikely]] {
    std::array<char, 16> name{};
    prctl(PR_GET_NAME, name.data());
    const bool is_named = std::string_view(name.data()).starts_with("pt_autograd");
    own.kind = is_named ? Thread::Kind::kAutograd : Thread::Kind::kOther;
  }
  return own.kind == Thread::Kind::kAutograd;
}

uint32_t find_forward_stack() {
  const SharedNode running = torch.running_node();
  if (running.node == nullptr) return 0;
  const uint64_t number = running.node->number;
  const uint64_t stack = entry_of(number).load(kRelaxed) ^ tag_of(running.node->thread, number);
  return stack >> kStackBits == 0 ? static_cast<uint32_t>(stack) : 0;
}

template <class Function>
bool bind(const interpose::SymbolTables& symbols, const char* name, Function*& function) {
  function = reinterpret_cast<Function*>(symbols.definition_of(name));
  return function != nullptr;
}

}  // namespace

bool is_loaded = false;

void look_for_library() {
  const interpose::Library library = interpose::find_library([](const interpose::Library& each) {
    return std::string_view(interpose::file_name_of(each.path)) == "libtorch_cpu.so";
  });
  if (library.segments.empty()) return;
  const interpose::SymbolTables symbols(library);
  // A name does not tell what its function returns. This one shows that libstdc++'s pointers own the nodes.
  constexpr const char* kWitness =
      "_ZN5torch8autograd4impl20set_grad_accumulatorERKN2at6TensorESt8weak_ptrINS0_4NodeEE";
  if (symbols.definition_of(kWitness) == nullptr ||
      !bind(symbols, "_ZN2at15sequence_number4peekEv", torch.next_node_number) ||
      !bind(symbols, "_ZN2at14RecordFunction15currentThreadIdEv", torch.thread_number) ||
      !bind(symbols, "_ZN5torch8autograd16get_current_nodeEv", torch.running_node)) {
    torch = {};
  }
  is_loaded = true;
}

[[gnu::hot]] uint32_t stack_of_launch(uint32_t own_stack) {
  if (torch.running_node == nullptr) return own_stack;
  if (own_stack == 0) return is_autograds_thread() ? find_forward_stack() : 0;
  note_forward_launch(own_stack);
  return own_stack;
}

}  // namespace strait::pytorch
