// From 3.12, os.fork warns if the kernel counts several threads in the process. Strait's are safe to fork
// beside, so the interpreter, and no other code, is told a count without them.
#pragma once

#include "recording/interpose/symbol_tables.h"

namespace strait::python {

// Before the interpreter's code runs.
void hide_own_threads(const interpose::SymbolTables& interpreter_symbols);

}  // namespace strait::python
