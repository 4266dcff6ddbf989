// Threads that share a worker and take each other's messages. Prints the bytes that they sent.
#include <pthread.h>

#include "loopback.h"

enum { kThreads = 4, kRounds = 20000 };

static _Atomic long sent;

// Not ucp_request_check_status, which reads a request while another thread is still completing it.
static void on_received(void* request, ucs_status_t status, const ucp_tag_recv_info_t* info, void* done) {
  (void)request, (void)info;
  CHECK(status == UCS_OK);
  *(_Atomic int*)done = 1;
}

static void send_bytes(size_t bytes) {
  static const char out[100];
  sent += (long)bytes;
  void* request = ucp_tag_send_nbx(endpoint, out, bytes, 1, &(ucp_request_param_t){0});
  CHECK(!UCS_PTR_IS_ERR(request));
  if (request != NULL) ucp_request_free(request);
}

static void* exchange(void* unused) {
  char in[100];
  for (int round = 0; round < kRounds; ++round) {
    _Atomic int done = 0;
    const ucp_request_param_t told = {
        .op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
        .cb.recv = on_received,
        .user_data = &done};
    if (round % 2 == 0) send_bytes(1 + round % 97);
    void* request = ucp_tag_recv_nbx(worker, in, sizeof in, 1, -1, &told);
    CHECK(!UCS_PTR_IS_ERR(request));
    if (round % 2 != 0) send_bytes(1 + round % 97);
    while (request != NULL && !done) ucp_worker_progress(worker);
    if (request != NULL) ucp_request_free(request);
  }
  return unused;
}

int main(void) {
  thread_mode = UCS_THREAD_MODE_MULTI;
  connect_to_self();
  CHECK(finish(ucp_ep_flush_nbx(endpoint, &(ucp_request_param_t){0})) == UCS_OK);
  pthread_t threads[kThreads];
  for (int i = 0; i < kThreads; ++i) CHECK(pthread_create(&threads[i], NULL, exchange, NULL) == 0);
  for (int i = 0; i < kThreads; ++i) pthread_join(threads[i], NULL);
  printf("%ld\n", sent);
  return 0;
}
