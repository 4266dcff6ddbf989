// How Strait knows its own outputs: by what each has always begun with. That survives a copy, needs nothing
// of the filesystem, and ends when another program writes the file.
#pragma once

#include "base/output_file.h"

namespace strait::cli {

extern const OutputKind kPerfettoTrace;
extern const OutputKind kRocpdDatabase;
extern const OutputKind kFoldedStacks;
extern const OutputKind kTextProfile;
extern const OutputKind kJsonProfile;
extern const OutputKind kRunMetadata;
extern const OutputKind kRunPage;
extern const OutputKind kInstrumentedCopy;
extern const OutputKind kKernelPage;
extern const OutputKind kKernelText;
extern const OutputKind kKernelCsv;
extern const OutputKind kKernelJson;

}  // namespace strait::cli
