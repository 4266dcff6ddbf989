// Runs a kernel on the CPU. The threads of a workgroup are fibres, and each runs alone up to the next
// barrier. That is the worst order for a kernel that lacks one.
#pragma once

#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#include <span>
#include <stdexcept>

#include "compiling/library/gemm/arguments.h"
#include "compiling/library/gemm/kernel.h"
#include "matrix.h"

namespace gemm_check {

using Entry = void (*)(const char* arguments);

struct Workgroup {
  struct Fibre {
    ucontext_t context;
    std::array<char, 32 << 10> stack;
  };

  std::array<Fibre, 1024> fibres;
  ucontext_t scheduler;
  std::array<unsigned, 3> position;
  unsigned thread;
  unsigned finished;
  Entry entry;
  const char* arguments;
};

inline Workgroup workgroup;

inline void wait_at_barrier() {
  swapcontext(&workgroup.fibres.at(workgroup.thread).context, &workgroup.scheduler);
}

// A fibre serves one workgroup after another.
inline void fibre_main() {
  while (true) {
    workgroup.entry(workgroup.arguments);
    ++workgroup.finished;
    wait_at_barrier();
  }
}

inline void create(Workgroup::Fibre& fibre) {
  getcontext(&fibre.context);
  fibre.context.uc_stack = {fibre.stack.data(), 0, fibre.stack.size()};
  makecontext(&fibre.context, fibre_main, 0);
}

inline void run_workgroup(unsigned threads, bool backwards) {
  for (workgroup.finished = 0; workgroup.finished == 0;) {
    for (unsigned turn = 0; turn < threads; ++turn) {
      workgroup.thread = backwards ? threads - 1 - turn : turn;
      Workgroup::Fibre& fibre = workgroup.fibres.at(workgroup.thread);
      if (fibre.context.uc_stack.ss_sp == nullptr) create(fibre);
      swapcontext(&workgroup.scheduler, &fibre.context);
    }
  }
  if (workgroup.finished != threads) {
    throw std::runtime_error("some threads ended while others wait at a barrier");
  }
}

inline std::array<char, strait::gemm::kMaxArgumentBytes> pack(const strait::gemm::ProblemType& type,
                                                              const strait_library_problem& p,
                                                              const strait_library_operands& o) {
  using strait::gemm::Argument;
  const auto address = [](const void* pointer) { return reinterpret_cast<uint64_t>(pointer); };
  const std::array<uint64_t, 25> values{address(o.d),
                                        address(o.c),
                                        address(o.a),
                                        address(o.b),
                                        o.offset_d,
                                        o.offset_c,
                                        o.offset_a,
                                        o.offset_b,
                                        0,
                                        0,
                                        p.ldd,
                                        p.stride_d,
                                        p.ldc,
                                        p.stride_c,
                                        p.lda,
                                        p.stride_a,
                                        p.ldb,
                                        p.stride_b,
                                        p.m,
                                        p.n,
                                        p.batch,
                                        p.k};
  const auto layout = strait::gemm::argument_layout(type);
  std::array<char, strait::gemm::kMaxArgumentBytes> buffer{};
  for (size_t i = 0; i < values.size(); ++i) {
    std::memcpy(&buffer.at(layout.slots[i].offset_bytes), &values[i], std::min(layout.slots[i].bytes, 8U));
  }
  encode(p.compute_type, {p.alpha[0], p.alpha[1]}, &buffer.at(layout[Argument::kAlpha].offset_bytes));
  if (type.use_beta) {
    encode(p.compute_type, {p.beta[0], p.beta[1]}, &buffer.at(layout[Argument::kBeta].offset_bytes));
  }
  return buffer;
}

class Emulator : public Device {
 public:
  Emulator(const strait::gemm::Kernel& kernel, Entry entry) : kernel_(kernel), entry_(entry) {}

  // Touching the byte after a block is a fault.
  char* allocate(uint64_t bytes) override {
    const auto page = static_cast<uint64_t>(getpagesize());
    const uint64_t usable = (bytes + page - 1) / page * page;
    void* start = mmap(nullptr, usable + page, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (start == MAP_FAILED) throw std::runtime_error("cannot map " + std::to_string(bytes) + " bytes");
    char* end = blocks_.emplace_back(static_cast<char*>(start), usable + page).data() + usable;
    mprotect(end, page, PROT_NONE);
    return end - bytes;
  }

  void free_all() override {
    for (const auto block : blocks_) munmap(block.data(), block.size());
    blocks_.clear();
  }

  void copy(void* to, const void* from, uint64_t bytes) override { std::memcpy(to, from, bytes); }

  void launch(const strait_library_problem& problem, const strait_library_operands& operands) override {
    const auto arguments = pack(kernel_.problem, problem, operands);
    workgroup.entry = entry_;
    workgroup.arguments = arguments.data();
    auto& [x, y, z] = workgroup.position;
    for (z = 0; z < problem.batch; ++z) {
      for (y = 0; y * kernel_.tile.macro_n < problem.n; ++y) {
        for (x = 0; x * kernel_.tile.macro_m < problem.m; ++x) {
          run_workgroup(kernel_.tile.threads(), (x + y + z) % 2 != 0);
        }
      }
    }
    workgroup.arguments = nullptr;
  }

 private:
  strait::gemm::Kernel kernel_;
  Entry entry_;
  std::vector<std::span<char>> blocks_;
};

}  // namespace gemm_check
