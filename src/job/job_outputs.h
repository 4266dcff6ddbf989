// What `strait run` makes of a recording once the program has ended. A failure here is reported, never
// thrown: the program's exit status must come through.
#pragma once

#include <functional>

#include "base/console.h"
#include "reading/outputs/formats.h"
#include "recording/launch/job_folder.h"
#include "settings/outputs.h"

namespace strait::job {

class JobOutputs {
 public:
  struct Parts {
    bool summary = false;
    bool files = false;  // the merged ones
  };

  JobOutputs(const launch::JobFolder& folder, const settings::Settings& settings,
             settings::TokenContext tokens, const Console& console);

  // The files of one rank, under USE_PID. `ranks` share the size cap.
  void write_for_rank(const trace::RankFiles& files, int64_t ranks) const;
  void write_for_job(Parts parts) const;

 private:
  // What EXPORT_LIMIT lets the job wait for.
  enum class Afforded : uint8_t { kNothing, kSummary, kAll };

  struct Naming {
    std::string suffix;  // "-3", or empty for the whole job
    settings::TokenContext tokens;
    int64_t sharers = 1;
    std::vector<fs::path> counted;  // what takes up this share of the size cap
  };

  void guarded(const std::function<void()>& work) const;
  [[nodiscard]] Afforded afforded(const trace::Recording& recording) const;
  [[nodiscard]] bool may_write(const fs::path& path, const OutputKind& kind) const;
  void print_later_commands(bool with_report) const;
  [[nodiscard]] fs::path path_for(const fs::path& name, const Naming& naming) const;
  void write_files(const exports::Source& source, const std::vector<std::string>& formats,
                   Naming& naming) const;
  void write_capped(exports::Source source, Naming& naming, std::span<const outputs::Target> targets) const;
  void print_summary(const trace::Recording& recording, const std::string& summary) const;
  void write_merged(const trace::Recording& recording, const std::vector<trace::Location>& locations) const;
  void write_metadata(const trace::Process& process, const Naming& naming) const;

  const launch::JobFolder& folder_;
  const settings::Settings& settings_;
  settings::TokenContext tokens_;
  const Console& console_;
  settings::Outputs outputs_;
};

}  // namespace strait::job
