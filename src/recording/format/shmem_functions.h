// OpenSHMEM's functions. A row stands for one function for each of its types, and for their shmem_ctx_ forms.
// The exports, the event types and the names in filters follow from it.
#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <string_view>

#include "recording/format/event_type.h"

namespace strait::format::shmem {

inline constexpr const char* kLayer = "shmem";
inline constexpr Meaning kMeaning{Paradigm::kPgas};
// For each function, 1 to skip it. Empty for the default categories.
inline constexpr const char* kSkippedVariable = "_STRAIT_SKIPPED_SHMEM";

enum class Category : uint8_t { kInit, kSync, kRma, kCollective, kReduction, kAtomics, kMemory };
inline constexpr auto kCategoryNames =
    std::to_array<std::string_view>({"init", "sync", "rma", "collective", "reduction", "atomics", "memory"});

constexpr bool is_traced_by_default(Category category) { return category < Category::kAtomics; }

enum class Effect : uint8_t {
  kNone,
  kQuiet,
  kWait,
  kPut,
  kGet,
  kFetch,  // sends an operand, and gets the old value
  kCompareAndSwap,
  kBroadcast,
  kCollect,  // the other PEs' blocks have sizes of their own
  kFixedCollect,
  kAllToAll,
  kReduce,
  kBarrier,
  kSplitTeam,
  kTest,      // 0 means that it found nothing
  kTestAny,   // SIZE_MAX does
  kTestLock,  // anything but 0 does
  kJoin,
  kLeave,
  kCreateTeamContext,
  kDestroyContext,
  kDestroyTeam,
};

// All the PEs of a team or an active set make such calls, in one order.
constexpr bool is_collective(Effect effect) {
  return effect >= Effect::kBroadcast && effect <= Effect::kSplitTeam;
}

struct Type {
  std::string_view name;
  uint8_t bytes = 0;
  std::string_view floating;  // its name in C, if a value of it is not passed as a word
};

// clang-format off
inline constexpr auto kTypes = std::to_array<Type>({
  {""},
  {"float", 4, "float"}, {"double", 8, "double"}, {"longdouble", sizeof(long double), "long double"},
  {"char", 1}, {"schar", 1}, {"short", 2}, {"int", 4}, {"long", 8}, {"longlong", 8},
  {"uchar", 1}, {"ushort", 2}, {"uint", 4}, {"ulong", 8}, {"ulonglong", 8},
  {"int8", 1}, {"int16", 2}, {"int32", 4}, {"int64", 8}, {"uint8", 1}, {"uint16", 2}, {"uint32", 4}, {"uint64", 8},
  {"size", 8}, {"ptrdiff", 8}, {"complexf", 8}, {"complexd", 16},
  {"mem", 1}, {"8", 1}, {"16", 2}, {"32", 4}, {"64", 8}, {"128", 16},
});
// clang-format on

using TypeSet = uint64_t;  // a bit for each of kTypes
inline constexpr TypeSet kUntyped = 1;

struct Row {
  std::string_view pattern;  // * is the type's name
  Category category;
  // A letter for each parameter, then = if the result is a value of the type:
  //   -  not recorded       v  a value of the type     n  elements, as size_t    i  elements, as int
  //   p  the other PE       d  stride at the target    s  stride at the source   z  size      k  count
  //   t  team               r  root                    F, L, N  an active set's first PE, log stride and size
  //   o  where a new team is put
  std::string_view signature;
  Effect effect = Effect::kNone;
  TypeSet types = kUntyped;
  bool has_context_form = false;
  // Counted here, since at run time popcount would need libgcc.
  size_t type_count = static_cast<size_t>(std::popcount(types));

  [[nodiscard]] constexpr size_t function_count() const { return type_count * (has_context_form ? 2 : 1); }
};

constexpr Does what_it_does(const Row& row) {
  using enum Operation;
  switch (row.effect) {
    case Effect::kQuiet: return kFlush;
    case Effect::kWait: return {kOtherOneSided, kMayWait};
    case Effect::kPut: return kPut;
    case Effect::kGet: return kGet;
    case Effect::kFetch: return kFetchAndOperate;
    case Effect::kCompareAndSwap: return kCompareAndSwap;
    case Effect::kBroadcast: return {kBroadcast, kMayWait};
    case Effect::kCollect: return {kAllGather, kMayWait | kVaryingCounts};
    case Effect::kFixedCollect: return {kAllGather, kMayWait};
    case Effect::kAllToAll: return {kAllToAll, kMayWait};
    case Effect::kReduce: return {kAllReduce, kMayWait};
    case Effect::kBarrier: return {kBarrier, kMayWait};
    case Effect::kSplitTeam: return {kCreateCommunicator, kMayWait};
    case Effect::kDestroyTeam: return {kFreeCommunicator, kMayWait};
    case Effect::kJoin: return {kJoin, kSetUp};
    case Effect::kLeave: return {kLeave, kSetUp};
    default:
      // The symmetric heap has a barrier in each call.
      if (row.category == Category::kMemory) return {kOther, kMayWait};
      return row.category == Category::kSync ? kOtherOneSided : kOther;
  }
}

namespace table {
using enum Category;
using enum Effect;

constexpr TypeSet types(std::initializer_list<std::string_view> names) {
  TypeSet set = 0;
  for (const std::string_view name : names) {
    size_t index = 0;
    while (kTypes[index].name != name) ++index;
    set |= TypeSet{1} << index;
  }
  return set;
}

inline constexpr TypeSet kOld = types({"int", "long", "longlong"});
inline constexpr TypeSet kReal = types({"float", "double"});
inline constexpr TypeSet kComplex = types({"complexf", "complexd"});
inline constexpr TypeSet kBits = types({"uint", "ulong", "ulonglong", "int32", "int64", "uint32", "uint64"});
inline constexpr TypeSet kAtomic = kOld | kBits | types({"size", "ptrdiff"});
inline constexpr TypeSet kWaited = kAtomic | types({"short", "ushort"});
inline constexpr TypeSet kSmall = types({"uchar", "ushort", "int8", "int16", "uint8", "uint16"});
inline constexpr TypeSet kAll = kWaited | kReal | kSmall | types({"longdouble", "char", "schar"});
inline constexpr TypeSet kOldIntegers = kOld | types({"short"});
inline constexpr TypeSet kOldNumbers = kOldIntegers | kReal | types({"longdouble"});
inline constexpr TypeSet kMasks = kBits | kSmall | types({"int", "longlong", "size"});
inline constexpr TypeSet kBytes = types({"mem"});
inline constexpr TypeSet kWords = types({"32", "64"});
inline constexpr TypeSet kSized = kWords | types({"8", "16", "128"});
inline constexpr bool kContext = true;

// The names my_pe and num_pes are left out: other libraries have variables of those names.
// clang-format off
inline constexpr auto kRows = std::to_array<Row>({
  {"shmem_init",                      kInit, "", kJoin},
  {"shmem_init_thread",               kInit, "--", kJoin},
  {"start_pes",                       kInit, "-", kJoin},
  {"shmem_finalize",                  kInit, "", kLeave},
  {"shmem_global_exit",               kInit, "-"},
  {"shmem_my_pe",                     kInit, ""},
  {"shmem_n_pes",                     kInit, ""},
  {"shmem_ctx_create",                kInit, "--"},
  {"shmem_ctx_destroy",               kInit, "-", kDestroyContext},
  {"shmem_team_create_ctx",           kInit, "t--", kCreateTeamContext},
  {"shmem_team_split_strided",        kInit, "t-----o", kSplitTeam},
  {"shmem_team_split_2d",             kInit, "t---o--o", kSplitTeam},
  {"shmem_team_destroy",              kInit, "t", kDestroyTeam},

  {"shmem_quiet",                     kSync, "", kQuiet, kUntyped, kContext},
  {"shmem_fence",                     kSync, "", kNone, kUntyped, kContext},
  {"shmem_barrier_all",               kSync, "", kBarrier},
  {"shmem_barrier",                   kSync, "FLN-", kBarrier},
  {"shmem_sync_all",                  kSync, "", kBarrier},
  {"shmem_sync",                      kSync, "FLN-", kBarrier},
  {"shmem_sync_deprecated",           kSync, "FLN-", kBarrier},
  {"shmem_team_sync",                 kSync, "t", kBarrier},
  {"shmem_set_lock",                  kSync, "-", kWait},
  {"shmem_clear_lock",                kSync, "-"},
  {"shmem_test_lock",                 kSync, "-", kTestLock},
  {"shmem_wait",                      kSync, "--", kWait},
  {"shmem_wait_until",                kSync, "---", kWait},
  {"shmem_signal_wait_until",         kSync, "---", kWait},
  {"shmem_*_wait",                    kSync, "--", kWait, kOldIntegers},
  {"shmem_*_wait_until",              kSync, "---", kWait, kWaited},
  {"shmem_*_wait_until_all",          kSync, "-k---", kWait, kWaited},
  {"shmem_*_wait_until_any",          kSync, "-k---", kWait, kWaited},
  {"shmem_*_wait_until_some",         kSync, "-k----", kWait, kWaited},
  {"shmem_*_wait_until_all_vector",   kSync, "-k---", kWait, kWaited},
  {"shmem_*_wait_until_any_vector",   kSync, "-k---", kWait, kWaited},
  {"shmem_*_wait_until_some_vector",  kSync, "-k----", kWait, kWaited},
  {"shmem_*_test",                    kSync, "---", kTest, kWaited},
  {"shmem_*_test_all",                kSync, "-k---", kTest, kWaited},
  {"shmem_*_test_any",                kSync, "-k---", kTestAny, kWaited},
  {"shmem_*_test_some",               kSync, "-k----", kTest, kWaited},
  {"shmem_*_test_all_vector",         kSync, "-k---", kTest, kWaited},
  {"shmem_*_test_any_vector",         kSync, "-k---", kTestAny, kWaited},
  {"shmem_*_test_some_vector",        kSync, "-k----", kTest, kWaited},

  {"shmem_*_p",                       kRma, "-vp", kPut, kAll, kContext},
  {"shmem_*_put",                     kRma, "--np", kPut, kAll, kContext},
  {"shmem_put*",                      kRma, "--np", kPut, kSized | kBytes, kContext},
  {"shmem_*_put_nbi",                 kRma, "--np", kPut, kAll, kContext},
  {"shmem_put*_nbi",                  kRma, "--np", kPut, kSized | kBytes, kContext},
  {"shmem_*_iput",                    kRma, "--dsnp", kPut, kAll, kContext},
  {"shmem_iput*",                     kRma, "--dsnp", kPut, kSized, kContext},
  {"shmem_*_put_signal",              kRma, "--n---p", kPut, kAll, kContext},
  {"shmem_put*_signal",               kRma, "--n---p", kPut, kSized | kBytes, kContext},
  {"shmem_*_put_signal_nbi",          kRma, "--n---p", kPut, kAll, kContext},
  {"shmem_put*_signal_nbi",           kRma, "--n---p", kPut, kSized | kBytes, kContext},
  {"shmem_*_g",                       kRma, "-p=", kGet, kAll, kContext},
  {"shmem_*_get",                     kRma, "--np", kGet, kAll, kContext},
  {"shmem_get*",                      kRma, "--np", kGet, kSized | kBytes, kContext},
  {"shmem_*_get_nbi",                 kRma, "--np", kGet, kAll, kContext},
  {"shmem_get*_nbi",                  kRma, "--np", kGet, kSized | kBytes, kContext},
  {"shmem_*_iget",                    kRma, "--dsnp", kGet, kAll, kContext},
  {"shmem_iget*",                     kRma, "--dsnp", kGet, kSized, kContext},

  {"shmem_broadcast*",                kCollective, "--nrFLN-", kBroadcast, kWords},
  {"shmem_collect*",                  kCollective, "--nFLN-", kCollect, kWords},
  {"shmem_fcollect*",                 kCollective, "--nFLN-", kFixedCollect, kWords},
  {"shmem_alltoall*",                 kCollective, "--nFLN-", kAllToAll, kWords},
  {"shmem_alltoalls*",                kCollective, "--dsnFLN-", kAllToAll, kWords},
  {"shmem_*_broadcast",               kCollective, "t--nr", kBroadcast, kAll},
  {"shmem_broadcast*",                kCollective, "t--nr", kBroadcast, kBytes},
  {"shmem_*_collect",                 kCollective, "t--n", kCollect, kAll},
  {"shmem_collect*",                  kCollective, "t--n", kCollect, kBytes},
  {"shmem_*_fcollect",                kCollective, "t--n", kFixedCollect, kAll},
  {"shmem_fcollect*",                 kCollective, "t--n", kFixedCollect, kBytes},
  {"shmem_*_alltoall",                kCollective, "t--n", kAllToAll, kAll},
  {"shmem_alltoall*",                 kCollective, "t--n", kAllToAll, kBytes},
  {"shmem_*_alltoalls",               kCollective, "t--dsn", kAllToAll, kAll},
  {"shmem_alltoalls*",                kCollective, "t--dsn", kAllToAll, kBytes},

  {"shmem_*_and_to_all",              kReduction, "--iFLN--", kReduce, kOldIntegers},
  {"shmem_*_or_to_all",               kReduction, "--iFLN--", kReduce, kOldIntegers},
  {"shmem_*_xor_to_all",              kReduction, "--iFLN--", kReduce, kOldIntegers},
  {"shmem_*_max_to_all",              kReduction, "--iFLN--", kReduce, kOldNumbers},
  {"shmem_*_min_to_all",              kReduction, "--iFLN--", kReduce, kOldNumbers},
  {"shmem_*_sum_to_all",              kReduction, "--iFLN--", kReduce, kOldNumbers | kComplex},
  {"shmem_*_prod_to_all",             kReduction, "--iFLN--", kReduce, kOldNumbers | kComplex},
  {"shmem_*_and_reduce",              kReduction, "t--n", kReduce, kMasks},
  {"shmem_*_or_reduce",               kReduction, "t--n", kReduce, kMasks},
  {"shmem_*_xor_reduce",              kReduction, "t--n", kReduce, kMasks},
  {"shmem_*_max_reduce",              kReduction, "t--n", kReduce, kAll},
  {"shmem_*_min_reduce",              kReduction, "t--n", kReduce, kAll},
  {"shmem_*_sum_reduce",              kReduction, "t--n", kReduce, kAll | kComplex},
  {"shmem_*_prod_reduce",             kReduction, "t--n", kReduce, kAll | kComplex},

  {"shmem_*_atomic_set",              kAtomics, "-vp", kPut, kAtomic | kReal, kContext},
  {"shmem_*_atomic_add",              kAtomics, "-vp", kPut, kAtomic, kContext},
  {"shmem_*_atomic_inc",              kAtomics, "-p", kPut, kAtomic, kContext},
  {"shmem_*_atomic_and",              kAtomics, "-vp", kPut, kBits | kOld, kContext},
  {"shmem_*_atomic_or",               kAtomics, "-vp", kPut, kBits | kOld, kContext},
  {"shmem_*_atomic_xor",              kAtomics, "-vp", kPut, kBits | kOld, kContext},
  {"shmem_*_atomic_fetch",            kAtomics, "-p=", kGet, kAtomic | kReal, kContext},
  {"shmem_*_atomic_swap",             kAtomics, "-vp=", kFetch, kAtomic | kReal, kContext},
  {"shmem_*_atomic_compare_swap",     kAtomics, "-vvp=", kCompareAndSwap, kAtomic, kContext},
  {"shmem_*_atomic_fetch_add",        kAtomics, "-vp=", kFetch, kAtomic, kContext},
  {"shmem_*_atomic_fetch_inc",        kAtomics, "-p=", kFetch, kAtomic, kContext},
  {"shmem_*_atomic_fetch_and",        kAtomics, "-vp=", kFetch, kBits | kOld, kContext},
  {"shmem_*_atomic_fetch_or",         kAtomics, "-vp=", kFetch, kBits | kOld, kContext},
  {"shmem_*_atomic_fetch_xor",        kAtomics, "-vp=", kFetch, kBits | kOld, kContext},
  {"shmem_*_atomic_fetch_nbi",        kAtomics, "--p", kGet, kAtomic | kReal, kContext},
  {"shmem_*_atomic_swap_nbi",         kAtomics, "--vp", kFetch, kAtomic | kReal, kContext},
  {"shmem_*_atomic_compare_swap_nbi", kAtomics, "--vvp", kCompareAndSwap, kAtomic, kContext},
  {"shmem_*_atomic_fetch_add_nbi",    kAtomics, "--vp", kFetch, kAtomic, kContext},
  {"shmem_*_atomic_fetch_inc_nbi",    kAtomics, "--p", kFetch, kAtomic, kContext},
  {"shmem_*_atomic_fetch_and_nbi",    kAtomics, "--vp", kFetch, kBits, kContext},
  {"shmem_*_atomic_fetch_or_nbi",     kAtomics, "--vp", kFetch, kBits, kContext},
  {"shmem_*_atomic_fetch_xor_nbi",    kAtomics, "--vp", kFetch, kBits, kContext},
  {"shmem_*_set",                     kAtomics, "-vp", kPut, kOld | kReal},
  {"shmem_*_add",                     kAtomics, "-vp", kPut, kOld},
  {"shmem_*_inc",                     kAtomics, "-p", kPut, kOld},
  {"shmem_*_fetch",                   kAtomics, "-p=", kGet, kOld | kReal},
  {"shmem_*_swap",                    kAtomics, "-vp=", kFetch, kOld | kReal},
  {"shmem_*_cswap",                   kAtomics, "-vvp=", kCompareAndSwap, kOld},
  {"shmem_*_fadd",                    kAtomics, "-vp=", kFetch, kOld},
  {"shmem_*_finc",                    kAtomics, "-p=", kFetch, kOld},

  {"shmem_malloc",                    kMemory, "z"},
  {"shmem_malloc_with_hints",         kMemory, "z-"},
  {"shmem_calloc",                    kMemory, "kz"},
  {"shmem_align",                     kMemory, "-z"},
  {"shmem_realloc",                   kMemory, "-z"},
  {"shmem_free",                      kMemory, "-"},
  {"shmalloc",                        kMemory, "z"},
  {"shmemalign",                      kMemory, "-z"},
  {"shrealloc",                       kMemory, "-z"},
  {"shfree",                          kMemory, "-"},
});
// clang-format on
}  // namespace table

using table::kRows;

inline constexpr size_t kFunctionCount = [] {
  size_t count = 0;
  for (const Row& row : kRows) count += row.function_count();
  return count;
}();
static_assert(kFirstShmemEventType + kFunctionCount <= kMaxEventTypes);

struct Function {
  const Row& row;
  const Type& type;
  bool has_context;  // as a parameter before the row's

  [[nodiscard]] constexpr std::string_view parameters() const {
    return {row.signature.data(), row.signature.size() - (row.signature.ends_with('=') ? 1 : 0)};
  }

  [[nodiscard]] constexpr decltype(EventType::name) name() const {
    decltype(EventType::name) name{};
    char* end = name.data();
    const auto add = [&](std::string_view part) { end = std::copy(part.begin(), part.end(), end); };
    std::string_view pattern = row.pattern;
    if (has_context) {
      add("shmem_ctx_");
      pattern.remove_prefix(std::string_view("shmem_").size());
    }
    for (const char& letter : pattern) add(letter == '*' ? type.name : std::string_view(&letter, 1));
    return name;
  }
};

// The index is below kFunctionCount.
constexpr Function function_at(size_t index) {
  const Row* row = kRows.data();
  for (; index >= row->function_count(); ++row) index -= row->function_count();
  TypeSet types = row->types;
  for (size_t skipped = 0; skipped < index % row->type_count; ++skipped) types &= types - 1;
  return {*row, kTypes[static_cast<size_t>(std::countr_zero(types))], index >= row->type_count};
}

}  // namespace strait::format::shmem
