// OTF2's readers pair messages and collectives by counting, so a record without its partners would spoil all
// that follow. A first pass counts each side, and the second writes only what every side has in the export.
#pragma once

#include <otf2/otf2.h>

#include <algorithm>
#include <cstdint>
#include <map>
#include <optional>

#include "reading/export/otf2_job.h"

namespace strait::exports::otf2 {

// The messages of one channel, or the collectives of one communicator.
struct Series {
  uint32_t communicator;
  uint32_t from = UINT32_MAX;
  uint32_t to = UINT32_MAX;
  uint32_t tag = 0;
  auto operator<=>(const Series&) const = default;
};

// One process's part in a series. A rank that sends to itself has two.
struct Side {
  Series series;
  uint32_t sides;  // of the series in all
  bool receives = false;
  auto operator<=>(const Side&) const = default;
};

// These two are a process's end of a message and its part in a collective, with ranks as OTF2 numbers them.
struct Message {
  Side side;
  uint32_t peer;
};
struct Part {
  Side side;
  OTF2_CollectiveOp operation;
  uint32_t root;
};

inline bool creates_window(const trace::Function& function) {
  return function.is(format::Operation::kCreateWindow) || function.is(format::Operation::kAllocateWindow);
}

// Nothing unless the peer, a world rank, is exported.
std::optional<Message> find_message(const Job& job, const trace::Process& process, uint64_t communicator,
                                    int64_t peer, int64_t tag, bool receives);
// Nothing for a call that OTF2 has no operation for, or whose root is left out.
std::optional<Part> find_part(const Job& job, const trace::Process& process, const trace::Call& call);

struct Count {
  uint64_t before = 0;  // the window
  uint64_t inside = 0;
};
using Counts = std::map<Side, Count>;

// The first pass over a process. Returns when it was last known to run.
int64_t count_sides(const Source& source, const Job& job, const trace::Process& process, Counts& counts);

class Matching {
 public:
  void add(const Counts& counts) {
    for (const auto& [side, count] : counts) {
      Common& common = common_[side.series];
      common = {std::max(common.first, count.before), std::min(common.end, count.before + count.inside),
                common.sides + 1};
    }
  }

  // `number` counts the side's operations from the start of the run.
  [[nodiscard]] bool is_whole(const Side& side, uint64_t number) const {
    const auto found = common_.find(side.series);
    return found != common_.end() && found->second.sides == side.sides && number >= found->second.first &&
           number < found->second.end;
  }

 private:
  struct Common {
    uint64_t first = 0;
    uint64_t end = UINT64_MAX;
    uint32_t sides = 0;
  };
  std::map<Series, Common> common_;
};

}  // namespace strait::exports::otf2
