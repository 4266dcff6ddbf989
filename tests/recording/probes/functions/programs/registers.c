// Arguments and results of every kind that the ABI has.
#include <complex.h>
#include <errno.h>
#include <immintrin.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

#define FUNCTION __attribute__((noipa))

struct Large {
  long values[100];
};

FUNCTION double mix(long a, long b, long c, long d, long e, long f, long g, double p, double q, double r,
                    double s, double t, double u, double v, double w, double x) {
  return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + p / q + r / s + t / u + v / w + x;
}

FUNCTION double varying(int count, ...) {
  va_list list;
  va_start(list, count);
  double sum = 0;
  while (count-- > 0) sum = 3 * sum + va_arg(list, double);
  va_end(list);
  return sum;
}

FUNCTION long double complex extended(long double x) { return CMPLXL(x / 3, x / 7); }
FUNCTION __int128 wide(long a) { return (__int128)a * INT64_MAX; }
FUNCTION long last(struct Large large) { return large.values[99] * large.values[1]; }
FUNCTION uintptr_t alignment(void) { return (uintptr_t)__builtin_frame_address(0) % 16; }
FUNCTION int next_errno(void) { return ++errno; }

FUNCTION __attribute__((target("avx"))) __m256d vector(__m256d a, __m256d b) { return a * b + a; }

FUNCTION __attribute__((target("avx"))) double use_vector(double x) {
  const __m256d result = vector(_mm256_set_pd(x, 2, 3, 4), _mm256_set_pd(5, x, 7, 8));
  return result[0] + result[1] + result[2] + result[3];
}

// GCC keeps the caller's values in scratch registers across a callee that it knows to spare them.
static __attribute__((noinline)) long spares(long x) { return x * 0x12345677 + 1; }

FUNCTION double relies(long a, long b, long c, long d, long e, long f, double x) {
  const long g = a * b, h = c * d, i = e * f;
  const long result = spares(a);
  return (double)(((((result ^ b) * c ^ d) * e ^ f) + g) ^ (h * result) ^ (i + result)) * x;
}

int main(void) {
  double sum = 0;
  // Enough to fill many chunks of the log, so that its slow path comes at every kind of call.
  for (long i = 1; i <= 20000; ++i) {
    const struct Large large = {{[1] = i, [99] = 3}};
    const long double complex pair = extended(i);
    errno = (int)i;
    sum += next_errno();
    sum += errno + mix(i, 2, 3, 4, 5, 6, 7, 1, 2, 3, 4, 5, 6, 7, 8, i) + varying(3, 1.5, 2.5, (double)i);
    sum += (double)(creall(pair) - cimagl(pair)) + (double)(wide(i) >> 64) + last(large) + alignment();
    sum += relies(i, 2, 3, 4, 5, 6, 1e-9) + (__builtin_cpu_supports("avx") ? use_vector(i) : 0);
  }
  printf("%a\n", sum);
}
