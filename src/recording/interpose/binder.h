// Fills a table of a vendor's functions from the copy of its library that the process has.
#pragma once

#include <type_traits>

#include "recording/interpose/real_symbol.h"

namespace strait::interpose {

struct Binder {
  const void* library;            // any address in it
  const char* missing = nullptr;  // the first required function that it lacks

  template <class Function>
  void bind(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(find_beside(library, name));
  }

  template <class Function>
  void require(Function*& function, const char* name) {
    bind(function, name);
    if (function == nullptr && missing == nullptr) missing = name;
  }
};

}  // namespace strait::interpose

// These take the rows of a list of X(name, type). The last two are for a table named `api` and a Binder named
// `binder`, and ignore all but the name.
#define STRAIT_DECLARE(name, ...) std::add_pointer_t<__VA_ARGS__> name;  // NOLINT(bugprone-macro-parentheses)
#define STRAIT_BIND(name, ...) binder.bind(api.name, #name);
#define STRAIT_REQUIRE(name, ...) binder.require(api.name, #name);
