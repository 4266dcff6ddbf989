// Three messages: one before a pause, one that completes in it, and one whose receive is posted in it.
#include <strait/regions.h>

#include "../../ucx/programs/loopback.h"

static char in[1000], out[1000];
static int callbacks;

static void on_received(void* request, ucs_status_t status, const ucp_tag_recv_info_t* info, void* data) {
  (void)request, (void)info, (void)data;
  callbacks += status == UCS_OK;
}

static void* post(void) {
  const ucp_request_param_t told = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK, .cb.recv = on_received};
  return ucp_tag_recv_nbx(worker, in, sizeof in, 1, -1, &told);
}

static void deliver(size_t bytes, void* receive) {
  CHECK(finish(ucp_tag_send_nbx(endpoint, out, bytes, 1, &(ucp_request_param_t){0})) == UCS_OK);
  CHECK(finish(receive) == UCS_OK);
}

int main(void) {
  connect_to_self();
  deliver(1, post());
  void* receive = post();
  strait_pause();
  deliver(20, receive);
  receive = post();
  strait_resume();
  deliver(300, receive);
  printf("%d callbacks\n", callbacks);
}
