// The exported processes as one job, whatever was left out and however many jobs a script ran.
#pragma once

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "reading/export/export.h"
#include "reading/trace/members.h"

namespace strait::exports::otf2 {

// A process is known by its place among `processes`.
class Job {
 public:
  struct Member {
    uint32_t place;
    uint32_t rank;  // among the exported members of its group
    uint32_t group = 0;
  };
  struct Communicator {
    std::string name;
    uint64_t identity;
    format::Paradigm paradigm;
    std::vector<Member> members;  // the processes that defined it, by place
    bool is_inter = false;
    bool is_whole = true;  // no member was left out

    // The places in each group, by rank.
    [[nodiscard]] std::array<std::vector<uint64_t>, 2> groups() const;
  };

  explicit Job(const Source& source);

  std::vector<const trace::Process*> processes;  // those that communicate come first
  size_t ranks = 0;                              // how many do
  std::vector<Communicator> communicators;

  // Events that name no communicator, such as OpenSHMEM's accesses, are on the one of identity 0, which has
  // all ranks.
  [[nodiscard]] std::optional<uint32_t> communicator(const trace::Process& process, uint64_t identity) const;
  // Null if that rank is no member, or is not exported.
  [[nodiscard]] const Member* member(uint32_t communicator, const trace::Process& asker,
                                     int64_t world_rank) const;

 private:
  void order_members(uint32_t index, const trace::Process& definer, const trace::Groups& groups);

  std::map<std::pair<uint32_t, uint64_t>, uint32_t> by_identity_;  // with the launch
  std::map<std::pair<uint32_t, int64_t>, uint32_t> by_rank_;
};

}  // namespace strait::exports::otf2
