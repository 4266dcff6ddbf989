// How A and B get from global to shared memory.
namespace strait_gemm {

// Neighbours in memory, moved by one instruction.
template <class T, unsigned kWidth>
struct alignas(kWidth == 1 ? alignof(T) : kWidth * sizeof(T)) Vector {
  T at[kWidth];
};

// The widest vector of at most 16 bytes and `kMost` values that divides a run of `kCount`.
template <class T, unsigned kCount, unsigned kMost = 4>
constexpr unsigned kWidthFor = (kCount % 4 == 0 && kMost >= 4 && sizeof(T) <= 4)   ? 4
                               : (kCount % 2 == 0 && kMost >= 2 && sizeof(T) <= 8) ? 2
                                                                                   : 1;

template <unsigned kWidth, class T>
STRAIT_DEVICE bool has_aligned_columns(const T* start, unsigned lead) {
  return kWidth == 1 || (reinterpret_cast<Offset>(start) % (kWidth * sizeof(T)) == 0 && lead % kWidth == 0);
}

// Needs no alignment, and touches only the first `count` values. The rest are zero.
template <unsigned kWidth, class T>
STRAIT_DEVICE Vector<T, kWidth> load_some(const T* from, unsigned count) {
  Vector<T, kWidth> values;
#pragma unroll
  for (unsigned i = 0; i < kWidth; ++i) values.at[i] = i < count ? from[i] : T();
  return values;
}

// A matrix of each batch. BLAS lets the pointers of a matrix that is not needed be null, so start() is called
// late.
template <class T>
struct Strided {
  T* first;
  unsigned stride;
  unsigned lead;
  STRAIT_DEVICE T* start() const { return first + static_cast<Offset>(group_z()) * stride; }
};

template <class T>
struct Listed {
  T* const* pointers;
  Offset offset;
  unsigned lead;
  STRAIT_DEVICE T* start() const { return pointers[group_z()] + offset; }
};

// One thread's share in copying slices of kLines lines by kDepth values of K. A line is a row of op(A) or a
// column of op(B). A line past the edge is replaced by the first, since it only reaches sums that are not
// stored.
template <class Input, unsigned kLines, unsigned kDepth, unsigned kThreads, bool kAlongK, bool kConjugate>
struct Operand {
  using Value = decltype(widen(Input()));
  // The padding spreads a transposing write over the banks.
  struct alignas(16) Slice {
    Value at[kDepth][kLines + 16 / sizeof(Value)];
  };

  static constexpr unsigned kWidth = kWidthFor < Value, kAlongK ? kDepth : kLines, kLines *kDepth / kThreads >
      ;
  static constexpr unsigned kAcross = (kAlongK ? kDepth : kLines) / kWidth;
  static constexpr unsigned kVectors = kLines * kDepth / kWidth;
  static constexpr unsigned kShare = (kVectors + kThreads - 1) / kThreads;

  const Input* next[kShare];
  unsigned inside[kShare];  // values of the vector that are in the matrix
  Vector<Input, kWidth> held[kShare];
  Offset step;
  bool whole_vectors;

  struct Place {
    unsigned line, k;
  };

  static STRAIT_DEVICE Place place(unsigned share) {
    unsigned index = thread_index() + share * kThreads;
    if (kVectors % kThreads != 0) index %= kVectors;
    const unsigned near = index % kAcross * kWidth;
    const unsigned far = index / kAcross;
    return {kAlongK ? far : near, kAlongK ? near : far};
  }

  // Fetches the last slice, which alone may be short. The others follow from the first on, with no test of K.
  STRAIT_DEVICE Operand(const Input* matrix, unsigned lead, unsigned first_line, unsigned lines, unsigned k) {
    const Offset line_stride = kAlongK ? lead : 1;
    const Offset k_stride = kAlongK ? 1 : lead;
    const unsigned last_start = (k - 1) / kDepth * kDepth;
    const unsigned last_depth = k - last_start;
    step = kDepth * k_stride;
    whole_vectors =
        has_aligned_columns<kWidth>(matrix, lead) && (kAlongK || lines >= kLines || lines % kWidth == 0);
#pragma unroll
    for (unsigned share = 0; share < kShare; ++share) {
      const Place mine = place(share);
      const unsigned line = mine.line < lines ? mine.line : 0;
      next[share] = matrix + (first_line + line) * line_stride + mine.k * k_stride;
      inside[share] = kAlongK ? kWidth : lines - line;
      const unsigned count = mine.k >= last_depth ? 0 : kAlongK ? last_depth - mine.k : inside[share];
      held[share] = load_some<kWidth>(next[share] + last_start * k_stride, count);
    }
  }

  STRAIT_DEVICE void fetch(bool whole) {
#pragma unroll
    for (unsigned share = 0; share < kShare; ++share) {
      held[share] = whole || kWidth == 1 ? *reinterpret_cast<const Vector<Input, kWidth>*>(next[share])
                                         : load_some<kWidth>(next[share], inside[share]);
      next[share] += step;
    }
  }

  STRAIT_DEVICE void publish(Slice& slice) const {
#pragma unroll
    for (unsigned share = 0; share < kShare; ++share) {
      if (kVectors % kThreads != 0 && thread_index() + share * kThreads >= kVectors) break;
      const Place mine = place(share);
      Vector<Value, kWidth> values;
#pragma unroll
      for (unsigned i = 0; i < kWidth; ++i) {
        values.at[i] = kConjugate ? conjugate(widen(held[share].at[i])) : widen(held[share].at[i]);
        if constexpr (kAlongK) slice.at[mine.k + i][mine.line] = values.at[i];
      }
      if constexpr (!kAlongK)
        *reinterpret_cast<Vector<Value, kWidth>*>(&slice.at[mine.k][mine.line]) = values;
    }
  }
};

// One branch for both operands is 5% faster on an H100 than one for each.
template <class OperandA, class OperandB>
STRAIT_DEVICE void fetch(OperandA& a, OperandB& b) {
  if (a.whole_vectors && b.whole_vectors) {
    a.fetch(true);
    b.fetch(true);
  } else {
    a.fetch(false);
    b.fetch(false);
  }
}

}  // namespace strait_gemm
