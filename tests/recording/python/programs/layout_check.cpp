// Compares the table of layouts with the headers of one version of Python, by compiling.
#define Py_BUILD_CORE 1
#include <Python.h>
#include <frameobject.h>

#if PY_MINOR_VERSION >= 13
#include <internal/pycore_runtime.h>
#endif
#if PY_MINOR_VERSION >= 14
#include <internal/pycore_interpframe_structs.h>
#elif PY_MINOR_VERSION >= 11
#include <internal/pycore_frame.h>
#endif

#include <cstddef>

#include "recording/python/layouts.h"

using namespace strait::python;

constexpr Layout kOurs = *layout_of(PY_MINOR_VERSION);
#define SAME(ours, type, member) static_assert((ours) == offsetof(type, member))

SAME(kObjectType, PyObject, ob_type);
SAME(kObjectLength, PyVarObject, ob_size);
SAME(kObjectLength, PyASCIIObject, length);
SAME(kTypeObjectBytes, PyTypeObject, tp_basicsize);
SAME(kTypeDeallocate, PyTypeObject, tp_dealloc);
SAME(kBytesData, PyBytesObject, ob_sval);
SAME(kStringState, PyASCIIObject, state);
SAME(kThreadNext, PyThreadState, next);
SAME(kThreadInterpreter, PyThreadState, interp);
SAME(kOurs.thread.pthread, PyThreadState, thread_id);
SAME(kOurs.code.first_line, PyCodeObject, co_firstlineno);
SAME(kOurs.code.file, PyCodeObject, co_filename);
SAME(kOurs.characters.other, PyUnicodeObject, data);
static_assert(kOurs.characters.ascii == sizeof(PyASCIIObject));

#if PY_MINOR_VERSION == 9
SAME(kOurs.code.line_table, PyCodeObject, co_lnotab);
#else
SAME(kOurs.code.line_table, PyCodeObject, co_linetable);
#endif

#if PY_MINOR_VERSION < 11
SAME(kOurs.thread.frame, PyThreadState, frame);
SAME(kOurs.frame.code, PyFrameObject, f_code);
SAME(kOurs.frame.previous, PyFrameObject, f_back);
SAME(kOurs.frame.instruction, PyFrameObject, f_lasti);
SAME(kOurs.code.name, PyCodeObject, co_name);
static_assert(kOurs.code.bytes == sizeof(PyCodeObject));
#else
SAME(kOurs.frame.previous, _PyInterpreterFrame, previous);
SAME(kOurs.code.name, PyCodeObject, co_qualname);
SAME(kOurs.code.first_traceable, PyCodeObject, _co_firsttraceable);
SAME(kOurs.code.bytes, PyCodeObject, co_code_adaptive);
#endif

#if PY_MINOR_VERSION == 11
SAME(kOurs.frame.entry, _PyInterpreterFrame, is_entry);
#elif PY_MINOR_VERSION >= 12
SAME(kOurs.frame.entry, _PyInterpreterFrame, owner);
SAME(kOurs.thread.status, PyThreadState, _status);
static_assert(kFirstShimOwner == FRAME_OWNED_BY_FRAME_OBJECT + 1);
#endif

#if PY_MINOR_VERSION == 11 || PY_MINOR_VERSION == 12
SAME(kOurs.thread.frame, PyThreadState, cframe);
SAME(kOurs.frame_in_record, _PyCFrame, current_frame);
SAME(kOurs.frame.code, _PyInterpreterFrame, f_code);
SAME(kOurs.frame.instruction, _PyInterpreterFrame, prev_instr);
#elif PY_MINOR_VERSION >= 13
SAME(kOurs.thread.frame, PyThreadState, current_frame);
SAME(kOurs.frame.code, _PyInterpreterFrame, f_executable);
SAME(kOurs.frame.instruction, _PyInterpreterFrame, instr_ptr);
SAME(kOurs.published.gc, _PyRuntimeState, debug_offsets.interpreter_state.gc);
SAME(kOurs.published.collecting, _PyRuntimeState, debug_offsets.gc.collecting);
#endif
