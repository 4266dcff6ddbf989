// Replaces a library in one step, so that a failure or a kill leaves the old one whole.
//
//   OUT/library/                   the outputs, and whatever else the user keeps there
//   OUT/.strait-library/lock       held for the whole of a build
//   OUT/.strait-library/outputs-2  the files in library/ that are ours; see own_files.h
//   OUT/.strait-library/scratch/   the compilers' files, and new outputs
//   OUT/.strait-library/next/      the new library before the exchange, and the old one after it
//
// While next/ exists, outputs-2 has the files of both libraries. So whatever else is in next/ is the user's.
#pragma once

#include <functional>
#include <mutex>
#include <set>
#include <string>

#include "compiling/library/builder/options.h"
#include "compiling/library/builder/own_files.h"

namespace strait::builder {

inline constexpr const char* kLibraryFolder = "library";
inline constexpr const char* kWorkFolder = ".strait-library";

class OutputFolder {
 public:
  // Waits for any other build into this folder, and clears up after one that was killed.
  explicit OutputFolder(const Options& options);
  ~OutputFolder();
  OutputFolder(const OutputFolder&) = delete;
  OutputFolder& operator=(const OutputFolder&) = delete;

  // Absolute, and gone after the build.
  [[nodiscard]] fs::path scratch() const { return work_ / "scratch"; }

  // Any thread may call these. A file that already has these bytes keeps its time.
  // `write` is called once to compare them, and again if they differ.
  using Sink = std::function<void(std::string_view)>;
  void add(const std::string& name, const std::function<void(const Sink&)>& write);
  void add(const std::string& name, std::string_view bytes);
  // Adds the outputs of the last build as they are.
  void keep_earlier_outputs();

  // Throws Error if one of these names is taken by a file that is not ours, unless that may be replaced or
  // has the bytes that were added. `commit` looks again.
  void require_replaceable(const std::set<std::string>& names) const;

  struct Changes {
    size_t written = 0;
    size_t removed = 0;
    std::vector<std::string> foreign;  // what is in the library and is not ours
  };
  Changes commit();

 private:
  void exchange() const;
  void clear_up() const;

  const Options& options_;
  fs::path library_;
  fs::path work_;
  File lock_;
  OwnFiles earlier_;
  std::mutex mutex_;
  std::set<std::string> names_;
  std::set<std::string> changed_;
};

}  // namespace strait::builder
