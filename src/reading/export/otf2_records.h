// The records that say what a call communicated.
#pragma once

#include <unordered_map>

#include "reading/export/otf2_archive.h"
#include "reading/export/otf2_matching.h"

namespace strait::exports::otf2 {

// Where records go.
struct Output {
  Archive& archive;
  const Matching& matching;
  OTF2_EvtWriter* events = nullptr;
  int64_t now_ns = 0;  // it never runs backwards
};

// Of one process. `counts` is from its first pass.
class Records {
 public:
  Records(const Source& source, const Job& job, const trace::Process& process, Counts& counts, Output& out)
      : source_(source), job_(job), process_(process), counts_(counts), out_(out) {}

  // A call's own arguments are known when it is entered, and its notes only when it ends.
  void add_start(const trace::Event& event, const trace::Call& call);
  // Before the first call inside this one, such as UCX's.
  void add_parent(const trace::Call& call);
  void add_end(const trace::Call& call);

 private:
  struct Collective {
    Part part;
    format::Volume volume;
  };
  // What a request that has been written stands for.
  struct Request {
    bool sends = false;
    bool receives = false;
    std::optional<Collective> collective;
    std::optional<std::pair<OTF2_RmaWinRef, uint64_t>> access;
  };
  struct Access {
    int64_t target;
    uint64_t id;
  };

  [[nodiscard]] std::optional<uint32_t> communicator_of(const trace::Call& call) const;
  [[nodiscard]] bool writes_at(int64_t time_ns) const;
  bool is_kept(const Side& side, int64_t time_ns);
  std::optional<Message> message_of(const trace::Event& event, const trace::Call& call, bool receives);
  void add_collective(const trace::Call& call);
  void end_collective(const trace::Call& call, const Part& part);
  void add_access(const trace::Call& call);
  void complete_accesses(const trace::Call& call);
  void add_result(const trace::Event& note, const trace::Call& call);

  template <class Write, class... Arguments>
  void write(Write function, int64_t time_ns, Arguments... arguments) {
    out_.now_ns = std::max(out_.now_ns, source_.window.clamp(time_ns));
    check(function(out_.events, nullptr, out_.now_ns, arguments...));
  }

  const Source& source_;
  const Job& job_;
  const trace::Process& process_;
  Counts& counts_;
  Output& out_;
  std::unordered_map<int64_t, Request> requests_;
  // Those that wait for a fence, a flush or an unlock, by window.
  std::map<uint32_t, std::vector<Access>> accesses_;
  // By depth, the collectives whose beginning add_parent has written.
  std::map<uint32_t, Part> begun_;
  uint64_t access_count_ = 0;
};

}  // namespace strait::exports::otf2
