// One run of a compiler. For AMD that is one kernel or one file, whose object is linked later. NVRTC cannot
// link, so for NVIDIA it is a whole code object.
#pragma once

#include <map>
#include <memory>

#include "base/error.h"
#include "compiling/library/builder/process.h"
#include "compiling/library/builder/sources.h"
#include "compiling/library/builder/toolchain.h"

namespace strait::builder {

struct Unit {
  compiler::Target target;
  std::vector<gemm::Kernel> kernels;
  std::vector<const Source*> sources;
  std::string title;  // for messages
};

// A compiler or the linker failed. The message has the first error, and the log all that it printed.
class CompileError : public Error {
 public:
  CompileError(const std::string& action, const Finished& finished);
  std::shared_ptr<std::string> log;  // so that a copy cannot throw
};

// Keeps what all units share. After the constructor, any thread may call any member.
class Compilers {
 public:
  // Finds those that the targets need, and reads the sources.
  Compilers(const Options& options, const std::vector<Source>& sources);

  // Of all that decides the result. `text` is the digest of the generated source.
  [[nodiscard]] compiler::Digest key_of(const Unit& unit, const compiler::Digest& text) const;
  [[nodiscard]] bool is_cacheable(const Unit& unit) const;
  // The sources, and the headers that they may include.
  [[nodiscard]] std::vector<std::string> inputs() const;

  // Call it once, before the two below.
  void prepare(const fs::path& scratch);
  // Both write the file `output` in the scratch folder, and give the warnings. They throw CompileError.
  std::string compile(const Unit& unit, const std::string& output);
  std::string link(const std::string& title, const std::vector<std::string>& objects,
                   const std::string& output);

 private:
  [[nodiscard]] std::vector<std::string> flags_of(const Unit& unit) const;
  [[nodiscard]] std::vector<std::string> search_flags(const Unit& unit) const;
  [[nodiscard]] std::vector<std::string> system_folders(const Source& source) const;
  [[nodiscard]] fs::path folder_for(const Unit& unit, const fs::path& output) const;
  [[nodiscard]] Command clang_command(const Unit& unit, const fs::path& output) const;
  [[nodiscard]] Command nvrtc_command(const Unit& unit, const fs::path& output) const;
  std::string run(const std::string& action, const Command& command);

  const Options& options_;
  const fs::path root_;
  fs::path scratch_;
  Clang clang_;
  Nvrtc nvrtc_;
  std::map<const Source*, Contents> contents_;
  MemoryGate gate_;
};

}  // namespace strait::builder
