#include "recording/probes/ucx/library.h"

#include <dlfcn.h>

#include <atomic>

#include "recording/interpose/own_code.h"
#include "recording/interpose/real_symbol.h"
#include "recording/interpose/wrappers.h"
#include "recording/probes/ucx/call.h"
#include "recording/record/detours.h"
#include "recording/record/messages.h"
#include "recording/record/word_map.h"

namespace strait::ucx {

std::array<void*, format::ucx::kFunctions.size()> real_functions;

namespace {

// A copy is known by this function.
constexpr const char* kInit = "ucp_init_version";

std::atomic<void*> first_copy = nullptr;
std::atomic<void*> offered_copy = nullptr;  // the one for which wrappers have been given out as pointers
std::atomic<bool> several_copies = false;
std::atomic<bool> moved_data = false;

// What the loader has said, by site and by the address of the name that was looked up.
constinit record::WordMap answers;
constinit record::WordMap sites_of_answers;
constexpr Word kNo = 1;
constexpr Word kYes = 2;

template <class Ask>
Word remember(uintptr_t site, const char* name, Ask ask) {
  const uint64_t key = record::mix_bits(site) ^ reinterpret_cast<uintptr_t>(name);
  if (const Word known = answers.get(key)) return known;
  const record::Undisturbed undisturbed;
  const Word answer = ask();
  if (record::Locked::any_by_this_thread()) return answer;
  sites_of_answers.set(key, site);
  answers.set(key, answer);
  return answer;
}

void forget_answers(interpose::Segment code) {
  answers.clear_where(
      [&](uint64_t key) { return code.holds(record::original_return_address(sites_of_answers.get(key))); });
}

Word missing_function() { return static_cast<Word>(kUnsupported); }

// As the loader would choose: a global definition, and else one among the caller's own dependencies. Under
// RTLD_DEEPBIND it is the other way round. Its library then stays loaded, since the address is kept.
void* find_linked(const char* name, const void* caller) {
  void* real = dlsym(RTLD_NEXT, name);
  void* own = interpose::find_beside(caller, name);
  // A caller that links no copy got a pointer, perhaps before another copy became global.
  if (own == nullptr && offered_copy != nullptr && offered_copy != dlsym(RTLD_NEXT, kInit)) {
    real = interpose::find_beside(offered_copy, name);
  }
  if (own != nullptr && (real == nullptr || interpose::binds_deeply(caller))) real = own;
  if (real == nullptr) return interpose::find_real_function(name);
  interpose::pin_library_at(real);
  return real;
}

void note_copy(void* copy) {
  void* first = nullptr;
  if (first_copy.compare_exchange_strong(first, copy) || first == copy) return;
  several_copies = true;
  for (void*& known : real_functions) std::atomic_ref(known).store(nullptr);
}

// The wrapper may be called from anywhere, so it stands only for one copy.
void* substitute(const char* name, void* real, const void* caller) {
  void* copy = interpose::find_beside(real, kInit);
  if (copy == nullptr) return real;
  if (void* none = nullptr;
      interpose::foresee_real_function(name) == real && offered_copy.compare_exchange_strong(none, copy)) {
    interpose::pin_library_at(copy);
    note_copy(copy);
  }
  return offered_copy == copy && find_linked(name, caller) == real ? interpose::own_export(name) : nullptr;
}

void* look_up(const char* name, uintptr_t site) {
  const Word found = remember(site, name, [&] {
    void* real = find_linked(name, reinterpret_cast<const void*>(site));
    return real != nullptr ? reinterpret_cast<Word>(real) : kNo;
  });
  return found != kNo ? reinterpret_cast<void*>(found) : nullptr;
}

[[gnu::constructor]] void prepare() {
  pthread_atfork(nullptr, nullptr, [] {
    answers.abandon();
    sites_of_answers.abandon();
  });
}

}  // namespace

STRAIT_WRAPPERS(ucx){.substitute = substitute, .forget_callers = forget_answers};

void* find_function(const char* name, uintptr_t site) {
  if (void* real = look_up(name, site)) return real;
  const record::Undisturbed undisturbed;
  record::say_once(record::Severity::kError, name,
                   "the program called %s, which none of its libraries has. The call returns an error.",
                   name);
  return reinterpret_cast<void*>(&missing_function);
}

void* find_function(Operation operation, uintptr_t site) {
  void* real = find_function(function_of(operation).event_type.name.data(), site);
  if (real == reinterpret_cast<void*>(&missing_function)) return real;
  if (moves_data(operation) && !moved_data) moved_data = true;
  if (several_copies) return real;
  const std::atomic_ref known(real_functions[static_cast<size_t>(operation)]);
  known = real;
  if (several_copies) known = nullptr;  // another thread has just started one
  return real;
}

bool library_has(Operation operation, uintptr_t site) {
  return std::atomic_ref(real_functions[static_cast<size_t>(operation)]) != nullptr ||
         look_up(function_of(operation).event_type.name.data(), site) != nullptr;
}

bool is_internal(uintptr_t site) {
  const auto* address = reinterpret_cast<const void*>(site);
  if (interpose::is_ours(address)) return true;
  // Another tool may stand in for an operation, but has no reason to for this.
  const char* name = "ucp_get_version";
  const auto defines_name = [&] {
    const void* found = interpose::find_beside(address, name);
    return found != nullptr && interpose::library_name_at(found) == interpose::library_name_at(address) ? kYes
                                                                                                        : kNo;
  };
  return remember(site, name, defines_name) == kYes;
}

bool has_moved_data() { return moved_data; }

// Every use of a copy begins here.
STRAIT_UCX_EXPORT(ucp_init_version, (Word major, Word minor, Word parameters, Word settings, Word context)) {
  void* real = find_function(kInit, STRAIT_SITE);
  note_copy(real);
  return call_function(real, major, minor, parameters, settings, context);
}

}  // namespace strait::ucx
