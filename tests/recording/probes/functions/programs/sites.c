// Calls one function from more places than there are detours.
static volatile int calls;

__attribute__((noinline, used)) static void callee(void) { ++calls; }

int main(void) {
  asm volatile(".rept 40000\n call callee\n .endr" ::: "rax", "memory");
  return calls != 40000;
}
