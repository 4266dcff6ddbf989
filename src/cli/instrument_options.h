// The flags of `strait instrument`, which are those of rocprof-sys-instrument.
#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "cli/commands.h"
#include "recording/instrument/survey.h"

namespace strait::cli {

enum class Listing : uint8_t { kAvailable, kInstrumented, kExcluded, kOverlapping };

struct InstrumentOptions {
  instrument::Selection selection;
  std::optional<std::string> copy;  // empty for the usual name
  std::vector<std::string> environment;
  std::set<Listing> listings;
  bool lists_modules = false;  // and not their functions
  bool simulates = false;
  bool forces = false;  // the copy replaces any file
  bool wants_help = false;
  std::vector<std::string> warnings;

  std::vector<std::string> own_words;  // give another process the same options
  std::vector<std::string> run_words;  // the flags of `strait run`, and the command
};

// Throws UsageError.
InstrumentOptions read_instrument_options(Words words, settings::Flavour flavour);

std::string describe_instrument_flags();

}  // namespace strait::cli
