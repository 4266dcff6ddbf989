// Functions whose first bytes are hard to move, and some that must be left alone.
#include <dlfcn.h>
#include <stdio.h>

#define FUNCTION(name, code)                                                                        \
  long name(long);                                                                                  \
  __asm__(".text\n.globl " #name "\n.type " #name ", @function\n" #name ":\n" code "\n.size " #name \
          ", . - " #name)
#define DESCRIBED(name, code) FUNCTION(name, ".cfi_startproc\n" code "\n.cfi_endproc")

long value = 40;

DESCRIBED(landing, "endbr64; lea 1000(%rdi), %rax; ret");
DESCRIBED(relative, "cmpq $40, value(%rip); sete %al; movzbl %al, %eax; ret");
DESCRIBED(branches, "test %edi, %edi; jz 1f; mov $1, %eax; ret; 1: mov $2, %eax; ret");
DESCRIBED(calls_first,
          "push %rbx; .cfi_def_cfa_offset 16; call landing; pop %rbx; .cfi_def_cfa_offset 8; ret");
DESCRIBED(
    calls_import,
    "push %rbx; .cfi_def_cfa_offset 16; call *labs@GOTPCREL(%rip); pop %rbx; .cfi_def_cfa_offset 8; ret");
DESCRIBED(only_jumps, "inc %rdi; jmp landing");
DESCRIBED(sets_carry, "cmp $1000, %rdi; ret");
DESCRIBED(reads_carry, "mov $0, %eax; call sets_carry; adc $0, %eax; ret");

DESCRIBED(too_short, "mov %edi, %eax; ret");
DESCRIBED(loops_early, "xor %eax, %eax; 1: add %rdi, %rax; dec %rdi; jg 1b; ret");
DESCRIBED(entered_aside, "inc %edi; .Laside: lea 1000(%rdi), %rax; ret");
DESCRIBED(enters_aside, "add $1000, %rdi; jmp .Laside");
DESCRIBED(table_leads_back,
          "xor %eax, %eax; 1: inc %rax; lea 3f(%rip), %rdx; movslq (%rdx,%rdi,4), %rcx; dec %rdi;"
          "add %rdx, %rcx; jmp *%rcx; 2: ret;"
          ".pushsection .rodata; .balign 4; 3: .long 2b - 3b, 1b - 3b, 1b - 3b; .popsection");
DESCRIBED(counts_down, "mov %edi, %ecx; jrcxz 1f; mov $1, %eax; ret; 1: mov $2, %eax; ret");
FUNCTION(undescribed, "lea 1000(%rdi), %rax; ret");
DESCRIBED(skips_data, "addq $1, (%rsp); ret");
DESCRIBED(jumps_to_skipper, "mov $5, %eax; jmp skips_data");
DESCRIBED(has_data, "call jumps_to_skipper; int3; ret");
DESCRIBED(splits, "mov %rdi, -8(%rsp); jmp splits.cold");
__asm__(
    ".type splits.cold, @function; splits.cold: .cfi_startproc; mov -8(%rsp), %rax; ret; .cfi_endproc;"
    ".size splits.cold, . - splits.cold");

__attribute__((noipa)) long asks_for_caller(long x) { return (long)__builtin_return_address(0) + x; }
__attribute__((noipa)) void* looks_up(const char* name) { return dlsym(RTLD_NEXT, name); }

static long (*choose(void))(long) { return value ? landing : relative; }
long chosen(long) __attribute__((ifunc("choose")));

int main(void) {
  long (*const functions[])(long) = {
      landing,     relative,    branches,    calls_first,   calls_import, only_jumps,
      reads_carry, too_short,   loops_early, entered_aside, enters_aside, table_leads_back,
      counts_down, undescribed, has_data,    splits,        chosen};
  for (unsigned i = 0; i < sizeof functions / sizeof *functions; ++i) {
    for (long x = 0; x < 3; ++x) printf("%ld ", functions[i](x));
  }
  printf("%ld %d\n", asks_for_caller(0) - (long)main, looks_up("puts") != NULL);
}
