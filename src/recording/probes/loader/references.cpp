#include "recording/probes/loader/references.h"

#include <dlfcn.h>

#include <string_view>

#include "recording/interpose/own_code.h"
#include "recording/interpose/real_symbol.h"
#include "recording/interpose/symbol_tables.h"
#include "recording/probes/loader/probes.h"

namespace strait::loader {
namespace {

using interpose::Library;
using interpose::Reference;
using interpose::SymbolTables;

void* value_of(const Reference& reference) {
  return reinterpret_cast<void*>(__atomic_load_n(reference.slot, __ATOMIC_RELAXED));
}

const void* address_in(const Library& library) {
  return reinterpret_cast<const void*>(library.extent().start);
}

bool is_unbound(const Reference& reference, const Library& library) {
  return reference.may_be_lazy && library.extent().holds(reinterpret_cast<uintptr_t>(value_of(reference)));
}

void hide_if_missing(const Reference& reference, const Library& library, const SymbolTables& tables) {
  const Wrapper wrapper = wrapper_named(reference.name);
  if (wrapper.probe == nullptr || value_of(reference) != wrapper.address) return;
  if (wrapper.probe->next(reference.name) == nullptr &&
      interpose::find_beside(address_in(library), reference.name) == nullptr) {
    tables.overwrite(reference, nullptr);
  }
}

// Null to leave the reference as it is.
void* wrapper_for(const Reference& reference, const Wrapper& wrapper, const Library& library, bool is_deep) {
  void* found = value_of(reference);
  if (is_unbound(reference, library)) {
    found = interpose::find_beside(address_in(library), reference.name);
    // The first call may then search the global scope, and must still find whatever comes before us there.
    if ((found == nullptr || !is_deep) && !comes_first(wrapper)) return nullptr;
    // It may rely on a dependency of the plug-in that brought it.
    if (found == nullptr) found = wrapper.probe->foresee(reference.name);
  }
  if (found == nullptr) return nullptr;
  void* chosen = substitute(wrapper, found, address_in(library));
  return chosen != found ? chosen : nullptr;
}

// This library and the sampler replace functions of libc, of which a process has one copy.
void* libc_wrapper_for(const Reference& reference, const Library& library, const SymbolTables& sampler) {
  if (interpose::are_equal(reference.name, interpose::kBindingWitness)) return nullptr;
  void* wrapper = SymbolTables(interpose::own_library()).definition_of(reference.name);
  if (wrapper == nullptr) wrapper = sampler.definition_of(reference.name);
  if (wrapper == nullptr) return nullptr;
  const void* found = is_unbound(reference, library)
                          ? interpose::find_beside(address_in(library), reference.name)
                          : value_of(reference);
  return found != nullptr && found == interpose::libc_dlsym()(RTLD_NEXT, reference.name) ? wrapper : nullptr;
}

void redirect_calls(const Library& library, const SymbolTables& tables, bool is_deep) {
  const SymbolTables sampler(interpose::find_library([](const Library& other) {
    return std::string_view(interpose::file_name_of(other.path)) == "libstrait-sampling.so";
  }));
  tables.for_each_reference([&](const Reference& reference) {
    void* chosen = nullptr;
    if (const Wrapper wrapper = wrapper_named(reference.name); wrapper.probe != nullptr) {
      chosen = wrapper_for(reference, wrapper, library, is_deep);
    } else if (is_deep) {
      chosen = libc_wrapper_for(reference, library, sampler);
    }
    if (chosen != nullptr) tables.overwrite(reference, chosen);
  });
}

}  // namespace

void correct_references(const Library& library) {
  const SymbolTables tables(library);
  bool has_witness = false;
  tables.for_each_reference([&](const Reference& reference) {
    if (!reference.is_weak) return;
    has_witness |= interpose::are_equal(reference.name, interpose::kBindingWitness);
    hide_if_missing(reference, library, tables);
  });
  if (library.path[0] == '\0') return;
  // Without the witness the library may bind either way.
  const bool is_deep = has_witness && interpose::binds_deeply(address_in(library));
  if (is_deep || !has_witness) redirect_calls(library, tables, is_deep);
}

}  // namespace strait::loader
