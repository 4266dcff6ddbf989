// Lets a host's compiler take a generated source, in the place of device/platform.cuh. emulator.h runs the
// result.
#pragma once

#define STRAIT_DEVICE inline
#define STRAIT_SHARED static
#define STRAIT_KERNEL(threads, resident) static void
#define STRAIT_UNROLLED_PRODUCTS 2048
// The command line defines STRAIT_READS_AHEAD, so that both main loops are tested.

namespace strait_gemm {

unsigned thread_index();
unsigned group_x();
unsigned group_y();
unsigned group_z();
void barrier();

// Reads the arguments as a GPU would: in the order of their declaration, each aligned as its type is.
template <class... Types>
struct Call {
  Call(void (*kernel)(Types...), Types... arguments) { kernel(arguments...); }
};

template <class T>
T next_argument(const char* buffer, unsigned long& offset) {
  offset = (offset + alignof(T) - 1) / alignof(T) * alignof(T) + sizeof(T);
  T value;
  __builtin_memcpy(&value, buffer + offset - sizeof(T), sizeof(T));
  return value;
}

template <class... Types>
void call(void (*kernel)(Types...), const char* buffer) {
  unsigned long offset = 0;
  Call<Types...>{kernel, next_argument<Types>(buffer, offset)...};  // braces evaluate in order
}

}  // namespace strait_gemm

#define STRAIT_EXPORT(kernel) \
  extern "C" void run_##kernel(const char* buffer) { strait_gemm::call(kernel, buffer); }
