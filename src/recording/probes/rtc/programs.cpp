#include "recording/probes/rtc/programs.h"

#include <algorithm>
#include <cstdlib>

#include "compiling/cache/compiled.h"
#include "compiling/cache/timeline.h"
#include "compiling/compiler/inputs.h"
#include "recording/format/rtc_event_types.h"
#include "recording/record/configuration.h"
#include "recording/record/definitions.h"
#include "recording/record/traced_call.h"

namespace strait::rtc {
namespace {

using cache::Outcome;
namespace event_types = format::rtc;

// Both compilers leave it to the caller to keep two threads off one program.
struct State {
  compiler::Request request;
  bool was_compiled = false;
  bool is_replayed = false;                        // from a hit until the program is compiled again
  compiler::CompileFunction* postponed = nullptr;  // from a hit until the real program has caught up
  compiler::Outputs outputs;                       // stays until the end: the program holds its lowered names
};

// Under the Guard, and never freed: exit handlers destroy programs.
std::map<Program, State>* states = nullptr;

pthread_once_t opening = PTHREAD_ONCE_INIT;
cache::Cache* process_cache = nullptr;

// Lack of memory leaves a program to the compiler alone.
template <class Work>
bool attempt(Work work) {
  const cache::Boundary boundary;
  try {
    work();
    return true;
  } catch (const std::exception&) {
    return false;
  }
}

cache::Cache* open_cache() {
  pthread_once(&opening, [] {
    attempt([] {
      if (record::number_in(cache::kInterceptVariable) == 0) return;
      // Never freed, since exit handlers may still compile.
      static auto* const kept = new std::shared_ptr(cache::Cache::open(cache::Options::from_environment()));
      process_cache = kept->get();
    });
  });
  return process_cache;
}

State* state_of(Program program) {
  const cache::Guard guard;
  if (states == nullptr) return nullptr;
  const auto found = states->find(program);
  return found != states->end() ? &found->second : nullptr;
}

void forget(Program program) {
  const cache::Guard guard;
  if (states != nullptr) states->erase(program);
}

bool are_texts(const char* const* texts, int count) {
  return count == 0 ||
         (count > 0 && texts != nullptr && std::find(texts, texts + count, nullptr) == texts + count);
}

// hipRTC keeps the value of a variable that has been removed. So once a process has changed one, nobody knows
// which are in force.
bool variables_are_steady(Vendor vendor) {
  static std::array<std::vector<std::string>*, 2> first_seen{};
  std::vector<std::string> now = compiler::altering_variables(vendor);
  const cache::Guard guard;
  std::vector<std::string>*& first = first_seen[static_cast<size_t>(vendor)];
  if (first == nullptr) first = new std::vector(now);
  if (*first != now) first->clear();
  return !first->empty();
}

// The outputs still come from the hit: the program may have their sizes, and another compile may differ.
void catch_up(Program program, State* state) {
  if (state == nullptr || state->postponed == nullptr) return;
  attempt([&] {
    const std::vector<const char*> options = compiler::pointers_to(state->request.options);
    std::exchange(state->postponed, nullptr)(program, static_cast<int>(options.size()), options.data());
  });
}

const compiler::Output* replayed(Program program, const char* kind, const void* destination) {
  State* state = state_of(program);
  if (state == nullptr || !state->is_replayed) return nullptr;
  const auto found = state->outputs.by_kind.find(kind);
  if (destination != nullptr && found != state->outputs.by_kind.end()) return &found->second;
  catch_up(program, state);
  return nullptr;
}

bool is_recording() { return record::configuration().log_folder[0] != '\0' && record::open_process_log(); }

void finish(record::TracedCall& call, Outcome outcome, uint64_t key_word, int status) {
  call.stop_clock();
  if (is_recording()) {
    call.note(event_types::kResult, {record::text_id(event_types::kResults[static_cast<size_t>(outcome)]),
                                     static_cast<int64_t>(key_word)});
  }
  call.leave(status);
}

}  // namespace

int create_program(compiler::CreateFunction* real, Vendor vendor, Program* program, const char* source,
                   const char* name, int count, const char* const* headers, const char* const* header_names) {
  const int status = real(program, source, name, count, headers, header_names);
  if (status != 0 || program == nullptr) return status;
  forget(*program);
  if (source == nullptr || !are_texts(headers, count) || !are_texts(header_names, count)) return status;
  attempt([&] {
    variables_are_steady(vendor);
    State state{{source,
                 name != nullptr ? name : "",
                 {header_names, header_names + count},
                 {headers, headers + count}}};
    const cache::Guard guard;
    if (states == nullptr) states = new std::map<Program, State>;
    states->emplace(*program, std::move(state));
  });
  return status;
}

int destroy_program(int (*real)(Program*), Program* program) {
  if (program != nullptr) forget(*program);
  return real(program);
}

int add_expression(int (*real)(Program, const char*), Program program, const char* expression) {
  State* state = state_of(program);
  catch_up(program, state);
  const int status = real(program, expression);
  if (status == 0 && state != nullptr && !state->was_compiled && expression != nullptr &&
      !attempt([&] { state->request.expressions.emplace_back(expression); })) {
    forget(program);
  }
  return status;
}

int compile_program(compiler::CompileFunction* real, const Caller& caller, Program program, int count,
                    const char* const* options) {
  State* state = state_of(program);
  catch_up(program, state);
  if (state != nullptr) state->is_replayed = false;
  const bool is_first =
      state != nullptr && !std::exchange(state->was_compiled, true) && are_texts(options, count);
  const bool is_traced = is_recording();
  record::TracedCall call;
  if (is_traced) {
    call = {event_types::kCalls[static_cast<size_t>(caller.vendor)],
            reinterpret_cast<uintptr_t>(caller.address),
            {state != nullptr && !state->request.name.empty() ? record::text_id(state->request.name) : 0}};
  }

  std::optional<int> status;
  const auto compile = [&] { return *(status = real(program, count, options)); };
  Outcome outcome = Outcome::kUncached;
  uint64_t key_word = 0;
  if (is_first) {
    attempt([&] {
      const compiler::Library library(caller.vendor, reinterpret_cast<const void*>(real));
      state->request.options.assign(options, options + count);
      if (is_traced) key_word = cache::first_word(compiler::digest_request(library, state->request));
      if (open_cache() == nullptr || !caller.is_intercepted(library) ||
          !variables_are_steady(caller.vendor)) {
        return;
      }
      cache::CompileResult result =
          cache::compile_cached(*process_cache, library, program, state->request, compile);
      outcome = result.outcome;
      if (!result.replayed) return;
      state->outputs = std::move(*result.replayed);
      state->is_replayed = true;
      state->postponed = real;
      status = 0;
    });
  }
  const int answer = status ? *status : compile();
  finish(call, answer != 0 ? Outcome::kFailed : outcome, key_word, answer);
  return answer;
}

int get_size(int (*real)(Program, size_t*), const char* kind, Program program, size_t* size) {
  const compiler::Output* output = replayed(program, kind, size);
  if (output == nullptr) return real(program, size);
  if (output->size_status == 0) *size = output->bytes.size();
  return output->size_status;
}

int get_bytes(int (*real)(Program, char*), const char* kind, Program program, char* bytes) {
  const compiler::Output* output = replayed(program, kind, bytes);
  if (output == nullptr) return real(program, bytes);
  if (output->status == 0) output->bytes.copy(bytes, output->bytes.size());
  return output->status;
}

int get_lowered_name(int (*real)(Program, const char*, const char**), Program program, const char* expression,
                     const char** lowered) {
  State* state = state_of(program);
  if (state != nullptr && state->is_replayed && expression != nullptr && lowered != nullptr) {
    for (const auto& [known, name] : state->outputs.lowered_names) {
      if (known != expression) continue;
      *lowered = name.c_str();
      return 0;
    }
  }
  catch_up(program, state);
  return real(program, expression, lowered);
}

}  // namespace strait::rtc

void strait_hook_compile_begin(strait_hook_compile* request, const void* caller) {
  using strait::record::TracedCall;
  static_assert(sizeof(TracedCall) <= sizeof *request);
  auto* call = new (request) TracedCall;
  if (strait::rtc::is_recording()) {
    *call = {strait::format::rtc::kCalls.back(), reinterpret_cast<uintptr_t>(caller), {}};
  }
}

void strait_hook_compile_end(strait_hook_compile* request, uint64_t key_word, int outcome) {
  const auto result = static_cast<strait::cache::Outcome>(outcome);
  strait::rtc::finish(*reinterpret_cast<strait::record::TracedCall*>(request), result, key_word,
                      result == strait::cache::Outcome::kFailed ? 1 : 0);
}
