// A UCX worker with an endpoint to itself, and memory that it can reach through that.
#include <stdio.h>
#include <stdlib.h>
#include <ucp/api/ucp.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "failed at line %d\n", __LINE__), exit(1)))

static ucp_context_h context;
static ucp_worker_h worker;
static ucp_ep_h endpoint;
static ucp_rkey_h key;
static uint64_t remote;
static ucs_thread_mode_t thread_mode = UCS_THREAD_MODE_SINGLE;

static void connect_to_self(void) {
  ucp_params_t features = {.field_mask = UCP_PARAM_FIELD_FEATURES,
                           .features = UCP_FEATURE_TAG | UCP_FEATURE_RMA | UCP_FEATURE_AMO32 |
                                       UCP_FEATURE_AMO64 | UCP_FEATURE_AM | UCP_FEATURE_STREAM};
  CHECK(ucp_init(&features, NULL, &context) == UCS_OK);
  ucp_worker_params_t mode = {.field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE, .thread_mode = thread_mode};
  CHECK(ucp_worker_create(context, &mode, &worker) == UCS_OK);
  ucp_address_t* address;
  size_t length;
  CHECK(ucp_worker_get_address(worker, &address, &length) == UCS_OK);
  ucp_ep_params_t to = {.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS, .address = address};
  CHECK(ucp_ep_create(worker, &to, &endpoint) == UCS_OK);

  static uint64_t window[512];
  ucp_mem_map_params_t region = {
      .field_mask = UCP_MEM_MAP_PARAM_FIELD_ADDRESS | UCP_MEM_MAP_PARAM_FIELD_LENGTH,
      .address = window,
      .length = sizeof window};
  ucp_mem_h memory;
  void* packed;
  CHECK(ucp_mem_map(context, &region, &memory) == UCS_OK);
  CHECK(ucp_rkey_pack(context, memory, &packed, &length) == UCS_OK);
  CHECK(ucp_ep_rkey_unpack(endpoint, packed, &key) == UCS_OK);
  remote = (uint64_t)window;
}

static ucs_status_t finish(void* request) {
  if (!UCS_PTR_IS_PTR(request)) return UCS_PTR_STATUS(request);
  ucs_status_t status;
  while ((status = ucp_request_check_status(request)) == UCS_INPROGRESS) ucp_worker_progress(worker);
  ucp_request_free(request);
  return status;
}
