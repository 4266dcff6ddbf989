// The compiler always has a real program behind each handle, and after a hit that one is not compiled. The
// cache answers in its place, and compiles it after all if it is asked for something that it did not keep.
//
// Each function gets the real one, and returns the compiler's status.
#pragma once

#include "compiling/compiler/rtc.h"

namespace strait::rtc {

using compiler::Program;
using compiler::Vendor;

int create_program(compiler::CreateFunction* real, Vendor vendor, Program* program, const char* source,
                   const char* name, int count, const char* const* headers, const char* const* header_names);
int destroy_program(int (*real)(Program*), Program* program);
int add_expression(int (*real)(Program, const char*), Program program, const char* expression);

struct Caller {
  Vendor vendor;
  const void* address;
  // Whether every other call to this copy of the library reaches us too. It must, to be given a hit.
  bool (*is_intercepted)(const compiler::Library& library);
};
int compile_program(compiler::CompileFunction* real, const Caller& caller, Program program, int count,
                    const char* const* options);

int get_size(int (*real)(Program, size_t*), const char* kind, Program program, size_t* size);
int get_bytes(int (*real)(Program, char*), const char* kind, Program program, char* bytes);
int get_lowered_name(int (*real)(Program, const char*, const char**), Program program, const char* expression,
                     const char** lowered);

}  // namespace strait::rtc
