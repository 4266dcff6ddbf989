// Decodes the events of one thread, a chunk at a time. format/layout.h describes the records.
#pragma once

#include <cstdint>
#include <memory>
#include <unordered_map>
#include <vector>

#include "base/console.h"
#include "reading/trace/call.h"
#include "reading/trace/chunk_loader.h"

namespace strait::trace {

// The spans of format/no_core.h are for the diagnosis, and on no timeline.
enum class NoCoreSpans : bool { kSkipped, kDelivered };

// What the readers of one process's threads share.
struct ReadState {
  explicit ReadState(const Process& read, Progress* shown = nullptr,
                     NoCoreSpans spans = NoCoreSpans::kSkipped)
      : process(read), progress(shown), no_core_spans(spans), loader(read), gap_ns(read.gap_ns) {}

  const Process& process;
  Progress* progress;  // advanced by Process::event_bytes in all
  NoCoreSpans no_core_spans;
  ChunkLoader loader;
  std::unordered_map<uint64_t, uint32_t> points;
  uint64_t damaged_chunks = 0;
  int64_t gap_ns;  // Process::gap_ns, or earlier once damage has been met
};

class ThreadReader {
 public:
  ThreadReader(ReadState& state, uint32_t thread);

  // Null at the end. The call is valid until the next one is asked for.
  const Call* next();
  // For one who reads thousands in turn, and will come to this one next.
  void prefetch() const;

 private:
  struct Slot : Event {
    uint32_t site = 0;
    uint32_t point = 0;
  };

  // kNothing: the record completed no call.
  enum class Step : uint8_t { kNothing, kCall, kSpan, kMalformed };

  bool load_next_chunk();
  void note_damage(const format::ChunkHeader& header);
  Step read_extended(uint64_t code);
  Step read_polls(bool measured);
  Step read_resume();
  Step read_span(const uint8_t*& in);
  bool define(Slot& slot, uint64_t event_type, uint64_t site);
  Slot* slot_at(uint64_t index);
  static bool read_changes(const uint8_t*& in, Slot& slot, Event& event);
  Call* read_enter(const uint8_t*& in, uint64_t slot_index, bool has_changes);
  Step read_note(const uint8_t*& in, uint64_t slot_index);
  Call* push(const Slot* slot);
  void set_start(Call& call, uint64_t ticks) const;
  const Call* pop(int64_t end_ns);
  const Call* next_open_call();

  ReadState& state_;
  const Timebase timebase_;
  const uint32_t thread_;
  size_t next_chunk_ = 0;
  std::vector<uint8_t> payload_;
  const uint8_t* in_ = nullptr;
  const uint8_t* end_ = nullptr;
  const format::ChunkHeader* chunk_ = nullptr;  // null unless it has decoded without fault so far
  uint64_t ticks_ = 0;
  uint64_t span_ticks_ = 0;
  int64_t last_end_ns_ = 0;
  uint32_t depth_ = 0;
  uint32_t resumable_depth_ = 0;  // the depth at the end of the previous chunk
  uint32_t stack_size_ = 0;
  bool notes_delivered_ = false;
  std::vector<Slot> slots_;
  std::vector<Call> stack_;
  std::vector<Event> notes_;
  std::unique_ptr<Call> span_;
};

}  // namespace strait::trace
