/* Compiles a file with NVRTC, or with hipRTC if HIP is defined, and prints every answer of the compiler.
 * With LIBRARY defined it opens that, as PyTorch and CuPy do; otherwise it is linked.
 *
 * usage: compile FILE [OPTION | name:EXPRESSION | late:EXPRESSION | header:TEXT | times:COUNT]...
 */
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef HIP
#define API(name) hiprtc##name
#define OUTPUTS(each) each(ProgramLog) each(Code) each(Bitcode)
#else
#define API(name) nvrtc##name
#define OUTPUTS(each) each(ProgramLog) each(PTX) each(CUBIN) each(LTOIR) each(OptiXIR)
#endif

int API(CreateProgram)(void**, const char*, const char*, int, const char**, const char**);
int API(DestroyProgram)(void**);
int API(AddNameExpression)(void*, const char*);
int API(CompileProgram)(void*, int, const char**);
int API(GetLoweredName)(void*, const char*, const char**);
#define DECLARE(kind) int API(Get##kind##Size)(void*, size_t*), API(Get##kind)(void*, char*);
OUTPUTS(DECLARE)

#ifdef LIBRARY
#define QUOTED(name) #name
#define NAME(name) QUOTED(name)
#define CALL(name) ((__typeof__(&API(name)))dlsym(dlopen(LIBRARY, RTLD_NOW), NAME(API(name))))
#else
#define CALL(name) API(name)
#endif

static void show(void* program, const char* kind, int (*get_size)(void*, size_t*), int (*get)(void*, char*)) {
  size_t size = 0;
  const int status = get_size(program, &size);
  char* bytes = calloc(size + 1, 1);
  unsigned long hash = status == 0 ? get(program, bytes) : 0;
  for (size_t i = 0; i < size; ++i) hash = hash * 1099511628211UL + (unsigned char)bytes[i];
  printf("%s %d %zu %lx %s\n", kind, status, size, hash, kind[1] == 'r' ? bytes : "");
  free(bytes);
}

static const char* after(const char* word, const char* start) {
  return strncmp(word, start, strlen(start)) == 0 ? word + strlen(start) : NULL;
}

int main(int argc, char** argv) {
  static char source[65536];
  FILE* file = fopen(argv[1], "r");
  if (file == NULL || fread(source, 1, sizeof source - 1, file) == 0) return 2;
  const char* options[64];
  const char* header = NULL;
  const char* header_name = "given.h";
  int count = 0;
  int times = 1;
  for (int i = 2; i < argc; ++i) {
    if (after(argv[i], "header:")) header = after(argv[i], "header:");
    if (after(argv[i], "times:")) times = atoi(after(argv[i], "times:"));
    if (strchr(argv[i], ':') == NULL || argv[i][0] == '-') options[count++] = argv[i];
  }
  while (times-- > 0) {
    void* program;
    if (CALL(CreateProgram)(&program, source, argv[1], header != NULL, &header, &header_name) != 0) return 3;
    for (int i = 2; i < argc; ++i) {
      if (after(argv[i], "name:")) CALL(AddNameExpression)(program, after(argv[i], "name:"));
    }
    printf("status %d\n", CALL(CompileProgram)(program, count, options));
    for (int i = 2; i < argc; ++i) {
      const char* expression = after(argv[i], "name:") ? after(argv[i], "name:") : after(argv[i], "late:");
      const char* lowered = "";
      if (expression == NULL) continue;
      if (after(argv[i], "late:")) printf("added %d\n", CALL(AddNameExpression)(program, expression));
      const int status = CALL(GetLoweredName)(program, expression, &lowered);
      printf("lowered %d %s\n", status, status == 0 ? lowered : "");
    }
#define SHOW(kind) show(program, #kind, CALL(Get##kind##Size), CALL(Get##kind));
    OUTPUTS(SHOW)
    CALL(DestroyProgram)(&program);
  }
  return 0;
}
