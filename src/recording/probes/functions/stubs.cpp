#include "recording/probes/functions/stubs.h"

#define STRAIT_TEXT_OF(number) #number
#define STRAIT_TEXT(number) STRAIT_TEXT_OF(number)

// The stubs keep every register and the flags, not only those of the ABI: GCC lets a caller rely on the
// registers that it knows the callee leaves alone. Values lie below the stack pointer for an instruction or
// two, in the red zone, which signals respect.
asm(R"(
  .macro strait_save above
  push %rbp
  .cfi_def_cfa_offset \above + 16
  .cfi_offset %rbp, -(\above + 16)
  mov %rsp, %rbp
  .cfi_def_cfa_register %rbp
  push %rax
  lahf
  seto %al
  .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
  push %\register
  .endr
  and $-16, %rsp
  lea 8(%rbp), %rdi
  .endm

  .macro strait_restore above
  lea -80(%rbp), %rsp
  .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax
  pop %\register
  .endr
  add $127, %al
  sahf
  pop %rax
  pop %rbp
  .cfi_def_cfa %rsp, \above + 8
  .cfi_restore %rbp
  .endm

  .pushsection .text.strait_stubs, "ax", @progbits
  .globl strait_enter_stub, strait_detours, strait_return_addresses
  .hidden strait_enter_stub, strait_detours, strait_return_addresses

  .balign 64
  .type strait_enter_stub, @function
strait_enter_stub:
  .cfi_startproc
  .cfi_def_cfa_offset 16
  lea -8(%rsp), %rsp
  .cfi_def_cfa_offset 24
  strait_save 16
  call strait_enter_function
  test %al, %al
  jz 1f
  .cfi_remember_state
  strait_restore 16
  lea 24(%rsp), %rsp
  .cfi_def_cfa_offset 0
  jmp *-24(%rsp)
1:
  .cfi_restore_state
  strait_restore 16
  lea 16(%rsp), %rsp
  .cfi_def_cfa_offset 8
  jmp *-8(%rsp)
  .cfi_endproc
  .size strait_enter_stub, . - strait_enter_stub

  .balign 64
  .type strait_leave_stub, @function
strait_leave_stub:
  .cfi_startproc
  strait_save 0
  call strait_leave_function
  strait_restore 0
  ret
  .cfi_endproc
  .size strait_leave_stub, . - strait_leave_stub

  # A detour has no frame, and libgcc would mistake it for its caller, since it tells frames apart by their
  # CFA. So the CFA is 4 more than the caller's stack pointer, which has a rule of its own.
  .balign 64
  .type strait_detours, @function
strait_detours:
  .cfi_startproc
  # CFA = rsp + 4 + ((rip & 15) >= 10 ? 8 : 0)
  .cfi_escape 0x0f, 11, 0x77, 4, 0x80, 0, 0x3f, 0x1a, 0x3a, 0x2a, 0x33, 0x24, 0x22
  # rsp = CFA - 4
  .cfi_escape 0x16, 7, 2, 0x34, 0x1c
  # rip is saved where the push reads it: at = (rip & -16) + 6; at + *(uint32_t*)at + 4
  .cfi_escape 0x10, 16, 13, 0x80, 0, 0x09, 0xf0, 0x1a, 0x23, 6, 0x12, 0x94, 4, 0x22, 0x23, 4
  .set .Lslot, 0
  .rept )" STRAIT_TEXT(STRAIT_DETOUR_COUNT) R"(
  call *-16(%rsp)
  pushq strait_return_addresses + .Lslot(%rip)
  .byte 0xe9
  .long strait_leave_stub - . - 4
  int3
  .set .Lslot, .Lslot + 8
  .endr
  .cfi_endproc
  .size strait_detours, . - strait_detours
  .popsection

  .pushsection .bss
  .balign 64
strait_return_addresses:
  .zero .Lslot
  .popsection
)");
