// Compares abi.h with UCX's header where it is installed.
#if __has_include(<ucp/api/ucp.h>)
#include <ucp/api/ucp.h>

#include "recording/probes/ucx/abi.h"

// NOLINTBEGIN(bugprone-macro-parentheses)
#define STRAIT_SAME(ours, theirs) static_assert(static_cast<int64_t>(ours) == static_cast<int64_t>(theirs))
#define STRAIT_SAME_PLACE(Ours, ours, Theirs, theirs) \
  static_assert(offsetof(Ours, ours) == offsetof(Theirs, theirs))
// NOLINTEND(bugprone-macro-parentheses)

namespace strait::ucx {

static_assert(sizeof(ucs_status_t) == 1);
STRAIT_SAME(kLastError, UCS_ERR_LAST);
STRAIT_SAME(kUnsupported, UCS_ERR_UNSUPPORTED);

STRAIT_SAME(kContiguous, UCP_DATATYPE_CONTIG);
STRAIT_SAME(kVector, UCP_DATATYPE_IOV);
STRAIT_SAME(kGeneric, UCP_DATATYPE_GENERIC);
STRAIT_SAME(kByteType, ucp_dt_make_contig(1));
STRAIT_SAME(sizeof(VectorPart), sizeof(ucp_dt_iov_t));
STRAIT_SAME_PLACE(VectorPart, length, ucp_dt_iov_t, length);
STRAIT_SAME(sizeof(GenericOperations), sizeof(ucp_generic_dt_ops_t));
STRAIT_SAME_PLACE(GenericOperations, packed_size, ucp_generic_dt_ops_t, packed_size);
STRAIT_SAME(sizeof(TagInfo), sizeof(ucp_tag_recv_info_t));
STRAIT_SAME_PLACE(TagInfo, length, ucp_tag_recv_info_t, length);

STRAIT_SAME(kHasRequest, UCP_OP_ATTR_FIELD_REQUEST);
STRAIT_SAME(kHasCallback, UCP_OP_ATTR_FIELD_CALLBACK);
STRAIT_SAME(kHasDatatype, UCP_OP_ATTR_FIELD_DATATYPE);
STRAIT_SAME(kHasFlags, UCP_OP_ATTR_FIELD_FLAGS);
STRAIT_SAME(kHasReplyBuffer, UCP_OP_ATTR_FIELD_REPLY_BUFFER);
STRAIT_SAME(kNeverImmediate, UCP_OP_ATTR_FLAG_NO_IMM_CMPL);
STRAIT_SAME_PLACE(RequestParameters, flags, ucp_request_param_t, flags);
STRAIT_SAME_PLACE(RequestParameters, request, ucp_request_param_t, request);
STRAIT_SAME_PLACE(RequestParameters, callback, ucp_request_param_t, cb);
STRAIT_SAME_PLACE(RequestParameters, datatype, ucp_request_param_t, datatype);
STRAIT_SAME(kCompareAndSwap, UCP_ATOMIC_OP_CSWAP);
STRAIT_SAME(kCompareAndSwap, UCP_ATOMIC_FETCH_OP_CSWAP);

#if UCP_API_VERSION >= UCP_VERSION(1, 13)
STRAIT_SAME(kHasReceiveInfo, UCP_OP_ATTR_FIELD_RECV_INFO);
STRAIT_SAME(kHasMemoryHandle, UCP_OP_ATTR_FIELD_MEMH);
STRAIT_SAME_PLACE(RequestParameters, tag_info, ucp_request_param_t, recv_info);
STRAIT_SAME_PLACE(RequestParameters, memory_handle, ucp_request_param_t, memh);

STRAIT_SAME(kHandlerId, UCP_AM_HANDLER_PARAM_FIELD_ID);
STRAIT_SAME(kHandlerCallback, UCP_AM_HANDLER_PARAM_FIELD_CB);
STRAIT_SAME(kHandlerArgument, UCP_AM_HANDLER_PARAM_FIELD_ARG);
STRAIT_SAME_PLACE(HandlerParameters, id, ucp_am_handler_param_t, id);
STRAIT_SAME_PLACE(HandlerParameters, callback, ucp_am_handler_param_t, cb);
STRAIT_SAME_PLACE(HandlerParameters, argument, ucp_am_handler_param_t, arg);
STRAIT_SAME(offsetof(ucp_am_recv_param_t, recv_attr), 0);
STRAIT_SAME(kRendezvous, UCP_AM_RECV_ATTR_FLAG_RNDV);
#endif

}  // namespace strait::ucx
#endif
