// libroctx64, the ROCTx of roctracer, does not report to rocprofiler-sdk, so its functions are wrapped.
#pragma once

namespace strait::rocm {

// Whether this thread is in one of them. A libroctx64 that forwards to the SDK's must not count twice.
bool is_in_old_roctx();

}  // namespace strait::rocm
