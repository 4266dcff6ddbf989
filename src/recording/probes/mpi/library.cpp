#include "recording/probes/mpi/library.h"

#include <array>
#include <atomic>

#include "recording/interpose/real_symbol.h"
#include "recording/record/system.h"

namespace strait::mpi {

Abi abi;

namespace {

using QueryFunction = int (*)(Word, Word, Word, Word, Word);

#define STRAIT_MPI_NAME(name) "PMPI_" #name,
constexpr std::array kQueryNames{STRAIT_MPI_QUERIES(STRAIT_MPI_NAME)};
#undef STRAIT_MPI_NAME

std::array<QueryFunction, kQueryNames.size()> queries;
std::atomic<const void*> detected = nullptr;

// Also Cray MPICH, Intel MPI and MVAPICH, which keep to MPICH's ABI.
constexpr Abi kMpich{.name = "MPICH",
                     .handle_mask = UINT32_MAX,
                     .handle_bytes = 4,
                     .status_bytes = 20,
                     .status_source_at = 8,
                     .count_layout = CountLayout::kMpich,
                     .proc_null = -1,
                     .any_source = -2,
                     .any_tag = -1,
                     .root = -3,
                     .status_ignore = 1,
                     .in_place = UINTPTR_MAX,
                     .thread_multiple = 3,
                     .error_truncate = 14,
                     .error_other = 15,
                     .cartesian = 2,
                     .graph = 1,
                     .distributed_graph = 3,
                     .world = 0x44000000,
                     .self = 0x44000001,
                     .comm_null = 0x04000000,
                     .type_null = 0x0c000000,
                     .byte = 0x4c00010d,
                     .no_op = 0x5800000e};

constexpr Abi kStandard{.name = "MPI-5",
                        .handle_mask = UINTPTR_MAX,
                        .handle_bytes = 8,
                        .status_bytes = 32,
                        .status_source_at = 0,
                        .count_layout = CountLayout::kOpaque,
                        .proc_null = -3,
                        .any_source = -1,
                        .any_tag = -2,
                        .root = -4,
                        .status_ignore = 0,
                        .in_place = 1,
                        .thread_multiple = 4096,
                        .error_truncate = 15,
                        .error_other = 16,
                        .cartesian = 211,
                        .graph = 212,
                        .distributed_graph = 213,
                        .world = 0x101,
                        .self = 0x102,
                        .comm_null = 0x100,
                        .type_null = 0x200,
                        .byte = 0x247,
                        .no_op = 0x3d};

Handle address_of(const char* variable) {
  return reinterpret_cast<Handle>(interpose::find_variable(variable));
}

Abi open_mpi() {
  return {.name = "Open MPI",
          .handle_mask = UINTPTR_MAX,
          .handle_bytes = 8,
          .status_bytes = 24,
          .status_source_at = 0,
          .count_layout = CountLayout::kOpenMpi,
          .proc_null = -2,
          .any_source = -1,
          .any_tag = -1,
          .root = -4,
          .status_ignore = 0,
          .in_place = 1,
          .thread_multiple = 3,
          .error_truncate = 15,
          .error_other = 16,
          .cartesian = 1,
          .graph = 2,
          .distributed_graph = 3,
          .world = address_of("ompi_mpi_comm_world"),
          .self = address_of("ompi_mpi_comm_self"),
          .comm_null = address_of("ompi_mpi_comm_null"),
          .type_null = address_of("ompi_mpi_datatype_null"),
          .byte = address_of("ompi_mpi_byte"),
          .no_op = address_of("ompi_mpi_op_no_op")};
}

// Libraries with an ABI of their own may have this function too, and answer -1.
bool speaks_standard_abi(const void* library) {
  const auto get_version =
      reinterpret_cast<int (*)(int*, int*)>(interpose::find_beside(library, "PMPI_Abi_get_version"));
  int major = -1;
  int minor = -1;
  return get_version != nullptr && get_version(&major, &minor) == 0 && major == 1;
}

}  // namespace

bool detect_library() {
  // Only the library that takes the calls decides: a process may have a second MPI loaded for another reason.
  const void* library = interpose::find_real_function("PMPI_Init");
  if (library == nullptr) return false;
  detected = library;
  if (speaks_standard_abi(library)) {
    abi = kStandard;
  } else if (interpose::find_beside(library, "ompi_mpi_comm_world") != nullptr) {
    abi = open_mpi();
  } else if (interpose::find_beside(library, "MPIR_Dup_fn") != nullptr) {  // mpi.h's MPI_DUP_FN expands to it
    abi = kMpich;
  } else {
    return false;
  }
  for (size_t i = 0; i < queries.size(); ++i) {
    queries[i] = reinterpret_cast<QueryFunction>(interpose::find_beside(library, kQueryNames[i]));
  }
  return true;
}

const void* served_library() {
  return detected != nullptr ? detected.load() : interpose::foresee_real_function("PMPI_Init");
}

bool ask_with_words(Query query, Word a, Word b, Word c, Word d, Word e) {
  const QueryFunction function = queries[static_cast<size_t>(query)];
  const int saved_errno = errno;
  const bool answered = function != nullptr && function(a, b, c, d, e) == 0;
  errno = saved_errno;
  return answered;
}

void verify_status_layout() {
  constexpr int64_t kBytes = 0x12'3456'789a;
  StatusStorage status{};
  if (!ask(Query::kStatus_set_elements_x, &status, abi.byte, kBytes) ||
      !ask(Query::kStatus_set_cancelled, &status, 1)) {
    return;
  }
  const Status seen = read_status(reinterpret_cast<Word>(&status));
  if (seen.bytes != kBytes || !seen.cancelled) abi.count_layout = CountLayout::kOpaque;
}

Status read_opaque_status(Word status) {
  int64_t bytes = 0;
  int cancelled = 0;
  ask(Query::kGet_elements_x, status, abi.byte, &bytes);
  ask(Query::kTest_cancelled, status, &cancelled);
  const Word source = status + abi.status_source_at;
  return {load<int>(source, 0), load<int>(source, 1), bytes > 0 ? bytes : 0, cancelled != 0};
}

}  // namespace strait::mpi
