#include "recording/probes/mpi/call.h"

namespace strait::mpi {

uint32_t Call::recover_depth(record::ThreadLog& log, uint32_t depth) {
  while (log.depth() > depth) log.leave_failed(record::now_ticks(), abi.error_other);
  return log.depth() == depth ? depth : 0;
}

uint32_t Call::enter_filtered(record::ThreadLog& log, uintptr_t site) {
  const Values none{};
  log.enter(format::mpi::kFilteredCall, site, none.data());
  return log.depth();
}

}  // namespace strait::mpi
