#include <algorithm>
#include <array>
#include <csignal>
#include <vector>

#include "base/console.h"
#include "base/error.h"
#include "base/files.h"
#include "cli/arguments.h"
#include "cli/commands.h"
#include "recording/launch/job_launcher.h"
#include "recording/launch/supervisor.h"

namespace strait::cli {
namespace {

constexpr auto kCommands = std::to_array<Subcommand>({
    {"run", [](Words words) { return run(words, settings::Flavour::kStrait, "strait run"); },
     "record a program, on either side of mpirun"},
    {"instrument",
     [](Words words) { return instrument(words, settings::Flavour::kStrait, "strait instrument"); },
     "record a program's own functions too, without recompiling"},
    {"report", report, "show where the time went, also for a killed or running job"},
    {"diff", diff, "show what became faster or slower between two recordings"},
    {"export", export_recording, "convert a recording to Perfetto, rocpd, OTF2 or timemory"},
    {"collect", collect, "salvage the logs that a killed job left on this host"},
    {"kernel", [](Words words) { return kernel(words, settings::Flavour::kStrait); },
     "chart a GPU kernel's memory traffic and name its bottleneck"},
    {"cache", kernel_cache, "compile each GPU kernel once, for all processes and later jobs"},
    {"library", library, "build GEMM kernel libraries for exactly the GPUs that you name"},
    {"settings", list_settings, "list the settings and their values"},
    {"doctor", run_doctor, "say what works on this machine, and how to get the rest"},
    {launch::kInsertedCommand, run_inserted, ""},
});

int dispatch(const std::string& called_as, Words words) {
  if (words.size() == 1 && words[0] == "--version") {
    print("strait " STRAIT_VERSION "\n");
    return 0;
  }
  if (called_as == "rocprof-sys-run" || called_as == "rocprof-sys-sample" ||
      called_as == "rocprof-sys-python") {
    return run(words, settings::Flavour::kRocm, called_as);
  }
  if (called_as == "rocprof-sys-instrument") return instrument(words, settings::Flavour::kRocm, called_as);
  if (called_as == "rocprof-sys-avail") return avail(words);
  if (called_as == "rocprof-compute") return kernel(words, settings::Flavour::kRocm);
  if (called_as == "TensileCreateLibrary") return tensile_create_library(words);
  if (called_as == "rocfft_rtc_helper") return rocfft_helper(words);
  return run_subcommand("strait", kCommands, "mpirun -n 4 strait run -- ./app", words,
                        "Strait finds where an MPI or GPU program loses time moving data.\n\n");
}

}  // namespace

}  // namespace strait::cli

int main(int argc, char** argv) {
  strait::launch::reserve_standard_streams();
  strait::launch::survive(SIGXFSZ);
  try {
    const std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
    return strait::cli::dispatch(argc > 0 ? strait::fs::path(argv[0]).filename() : "", words);
  } catch (const strait::UsageError& error) {
    strait::Console().error(error.what());
    return 2;
  } catch (const std::exception& error) {
    strait::Console().error(error.what());
    return 1;
  }
}
