// The types of the elements, and their arithmetic. An element is widened when it is read and narrowed when
// written.
namespace strait_gemm {

using Offset = unsigned long long;
using Float = float;
using Double = double;
using Int8 = signed char;
using Int32 = unsigned;  // so that sums wrap

template <class Real>
struct Complex {
  Real re, im;
};
using ComplexFloat = Complex<float>;
using ComplexDouble = Complex<double>;

struct Half {
  unsigned short bits;
};
struct BFloat16 {
  unsigned short bits;
};
struct Int8x4 {
  unsigned bits;
};

#if defined(__CUDACC__) && !defined(__HIP__)
STRAIT_DEVICE float widen(Half value) {
  float wide;
  asm("cvt.f32.f16 %0, %1;" : "=f"(wide) : "h"(value.bits));
  return wide;
}
STRAIT_DEVICE void narrow(float value, Half& to) {
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(to.bits) : "f"(value));
}
STRAIT_DEVICE unsigned bits_of(float value) { return __float_as_uint(value); }
STRAIT_DEVICE float float_of(unsigned bits) { return __uint_as_float(bits); }
#else
STRAIT_DEVICE float widen(Half value) { return __builtin_bit_cast(_Float16, value.bits); }
STRAIT_DEVICE void narrow(float value, Half& to) {
  to.bits = __builtin_bit_cast(unsigned short, static_cast<_Float16>(value));
}
STRAIT_DEVICE unsigned bits_of(float value) { return __builtin_bit_cast(unsigned, value); }
STRAIT_DEVICE float float_of(unsigned bits) { return __builtin_bit_cast(float, bits); }
#endif

template <class T>
STRAIT_DEVICE T widen(T value) {
  return value;
}
STRAIT_DEVICE Int32 widen(Int8 value) { return static_cast<Int32>(value); }
STRAIT_DEVICE float widen(BFloat16 value) { return float_of(static_cast<unsigned>(value.bits) << 16); }

template <class T>
STRAIT_DEVICE void narrow(T value, T& to) {
  to = value;
}
// To the nearest, and to the even on a tie. Rounding a NaN could carry into its sign.
STRAIT_DEVICE void narrow(float value, BFloat16& to) {
  const unsigned bits = bits_of(value);
  to.bits =
      static_cast<unsigned short>((value == value ? bits + 0x7fff + (bits >> 16 & 1) : 0x7fc00000) >> 16);
}

template <class T>
STRAIT_DEVICE T conjugate(T value) {
  return value;
}
template <class Real>
STRAIT_DEVICE Complex<Real> conjugate(Complex<Real> value) {
  return {value.re, -value.im};
}

template <class T>
STRAIT_DEVICE bool is_zero(T value) {
  return value == 0;
}
template <class Real>
STRAIT_DEVICE bool is_zero(Complex<Real> value) {
  return value.re == 0 && value.im == 0;
}

template <class T>
STRAIT_DEVICE T add_product(T sum, T a, T b) {
  return a * b + sum;
}
template <class Real>
STRAIT_DEVICE Complex<Real> add_product(Complex<Real> sum, Complex<Real> a, Complex<Real> b) {
  return {a.re * b.re + sum.re - a.im * b.im, a.re * b.im + sum.im + a.im * b.re};
}
STRAIT_DEVICE Int32 part(Int8x4 value, unsigned index) {
  return widen(static_cast<Int8>(value.bits >> 8 * index));
}
STRAIT_DEVICE Int32 add_product(Int32 sum, Int8x4 a, Int8x4 b) {
  return sum + part(a, 0) * part(b, 0) + part(a, 1) * part(b, 1) + part(a, 2) * part(b, 2) +
         part(a, 3) * part(b, 3);
}

}  // namespace strait_gemm
