#include "recording/python/interpreter.h"

#include <dlfcn.h>

#include <array>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "recording/interpose/real_symbol.h"
#include "recording/interpose/symbol_tables.h"
#include "recording/python/code.h"
#include "recording/python/evaluator.h"
#include "recording/python/frame_tree.h"
#include "recording/python/python.h"
#include "recording/python/thread_count.h"
#include "recording/record/definitions.h"
#include "recording/record/loaded_code.h"
#include "recording/record/messages.h"

namespace strait::python {
namespace {

using interpose::Library;
using interpose::SymbolTables;

interpose::Segment extent;
// These outlast the library, as samples of it may.
interpose::Segment evaluator;
interpose::Segment cold_evaluator;
std::array<char, 128> unknown_build;
std::atomic<bool> owes_note = false;

// A program that refers to a library's variable has the copy that counts.
uintptr_t variable(const SymbolTables& symbols, const char* name) {
  const Library program = interpose::find_library([](const Library& /*library*/) { return true; });
  void* copy = SymbolTables(program).definition_of(name);
  return reinterpret_cast<uintptr_t>(copy != nullptr ? copy : symbols.definition_of(name));
}

template <class Function>
bool bind(Function*& function, const SymbolTables& symbols, const char* name) {
  function = reinterpret_cast<Function*>(symbols.definition_of(name));
  return function != nullptr;
}

// The version reads "3.12.3 (main, ...". Layouts still change in a version such as "3.14.0b1".
const Layout* layout_of_release(const char* version) {
  if (std::strncmp(version, "3.", 2) != 0) return nullptr;
  char* end = nullptr;
  const auto minor = static_cast<int>(std::strtol(version + 2, &end, 10));
  end += std::strspn(end, ".0123456789+");
  return *end == ' ' ? layout_of(minor) : nullptr;
}

// Free threading and the tracing of references both give every object a longer header.
bool has_usual_objects(const Interpreter& found) {
  return load(found.code_type + kTypeObjectBytes) == found.layout->code.bytes;
}

// Strait hears of it through a function of libc's that it replaces, but not under RTLD_DEEPBIND.
bool announces_unloading(const SymbolTables& symbols) {
  const uintptr_t* slot = symbols.slot_of(interpose::kBindingWitness);
  if (slot == nullptr) return false;
  const Library bound = interpose::library_at(reinterpret_cast<const void*>(*slot));
  return SymbolTables(bound).definition_of("gnu_get_libc_version") == nullptr;
}

void decline(const char* kind, const char* version) {
  if (unknown_build[0] != '\0') return;
  std::snprintf(unknown_build.data(), unknown_build.size(), "%s%.*s", kind,
                static_cast<int>(std::strcspn(version, " ")), version);
  owes_note = true;
  is_loaded = true;
}

void adopt(const Library& library, const SymbolTables& symbols, void* evaluate, const char* version) {
  Interpreter found{.layout = layout_of_release(version),
                    .code_type = variable(symbols, "PyCode_Type"),
                    .runtime = variable(symbols, "_PyRuntime")};
  if (found.layout == nullptr) return decline("Python ", version);
  if (std::strstr(version, "free-threading") != nullptr) return decline("free-threaded Python ", version);
  if (symbols.definition_of("_Py_NegativeRefcount") != nullptr) {
    return decline("a debug build of Python ", version);
  }
  const int minor = found.layout->minor;
  Dl_info info{};
  const ElfW(Sym)* symbol = nullptr;
  if (!has_usual_objects(found) || !bind(found.own_thread_state, symbols, "PyGILState_GetThisThreadState") ||
      !bind(found.main_interpreter, symbols, "PyInterpreterState_Main") ||
      !bind(found.first_thread_state, symbols, "PyInterpreterState_ThreadHead") ||
      !bind(found.is_finalizing, symbols, minor < 13 ? "_Py_IsFinalizing" : "Py_IsFinalizing") ||
      (minor < 12 && !bind(found.gil_holder, symbols, "_PyThreadState_UncheckedGet")) ||
      dladdr1(evaluate, &info, reinterpret_cast<void**>(const_cast<ElfW(Sym)**>(&symbol)), RTLD_DL_SYMENT) ==
          0 ||
      symbol == nullptr) {
    return decline("an unusual build of Python ", version);
  }
  if (library.path[0] != '\0' && !announces_unloading(symbols)) interpose::pin_library_at(evaluate);
  note_starting_folder();
  const CodeLock lock;
  extent = library.extent();
  evaluator = {reinterpret_cast<uintptr_t>(evaluate), symbol->st_size};
  cold_evaluator = find_cold_part(evaluator);
  interpreter = found;
  watch_code_objects();
  is_loaded = true;
}

}  // namespace

constinit std::atomic<bool> is_loaded = false;
constinit Interpreter interpreter{};

void meet_library(const Library& library) {
  if (library.segments.empty() || extent.start == library.extent().start) return;
  const SymbolTables symbols(library);
  if (symbols.definition_of("pypy_main_startup") != nullptr) return decline("PyPy", "");
  const char* (*version)() = nullptr;
  if (symbols.definition_of("PyCode_Type") == nullptr) return;
  // A program's own copy of that variable says nothing.
  if (!bind(version, symbols, "Py_GetVersion")) return;
  // This function came with the warning, in 3.12.
  if (symbols.definition_of("PyErr_GetRaisedException") != nullptr) hide_own_threads(symbols);
  // Extension modules sometimes link the library into a Python that does not use it.
  if (interpreter.layout != nullptr) return;
  void* evaluate = symbols.definition_of("_PyEval_EvalFrameDefault");
  if (evaluate == nullptr) return decline("Python ", version());
  adopt(library, symbols, evaluate, version());
}

void leave_library(const void* address) {
  if (!extent.holds(reinterpret_cast<uintptr_t>(address))) return;
  const CodeLock lock;
  is_loaded = false;
  interpreter.layout = nullptr;
  extent = {};
  forget_code_objects();
}

bool is_interpreters(uintptr_t address) {
  return record::module_start(address) == record::module_start(evaluator.start);
}

void define_interpreter() {
  const record::DefinedModule module = record::module_at(evaluator.start);
  for (const interpose::Segment part : {cold_evaluator, evaluator}) {
    if (part.bytes == 0) continue;
    const auto start = static_cast<int64_t>(part.start - module.base);
    record::define(format::Definition::kInterpreter,
                   {module.id, start, start + static_cast<int64_t>(part.bytes)});
  }
}

void note_unknown_build() {
  if (!owes_note || !record::open_process_log() || !owes_note.exchange(false)) return;
  if (interpreter.layout != nullptr) return;
  is_loaded = false;
  record::give_notice(
      "python",
      "stacks have no Python frames, because this is %s. Strait reads those of CPython 3.%d to "
      "3.%d, in release builds that have the GIL.",
      unknown_build.data(), kLayouts.front().minor, kLayouts.back().minor);
}

}  // namespace strait::python
