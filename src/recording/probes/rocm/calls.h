// The SDK's callbacks around the calls of HIP, HSA, rocDecode, rocJPEG and ROCTx.
#pragma once

namespace strait::rocm {

// Subscribes to what the options ask for.
void trace_calls();

}  // namespace strait::rocm
