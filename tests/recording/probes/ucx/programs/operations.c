// Every kind of UCX operation, each with a size of its own. It checks what UCX tells it, and prints the
// values that a trace should have.
#include <string.h>

#include "loopback.h"

#define DONE(request) CHECK(finish(request) == UCS_OK)
#define BYTE ucp_dt_make_contig(1)

static char out[1 << 20];
static char in[1 << 20];
static const ucp_request_param_t plain;
static size_t told;  // the length that the last callback was given
static int finished_packings;

static void ignore(void* request, ucs_status_t status) { (void)request, (void)status; }

static void on_tag(void* request, ucs_status_t status, const ucp_tag_recv_info_t* info, void* user_data) {
  (void)request;
  if (status == UCS_OK) *(size_t*)user_data = info->length;
}

static void on_old_tag(void* request, ucs_status_t status, ucp_tag_recv_info_t* info) {
  on_tag(request, status, info, &told);
}

static void on_old_stream(void* request, ucs_status_t status, size_t length) {
  (void)request, (void)status;
  told = length;
}

static void send_tag(size_t bytes, ucp_tag_t tag) {
  DONE(ucp_tag_send_nbx(endpoint, out, bytes, tag, &plain));
}

static void* await_tag(ucp_tag_t tag, int claims) {
  ucp_tag_recv_info_t info;
  void* message;
  while ((message = ucp_tag_probe_nb(worker, tag, -1, claims, &info)) == NULL) ucp_worker_progress(worker);
  return message;
}

static void tags(void) {
  // Posted first, with a callback and without.
  ucp_request_param_t called = {.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
                                .cb.recv = on_tag,
                                .user_data = &told};
  void* request = ucp_tag_recv_nbx(worker, in, 1000, 0x500, 0xf00, &called);
  send_tag(1, 0x5ab);
  DONE(request);
  CHECK(told == 1);
  request = ucp_tag_recv_nbx(worker, in, sizeof in, 2, -1, &plain);
  DONE(ucp_tag_send_sync_nbx(endpoint, out, 500000, 2, &plain));
  DONE(request);

  // Already there, so that no callback runs.
  send_tag(20, 3);
  await_tag(3, 0);
  CHECK(ucp_tag_recv_nbx(worker, in, 1000, 3, -1, &called) == NULL && told == 1);

  request = ucp_tag_recv_nbx(worker, in, 1000, 4, -1, &called);
  ucp_request_cancel(worker, request);
  CHECK(finish(request) == UCS_ERR_CANCELED);
  for (int i = 0; i < 1000; ++i) CHECK(ucp_tag_probe_nb(worker, 4, -1, 0, &(ucp_tag_recv_info_t){0}) == NULL);

  request = ucp_tag_recv_nb(worker, in, 1000, BYTE, 5, -1, on_old_tag);
  DONE(ucp_tag_send_nb(endpoint, out, 3, ucp_dt_make_contig(8), 5, ignore));
  DONE(request);
  CHECK(told == 24);

  static char requests[2][4096] __attribute__((aligned(64)));
  CHECK(ucp_tag_recv_nbr(worker, in, 1000, BYTE, 6, -1, requests[0] + 2048) == UCS_OK);
  CHECK(ucp_tag_send_nbr(endpoint, out, 17, BYTE, 6, requests[1] + 2048) >= 0);
  while (ucp_request_check_status(requests[0] + 2048) == UCS_INPROGRESS) ucp_worker_progress(worker);

  request = ucp_tag_send_sync_nb(endpoint, out, 19, BYTE, 7, ignore);
  DONE(ucp_tag_msg_recv_nb(worker, in, 1000, BYTE, await_tag(7, 1), on_old_tag));
  DONE(request);
}

// None of these receives counts any bytes.
static void truncations(void) {
  void* request = ucp_tag_recv_nbx(worker, in, 10, 20, -1, &plain);
  send_tag(100, 20);
  CHECK(finish(request) == UCS_ERR_MESSAGE_TRUNCATED);
  send_tag(100, 21);
  await_tag(21, 0);
  CHECK(finish(ucp_tag_recv_nbx(worker, in, 10, 21, -1, &plain)) == UCS_ERR_MESSAGE_TRUNCATED);
  send_tag(100, 22);
  request = ucp_tag_msg_recv_nb(worker, in, 10, BYTE, await_tag(22, 1), on_old_tag);
  CHECK(finish(request) == UCS_ERR_MESSAGE_TRUNCATED);
}

static void* start_pack(void* context, const void* buffer, size_t count) {
  (void)context, (void)buffer;
  return (void*)(7 * count);
}
static size_t packed_size(void* state) { return (size_t)state; }
static size_t pack(void* state, size_t offset, void* into, size_t room) {
  const size_t bytes = (size_t)state - offset < room ? (size_t)state - offset : room;
  memset(into, 0, bytes);
  return bytes;
}
static void finish_pack(void* state) { (void)state, ++finished_packings; }

static void datatypes(void) {
  ucp_dt_iov_t parts[] = {{out, 100}, {out, 200}};
  ucp_request_param_t typed = {.op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE, .datatype = ucp_dt_make_iov()};
  DONE(ucp_tag_send_nbx(endpoint, parts, 2, 8, &typed));
  DONE(ucp_tag_msg_recv_nbx(worker, in, 1000, await_tag(8, 1), &plain));

  ucp_generic_dt_ops_t packing = {
      .start_pack = start_pack, .packed_size = packed_size, .pack = pack, .finish = finish_pack};
  CHECK(ucp_dt_create_generic(&packing, NULL, &typed.datatype) == UCS_OK);
  void* request = ucp_tag_send_nbx(endpoint, out, 1000, 9, &typed);
  DONE(ucp_tag_msg_recv_nbx(worker, in, sizeof in, await_tag(9, 1), &plain));
  DONE(request);
  CHECK(finished_packings == 1);

  // A datatype counts only if its bit is set.
  typed = (ucp_request_param_t){.datatype = ucp_dt_make_contig(64)};
  DONE(ucp_put_nbx(endpoint, out, 31, remote, key, &typed));
}

static void accesses(void) {
  DONE(ucp_put_nb(endpoint, out, 32, remote, key, ignore));
  CHECK(ucp_put_nbi(endpoint, out, 33, remote, key) >= 0);
  CHECK(ucp_put(endpoint, out, 34, remote, key) == UCS_OK);
  DONE(ucp_get_nbx(endpoint, in, 41, remote, key, &plain));
  DONE(ucp_get_nb(endpoint, in, 42, remote, key, ignore));
  CHECK(ucp_get_nbi(endpoint, in, 43, remote, key) >= 0);
  CHECK(ucp_get(endpoint, in, 44, remote, key) == UCS_OK);
  CHECK(ucp_worker_fence(worker) == UCS_OK);
  DONE(ucp_ep_flush_nbx(endpoint, &plain));
  DONE(ucp_ep_flush_nb(endpoint, 0, ignore));
  CHECK(ucp_ep_flush(endpoint) == UCS_OK);
  DONE(ucp_worker_flush_nbx(worker, &plain));
  DONE(ucp_worker_flush_nb(worker, 0, ignore));
  CHECK(ucp_worker_flush(worker) == UCS_OK);
}

static void atomics(void) {
  const uint64_t narrow = remote + 1024, wide = remote + 2048;
  uint32_t half;
  uint64_t word = 1, old = 50;
  CHECK(ucp_atomic_add32(endpoint, 1, narrow, key) == UCS_OK);
  CHECK(ucp_atomic_fadd32(endpoint, 2, narrow, key, &half) == UCS_OK && half == 1);
  CHECK(ucp_atomic_swap32(endpoint, 9, narrow, key, &half) == UCS_OK && half == 3);
  CHECK(ucp_atomic_cswap32(endpoint, 9, 4, narrow, key, &half) == UCS_OK && half == 9);
  CHECK(ucp_atomic_add64(endpoint, 1, wide, key) == UCS_OK);
  CHECK(ucp_atomic_fadd64(endpoint, 2, wide, key, &old) == UCS_OK && old == 1);
  CHECK(ucp_atomic_swap64(endpoint, 9, wide, key, &old) == UCS_OK && old == 3);
  CHECK(ucp_atomic_cswap64(endpoint, 9, 4, wide, key, &old) == UCS_OK && old == 9);
  CHECK(ucp_atomic_post(endpoint, UCP_ATOMIC_POST_OP_ADD, 1, 8, wide, key) == UCS_OK);
  DONE(ucp_atomic_fetch_nb(endpoint, UCP_ATOMIC_FETCH_OP_FADD, 1, &old, 8, wide, key, ignore));
  CHECK(old == 5);
  ucp_request_param_t typed = {
      .op_attr_mask = UCP_OP_ATTR_FIELD_DATATYPE, .datatype = ucp_dt_make_contig(8), .reply_buffer = &old};
  DONE(ucp_atomic_op_nbx(endpoint, UCP_ATOMIC_OP_ADD, &word, 1, wide, key, &typed));
  typed.op_attr_mask |= UCP_OP_ATTR_FIELD_REPLY_BUFFER;
  DONE(ucp_atomic_op_nbx(endpoint, UCP_ATOMIC_OP_CSWAP, &word, 1, wide, key, &typed));
  CHECK(old == 7);
}

static void* waiting;

static ucs_status_t on_message(void* argument, const void* header, size_t header_bytes, void* data,
                               size_t bytes, const ucp_am_recv_param_t* details) {
  CHECK(argument == &told && header_bytes == 6 && memcmp(header, "header", 6) == 0);
  told = bytes;
  if (!(details->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)) return UCS_OK;
  waiting = data;
  return UCS_INPROGRESS;
}

static ucs_status_t on_old_message(void* argument, void* data, size_t bytes, ucp_ep_h reply, unsigned flags) {
  (void)data, (void)reply, (void)flags;
  *(size_t*)argument = bytes;
  return UCS_OK;
}

static void await_told(size_t bytes) {
  while (told != bytes) ucp_worker_progress(worker);
}

static void active_messages(void) {
  ucp_am_handler_param_t handler = {.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID |
                                                  UCP_AM_HANDLER_PARAM_FIELD_CB |
                                                  UCP_AM_HANDLER_PARAM_FIELD_ARG,
                                    .id = 11,
                                    .cb = on_message,
                                    .arg = &told};
  CHECK(ucp_worker_set_am_recv_handler(worker, &handler) == UCS_OK);
  ucp_request_param_t how = {.op_attr_mask = UCP_OP_ATTR_FIELD_FLAGS, .flags = UCP_AM_SEND_FLAG_EAGER};
  DONE(ucp_am_send_nbx(endpoint, 11, "header", 6, out, 50, &how));
  await_told(50);
  how.flags = UCP_AM_SEND_FLAG_RNDV;
  void* request = ucp_am_send_nbx(endpoint, 11, "header", 6, out, 600000, &how);
  await_told(600000);
  DONE(ucp_am_recv_data_nbx(worker, waiting, in, sizeof in, &plain));
  DONE(request);

  CHECK(ucp_worker_set_am_handler(worker, 12, on_old_message, &told, UCP_AM_FLAG_WHOLE_MSG) == UCS_OK);
  DONE(ucp_am_send_nb(endpoint, 12, out, 52, BYTE, ignore, 0));
  await_told(52);
}

static void streams(void) {
  size_t length = 0;
  void* request = ucp_stream_recv_nb(endpoint, in, 1000, BYTE, on_old_stream, &length, 0);
  DONE(ucp_stream_send_nb(endpoint, out, 61, BYTE, ignore, 0));
  DONE(request);
  CHECK(told == 61);

  DONE(ucp_stream_send_nbx(endpoint, out, 62, &plain));
  while (ucp_stream_worker_poll(worker, &(ucp_stream_poll_ep_t){0}, 1, 0) == 0) ucp_worker_progress(worker);
  CHECK(ucp_stream_recv_nbx(endpoint, in, 1000, &length, &plain) == NULL && length == 62);

  DONE(ucp_stream_send_nbx(endpoint, out, 63, &plain));
  void* data;
  while ((data = ucp_stream_recv_data_nb(endpoint, &length)) == NULL) ucp_worker_progress(worker);
  ucp_stream_data_release(endpoint, data);
}

int main(void) {
  connect_to_self();
  tags();
  truncations();
  datatypes();
  accesses();
  atomics();
  active_messages();
  streams();
  printf("endpoint=%lu\nworker=%lu\nout=%lu\nin=%lu\nremote=%lu\nkey=%lu\n", (uintptr_t)endpoint,
         (uintptr_t)worker, (uintptr_t)out, (uintptr_t)in, remote, (uintptr_t)key);
  return 0;
}
