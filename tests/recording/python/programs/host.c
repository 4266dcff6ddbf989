// usage: host LIBRARY PYTHON_LIBRARY FLAGS. Loads and unloads Python three times, and runs a script in the
// last two. Each prints the id of its stack.
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

static unsigned (*current_stack)(void);

// Python calls this for each audited event.
static int audit(const char* event, void* arguments, void* data) {
  (void)arguments, (void)data;
  if (event[0] == '?') printf("%u\n", current_stack());
  return 0;
}

int main(int count, char** words) {
  if (count != 4) return 2;
  void* frames = dlopen(words[1], RTLD_NOW);
  current_stack = dlsym(frames, "current_stack");
  unsigned (*own_stack)(void) = dlsym(frames, "own_stack");
  const char* scripts[] = {NULL, "import sys\nsys.audit('?')", "import sys\n\nsys.audit('?')"};
  for (int i = 0; i < 3; ++i) {
    void* python = dlopen(words[2], RTLD_NOW | atoi(words[3]));
    if (python == NULL || current_stack() || own_stack()) return 3;
    if (scripts[i] != NULL && dlsym(python, "Py_Initialize") != NULL) {
      ((void (*)(void))dlsym(python, "Py_Initialize"))();
      ((int (*)(void*, void*))dlsym(python, "PySys_AddAuditHook"))(audit, NULL);
      ((int (*)(const char*))dlsym(python, "PyRun_SimpleString"))(scripts[i]);
      ((void (*)(void))dlsym(python, "Py_Finalize"))();
    }
    dlclose(python);
    if (current_stack() || own_stack()) return 4;
  }
  return 0;
}
