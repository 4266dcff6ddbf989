// A workgroup multiplies one slice of A and B from shared memory while it fetches the next into registers.
namespace strait_gemm {

struct Position {
  unsigned m, n;
};

// The kCount rows or columns of a thread. They come in vectors, which take turns with those of the other
// threads.
template <class Value, unsigned kCount, unsigned kPeers>
struct Factors {
  static constexpr unsigned kWidth = kWidthFor<Value, kCount>;
  static constexpr unsigned kVectors = kCount / kWidth;
  Vector<Value, kWidth> vectors[kVectors];

  static STRAIT_DEVICE unsigned line(unsigned peer, unsigned index) {
    return (index / kWidth * kPeers + peer) * kWidth + index % kWidth;
  }

  STRAIT_DEVICE Value operator[](unsigned index) const { return vectors[index / kWidth].at[index % kWidth]; }

  static STRAIT_DEVICE Factors read(const Value* lines, unsigned peer) {
    const auto* from = reinterpret_cast<const Vector<Value, kWidth>*>(lines) + peer;
    Factors factors;
#pragma unroll
    for (unsigned i = 0; i < kVectors; ++i) factors.vectors[i] = from[i * kPeers];
    return factors;
  }
};

template <unsigned kMacroM, unsigned kMacroN, unsigned kDepth, unsigned kGroupM, unsigned kGroupN,
          class Input, class Sum>
struct Tile {
  static constexpr unsigned kThreads = kGroupM * kGroupN;
  static constexpr unsigned kRows = kMacroM / kGroupM;
  static constexpr unsigned kColumns = kMacroN / kGroupN;
  static constexpr unsigned kProducts = kRows * kColumns * (sizeof(Sum) / 4);
  // It divides kDepth, since a loop with a remainder makes clang copy the sums.
  static constexpr unsigned kUnroll = kProducts * kDepth <= STRAIT_UNROLLED_PRODUCTS
                                          ? kDepth
                                          : kWidthFor<char, kDepth, STRAIT_UNROLLED_PRODUCTS / kProducts>;
  using Value = decltype(widen(Input()));
  using Rows = Factors<Value, kRows, kGroupM>;
  using Columns = Factors<Value, kColumns, kGroupN>;
  struct Pair {
    Rows rows;
    Columns columns;
  };

  Sum sums[kColumns][kRows];
  Position first;  // of the workgroup, in D
  Position left;   // from there to the edges
  Position peer;   // of the thread, in the workgroup

  // Workgroups start in the order of the grid. Walking across bands of 8 tiles keeps those that run together
  // close, so that they share the cache.
  static STRAIT_DEVICE Position tile_of_group(unsigned m, unsigned n) {
    const Position group = {group_x(), group_y()};
    if (kMacroM < 8 || (group.n | 7) > (n - 1) / kMacroN) return group;
    const unsigned index = group.n % 8 * ((m - 1) / kMacroM + 1) + group.m;
    return {index / 8, group.n / 8 * 8 + index % 8};
  }

  // 32 threads cover 8 by 4 places, and any four neighbours 2 by 2: the fewest reads of shared memory.
  static STRAIT_DEVICE Position place_of_thread() {
    const unsigned thread = thread_index();
    if constexpr (kGroupM % 8 == 0 && kGroupN % 4 == 0) {
      const unsigned warp = thread / 32;
      return {warp % (kGroupM / 8) * 8 + thread / 2 % 8,
              warp / (kGroupM / 8) * 4 + thread / 16 % 2 * 2 + thread % 2};
    } else {
      return {thread % kGroupM, thread / kGroupM};
    }
  }

  // Back and forth, so that each product shares a factor with the one before, which spares a read of a
  // register.
  STRAIT_DEVICE void accumulate(const Pair& factors) {
#pragma unroll
    for (unsigned i = 0; i < kRows; ++i) {
#pragma unroll
      for (unsigned turn = 0; turn < kColumns; ++turn) {
        const unsigned j = i % 2 == 0 ? turn : kColumns - 1 - turn;
        sums[j][i] = add_product(sums[j][i], factors.rows[i], factors.columns[j]);
      }
    }
  }

  // Each operand has two slices, so one barrier a step is enough.
  template <class OperandA, class OperandB>
  STRAIT_DEVICE void multiply(OperandA a, OperandB b, unsigned k) {
    STRAIT_SHARED typename OperandA::Slice slices_a[2];
    STRAIT_SHARED typename OperandB::Slice slices_b[2];
    const auto publish = [&](unsigned side) {
      a.publish(slices_a[side]);
      b.publish(slices_b[side]);
      barrier();
    };
    const auto read = [&](unsigned side, unsigned i) {
      return Pair{Rows::read(slices_a[side].at[i], peer.m), Columns::read(slices_b[side].at[i], peer.n)};
    };
    unsigned steps = (k - 1) / kDepth + 1;
    if constexpr (STRAIT_READS_AHEAD && kUnroll == kDepth) {
      // Factors are read one value of K ahead, also across the barrier.
      publish(0);
      Pair now = read(0, 0);
#pragma unroll 1
      for (unsigned side = 0; steps > 0; --steps) {
        if (steps > 1) fetch(a, b);
#pragma unroll
        for (unsigned i = 1; i <= kDepth; ++i) {
          if (i == kDepth) publish(side ^= 1);
          const Pair next = read(side, i % kDepth);
          accumulate(now);
          now = next;
        }
      }
    } else {
#pragma unroll 1
      for (unsigned side = 0; steps > 0; --steps, side ^= 1) {
        publish(side);
        if (steps > 1) fetch(a, b);
#pragma unroll kUnroll
        for (unsigned i = 0; i < kDepth; ++i) accumulate(read(side, i));
      }
    }
  }

  // Each element is read and written by the same thread, so C may be D.
  template <class Output>
  STRAIT_DEVICE void store_column(Output* d, const Output* c, bool aligned, Sum alpha, Sum beta) const {
    constexpr unsigned kWidth = Rows::kWidth;
    using Values = Vector<Output, kWidth>;
#pragma unroll
    for (unsigned i = 0; i < kRows; i += kWidth) {
      const unsigned row = Rows::line(peer.m, i);
      if (row >= left.m) continue;
      const unsigned count = left.m - row;
      const bool whole = kWidth == 1 || (aligned && count >= kWidth);
      Values values = {};
      if (!is_zero(beta))
        values = whole ? *reinterpret_cast<const Values*>(c + row) : load_some<kWidth>(c + row, count);
#pragma unroll
      for (unsigned e = 0; e < kWidth; ++e) {
        narrow(add_product(add_product(Sum(), beta, widen(values.at[e])), alpha, sums[0][i + e]),
               values.at[e]);
      }
      if (whole) {
        *reinterpret_cast<Values*>(d + row) = values;
      } else {
#pragma unroll
        for (unsigned e = 0; e < kWidth; ++e) {
          if (e < count) d[row + e] = values.at[e];
        }
      }
    }
  }

  // Registers cannot be indexed, and unrolling this would be most of the code, so the columns move up in
  // turn.
  template <class Output>
  STRAIT_DEVICE void store(Output* d, unsigned lead_d, const Output* c, unsigned lead_c, Sum alpha,
                           Sum beta) {
    const bool aligned =
        has_aligned_columns<Rows::kWidth>(d, lead_d) && has_aligned_columns<Rows::kWidth>(c, lead_c);
#pragma unroll 1
    for (unsigned j = 0; j < kColumns && Columns::line(peer.n, j) < left.n; ++j) {
      const Offset column = first.n + Columns::line(peer.n, j);
      store_column(d + column * lead_d + first.m, c + column * lead_c + first.m, aligned, alpha, beta);
#pragma unroll
      for (unsigned to = 0; to + 1 < kColumns; ++to) {
#pragma unroll
        for (unsigned i = 0; i < kRows; ++i) sums[to][i] = sums[to + 1][i];
      }
    }
  }

  template <bool kTransposeA, bool kTransposeB, bool kConjugateA, bool kConjugateB, class D, class C,
            class AB>
  static STRAIT_DEVICE void run(D d, C c, AB a, AB b, Sum alpha, Sum beta, unsigned m, unsigned n,
                                unsigned k) {
    if (m == 0 || n == 0) return;
    const Position index = tile_of_group(m, n);
    const Position start = {index.m * kMacroM, index.n * kMacroN};
    Tile tile = {{}, start, {m - start.m, n - start.n}, place_of_thread()};
    if (k == 0) alpha = Sum();
    if (!is_zero(alpha)) {
      using OperandA = Operand<Input, kMacroM, kDepth, kThreads, kTransposeA, kConjugateA>;
      using OperandB = Operand<Input, kMacroN, kDepth, kThreads, !kTransposeB, kConjugateB>;
      tile.multiply(OperandA(a.start(), a.lead, start.m, tile.left.m, k),
                    OperandB(b.start(), b.lead, start.n, tile.left.n, k), k);
    }
    auto* const to = d.start();
    tile.store(to, d.lead, is_zero(beta) ? to : c.start(), is_zero(beta) ? d.lead : c.lead, alpha, beta);
  }
};

}  // namespace strait_gemm
