// The MPI library that the process loaded: its ABI's constants and the few functions that the probe asks.
#pragma once

#include <array>
#include <cstdint>
#include <cstring>

namespace strait::mpi {

// One argument, as it arrived. The upper half is garbage when the parameter is an int.
using Word = uintptr_t;
// An int handle is zero-extended.
using Handle = uintptr_t;

// The largest MPI_Status of any ABI, in size and alignment.
struct alignas(8) StatusStorage {
  std::array<char, 32> bytes;
};

// Where a status keeps its byte count. kOpaque asks the library, which is slower.
enum class CountLayout : uint8_t { kOpaque, kOpenMpi, kMpich };

struct Abi {
  const char* name;
  Handle handle_mask;
  uint8_t handle_bytes;
  uint8_t status_bytes;
  uint8_t status_source_at;  // the tag and the error code follow it
  CountLayout count_layout;
  int proc_null;
  int any_source;
  int any_tag;
  int root;
  Word status_ignore;
  Word in_place;
  int thread_multiple;
  int error_truncate;
  int error_other;
  int cartesian;
  int graph;
  int distributed_graph;
  Handle world;
  Handle self;
  Handle comm_null;
  Handle type_null;
  Handle byte;
  Handle no_op;
};
inline constexpr int kUndefined = -32766;

[[gnu::visibility("hidden")]] extern Abi abi;

// Tells the ABI by its symbols, and fills in `abi`. False if it is unknown.
bool detect_library();

// The PMPI_Init of the library that takes the calls, or would take the first. Null if none is loaded.
const void* served_library();

// Checks abi.count_layout against the running library. Needs MPI to be initialised.
void verify_status_layout();

// clang-format off
#define STRAIT_MPI_QUERIES(X) \
  X(Initialized) X(Finalized) X(Query_thread) X(Get_library_version) X(Error_class) X(Comm_rank) \
  X(Comm_group) X(Comm_remote_group) X(Comm_test_inter) X(Group_size) X(Group_rank) \
  X(Group_translate_ranks) X(Group_free) X(Group_from_session_pset) X(Type_size) X(Type_size_x) \
  X(Type_get_name) X(Get_elements_x) X(Test_cancelled) X(Status_set_elements_x) X(Status_set_cancelled) \
  X(Topo_test) X(Cartdim_get) X(Cart_shift) X(Graph_neighbors_count) X(Dist_graph_neighbors_count)
// clang-format on

enum class Query : uint8_t {
#define STRAIT_MPI_ENUMERATOR(name) k##name,
  STRAIT_MPI_QUERIES(STRAIT_MPI_ENUMERATOR)
#undef STRAIT_MPI_ENUMERATOR
};

bool ask_with_words(Query query, Word a, Word b, Word c, Word d, Word e);

// Calls one of the library's local functions. False when it failed or does not exist.
template <class A, class B = Word, class C = Word, class D = Word, class E = Word>
bool ask(Query query, A a, B b = {}, C c = {}, D d = {}, E e = {}) {
  // C casts, because the arguments are a mix of pointers and integers.
  return ask_with_words(query, (Word)a, (Word)b, (Word)c, (Word)d, (Word)e);
}

template <class Value>
[[gnu::always_inline]] inline Value load(Word address, size_t index = 0) {
  Value value;
  std::memcpy(&value, reinterpret_cast<const char*>(address) + index * sizeof value, sizeof value);
  return value;
}

[[gnu::always_inline]] inline Handle load_handle(Word array, size_t index = 0) {
  return abi.handle_bytes == sizeof(Handle) ? load<Handle>(array, index) : load<uint32_t>(array, index);
}

struct Status {
  int source;
  int tag;
  int64_t bytes;
  bool cancelled;
};

Status read_opaque_status(Word status);

[[gnu::always_inline]] inline Status read_status(Word status) {
  if (abi.count_layout == CountLayout::kOpenMpi) {
    return {load<int>(status, 0), load<int>(status, 1), load<int64_t>(status, 2), load<int>(status, 3) != 0};
  }
  if (abi.count_layout == CountLayout::kMpich) {
    const uint32_t high = load<uint32_t>(status, 1);
    const auto bytes = static_cast<int64_t>(uint64_t{high >> 1U} << 32U | load<uint32_t>(status, 0));
    return {load<int>(status, 2), load<int>(status, 3), bytes, (high & 1U) != 0};
  }
  return read_opaque_status(status);
}

}  // namespace strait::mpi
