#pragma once

#include "reading/report/diff.h"
#include "reading/report/report.h"

namespace strait::report {

// One page that works offline, and stays under 5 MB whatever the recording. It reads the recording once more.
void write_html(const Subject& subject, const fs::path& path);

void write_html(const Comparison& comparison, const fs::path& path);
void write_html(const analysis::Scaling& scaling, const fs::path& path);

}  // namespace strait::report
