/* The wire on UCX: one worker, active messages, and endpoints that report a peer's failure. */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <ucp/api/ucp.h>
#include <ucs/debug/log_def.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/error.h"
#include "base/library.h"
#include "net/wire.h"

#define CLOSING_NS (100 * ROTA_MS)

#define FUNCTIONS(X)                      \
	X(ucp_am_recv_data_nbx)           \
	X(ucp_am_send_nbx)                \
	X(ucp_cleanup)                    \
	X(ucp_config_modify)              \
	X(ucp_config_read)                \
	X(ucp_config_release)             \
	X(ucp_ep_close_nbx)               \
	X(ucp_ep_create)                  \
	X(ucp_init_version)               \
	X(ucp_request_free)               \
	X(ucp_worker_arm)                 \
	X(ucp_worker_create)              \
	X(ucp_worker_destroy)             \
	X(ucp_worker_get_efd)             \
	X(ucp_worker_progress)            \
	X(ucp_worker_query)               \
	X(ucp_worker_release_address)     \
	X(ucp_worker_set_am_recv_handler) \
	X(ucs_log_push_handler)           \
	X(ucs_status_string)

enum {
	MESSAGE_ID
};

struct rota_wire {
	struct rota_net *net;
	ucp_context_h context;
	ucp_worker_h worker;
	int descriptor;
	unsigned closing; /* endpoints */
};

static struct {
	FUNCTIONS(ROTA_LIBRARY_POINTER)
} ucx;

static struct rota_error load_failure;

/* UCX says more in its log than in a status. */
static _Thread_local char last_logged[256];

/* UCX logs to standard output, which is for results. */
static ucs_log_func_rc_t ROTA_PRINTF(6, 0)
	note_log(const char *file, unsigned line, const char *function, ucs_log_level_t level,
		 const ucs_log_component_config_t *component, const char *format, va_list arguments)
{
	(void)file;
	(void)line;
	(void)function;
	(void)component;
	if (level == UCS_LOG_LEVEL_FATAL)
		return UCS_LOG_FUNC_RC_CONTINUE;
	vsnprintf(last_logged, sizeof(last_logged), format, arguments);
	return UCS_LOG_FUNC_RC_STOP;
}

/* UCX takes these signals as it loads, which would change how the process dies. */
static void load(void)
{
	static const int taken[] = { SIGHUP, SIGILL, SIGSEGV, SIGBUS, SIGFPE };
	static const char *const symbols[] = { FUNCTIONS(ROTA_LIBRARY_SYMBOL) NULL };
	static struct rota_library library = { "UCX, which a job of several hosts needs",
					       "libucp.so.0", symbols, .pointers = &ucx };
	struct sigaction actions[ROTA_COUNT(taken)];

	for (size_t i = 0; i < ROTA_COUNT(taken); i++)
		sigaction(taken[i], NULL, &actions[i]);
	if (rota_library_load(&library, &load_failure) == ROTA_OK && !getenv("UCX_LOG_LEVEL"))
		ucx.ucs_log_push_handler(note_log);
	for (size_t i = 0; i < ROTA_COUNT(taken); i++)
		sigaction(taken[i], &actions[i], NULL);
}

static int explain(int code, const char *action, ucs_status_t status, struct rota_error *err)
{
	return rota_fail(err, code, "UCX cannot %s: %s", action,
			 *last_logged ? last_logged : ucx.ucs_status_string(status));
}

static const char *failure_of(ucs_status_t status)
{
	return status == UCS_OK ? NULL : ucx.ucs_status_string(status);
}

static void finish_sending(void *request, ucs_status_t status, void *parcel)
{
	ucx.ucp_request_free(request);
	rota_parcel_finish(parcel, failure_of(status));
}

static void finish_receiving(void *request, ucs_status_t status, size_t size_bytes, void *parcel)
{
	(void)size_bytes;
	finish_sending(request, status, parcel);
}

static void finish_unless_pending(ucs_status_ptr_t request, struct rota_parcel *parcel)
{
	if (!UCS_PTR_IS_PTR(request))
		rota_parcel_finish(parcel, failure_of(UCS_PTR_STATUS(request)));
}

/* A large message comes as an offer, and its data then goes straight to its place. */
static ucs_status_t receive(void *context, const void *header, size_t header_bytes, void *data,
			    size_t size_bytes, const ucp_am_recv_param_t *arrival)
{
	struct rota_wire *wire = context;
	struct rota_net_message message = { header, header_bytes, NULL, size_bytes };
	struct rota_parcel *parcel = rota_net_admit(wire->net, &message);

	if (!parcel)
		return UCS_OK;
	if (!(arrival->recv_attr & UCP_AM_RECV_ATTR_FLAG_RNDV)) {
		if (size_bytes)
			memcpy(message.data, data, size_bytes);
		rota_parcel_finish(parcel, NULL);
		return UCS_OK;
	}

	const ucp_request_param_t parameters = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA,
		.cb.recv_am = finish_receiving,
		.user_data = parcel,
	};

	finish_unless_pending(
		ucx.ucp_am_recv_data_nbx(wire->worker, data, message.data, size_bytes, &parameters),
		parcel);
	return UCS_OK;
}

static void send_parcel(struct rota_connection *connection, struct rota_parcel *parcel,
			const struct rota_net_message *message)
{
	const ucp_request_param_t parameters = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
				UCP_OP_ATTR_FIELD_MEMORY_TYPE,
		.cb.send = finish_sending,
		.user_data = parcel,
		.memory_type = UCS_MEMORY_TYPE_HOST,
	};

	finish_unless_pending(ucx.ucp_am_send_nbx((ucp_ep_h)connection, MESSAGE_ID, message->header,
						  message->header_bytes, message->data,
						  message->size_bytes, &parameters),
			      parcel);
}

static void note_failure(void *channel, ucp_ep_h endpoint, ucs_status_t status)
{
	(void)endpoint;
	rota_channel_break(channel, ucx.ucs_status_string(status));
}

static int connect_to(struct rota_wire *wire, struct rota_channel *channel, const void *address,
		      struct rota_connection **out, struct rota_error *err)
{
	const ucp_ep_params_t parameters = {
		.field_mask = UCP_EP_PARAM_FIELD_REMOTE_ADDRESS |
			      UCP_EP_PARAM_FIELD_ERR_HANDLING_MODE | UCP_EP_PARAM_FIELD_ERR_HANDLER,
		.address = address,
		.err_mode = UCP_ERR_HANDLING_MODE_PEER,
		.err_handler = { note_failure, channel },
	};
	ucp_ep_h endpoint;

	*last_logged = '\0';

	const ucs_status_t status = ucx.ucp_ep_create(wire->worker, &parameters, &endpoint);

	if (status)
		return explain(ROTA_UNAVAILABLE, "connect", status, err);
	*out = (struct rota_connection *)endpoint;
	return ROTA_OK;
}

static void note_closed(void *request, ucs_status_t status, void *context)
{
	struct rota_wire *wire = context;

	(void)status;
	ucx.ucp_request_free(request);
	wire->closing--;
}

static void disconnect(struct rota_wire *wire, struct rota_connection *connection)
{
	const ucp_request_param_t parameters = {
		.op_attr_mask = UCP_OP_ATTR_FIELD_CALLBACK | UCP_OP_ATTR_FIELD_USER_DATA |
				UCP_OP_ATTR_FIELD_FLAGS,
		.flags = UCP_EP_CLOSE_FLAG_FORCE,
		.cb.send = note_closed,
		.user_data = wire,
	};
	ucs_status_ptr_t request = ucx.ucp_ep_close_nbx((ucp_ep_h)connection, &parameters);

	wire->closing += UCS_PTR_IS_PTR(request);
}

static bool progress(struct rota_wire *wire)
{
	return ucx.ucp_worker_progress(wire->worker);
}

static bool arm(struct rota_wire *wire)
{
	return ucx.ucp_worker_arm(wire->worker) != UCS_ERR_BUSY;
}

static int descriptor(const struct rota_wire *wire)
{
	return wire->descriptor;
}

static void close_wire(struct rota_wire *wire)
{
	const int64_t deadline_ns = rota_now_ns() + CLOSING_NS;

	while (wire->worker && (progress(wire) || wire->closing) && rota_now_ns() < deadline_ns)
		continue;
	if (wire->worker)
		ucx.ucp_worker_destroy(wire->worker);
	if (wire->context)
		ucx.ucp_cleanup(wire->context);
	free(wire);
}

/* UCX only logs a name that it does not know. */
static void prefer(ucp_config_t *config, const char *variable, const char *name, const char *value)
{
	if (!getenv(variable))
		(void)ucx.ucp_config_modify(config, name, value);
}

/*
 * Over TCP each segment is a system call, and an offer a round trip that saves little copying. So a
 * message of up to 256 KiB goes at once and in one segment. With RDMA, UCX knows better.
 */
static void tune(ucp_config_t *config)
{
	/* Releases differ in which of the two names they take. */
	prefer(config, "UCX_TCP_RX_SEG_SIZE", "RX_SEG_SIZE", "264K");
	prefer(config, "UCX_TCP_RX_SEG_SIZE", "TCP_RX_SEG_SIZE", "264K");
	/* Otherwise a host that drops packets holds the caller in connect() for two minutes. */
	prefer(config, "UCX_TCP_CONN_NB", "CONN_NB", "y");
	prefer(config, "UCX_TCP_CONN_NB", "TCP_CONN_NB", "y");
	if (access("/dev/infiniband", F_OK) != 0 || strcmp(getenv("UCX_TLS") ?: "", "tcp") == 0)
		prefer(config, "UCX_RNDV_THRESH", "RNDV_THRESH", "260K");
}

static ucs_status_t start_context(struct rota_wire *wire)
{
	const ucp_params_t features = { .field_mask = UCP_PARAM_FIELD_FEATURES,
					.features = UCP_FEATURE_AM | UCP_FEATURE_WAKEUP };
	ucp_config_t *config;
	ucs_status_t status = ucx.ucp_config_read(NULL, NULL, &config);

	if (status)
		return status;
	tune(config);
	status = ucx.ucp_init_version(UCP_API_MAJOR, UCP_API_MINOR, &features, config,
				      &wire->context);
	ucx.ucp_config_release(config);
	return status;
}

static ucs_status_t start_worker(struct rota_wire *wire)
{
	const ucp_worker_params_t threading = { .field_mask = UCP_WORKER_PARAM_FIELD_THREAD_MODE,
						.thread_mode = UCS_THREAD_MODE_SERIALIZED };
	const ucp_am_handler_param_t handler = {
		.field_mask = UCP_AM_HANDLER_PARAM_FIELD_ID | UCP_AM_HANDLER_PARAM_FIELD_FLAGS |
			      UCP_AM_HANDLER_PARAM_FIELD_CB | UCP_AM_HANDLER_PARAM_FIELD_ARG,
		.id = MESSAGE_ID,
		.flags = UCP_AM_FLAG_WHOLE_MSG,
		.cb = receive,
		.arg = wire,
	};
	ucs_status_t status = start_context(wire);

	if (!status)
		status = ucx.ucp_worker_create(wire->context, &threading, &wire->worker);
	if (!status)
		status = ucx.ucp_worker_set_am_recv_handler(wire->worker, &handler);
	return status ? status : ucx.ucp_worker_get_efd(wire->worker, &wire->descriptor);
}

static int read_address(const struct rota_wire *wire, struct rota_net_address *out,
			struct rota_error *err)
{
	ucp_worker_attr_t found = {
		.field_mask = UCP_WORKER_ATTR_FIELD_ADDRESS | UCP_WORKER_ATTR_FIELD_ADDRESS_FLAGS,
		.address_flags = UCP_WORKER_ADDRESS_FLAG_NET_ONLY,
	};
	const ucs_status_t status = ucx.ucp_worker_query(wire->worker, &found);

	if (status)
		return explain(ROTA_FAILED_PRECONDITION, "find its address", status, err);
	*out = (struct rota_net_address){ .size_bytes = (uint32_t)found.address_length };
	memcpy(out->bytes, found.address, ROTA_LESSER(found.address_length, sizeof(out->bytes)));
	ucx.ucp_worker_release_address(wire->worker, found.address);
	if (found.address_length <= sizeof(out->bytes))
		return ROTA_OK;
	return rota_fail(err, ROTA_FAILED_PRECONDITION,
			 "UCX's address has %zu bytes, and the limit is %zu; name fewer devices in "
			 "UCX_NET_DEVICES",
			 found.address_length, sizeof(out->bytes));
}

static int open_wire(struct rota_net *net, struct rota_wire **out, struct rota_net_address *address,
		     struct rota_error *err)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	sigset_t all, before;

	pthread_once(&once, load);
	if (load_failure.code)
		return rota_fail_as(err, &load_failure);

	struct rota_wire *wire = calloc(1, sizeof(*wire));

	if (!wire)
		return rota_fail_memory(err);
	wire->net = net;
	*last_logged = '\0';
	/* For UCX's own thread to inherit. */
	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);

	const ucs_status_t status = start_worker(wire);

	pthread_sigmask(SIG_SETMASK, &before, NULL);

	int rc = status ? explain(ROTA_FAILED_PRECONDITION, "start", status, err)
			: read_address(wire, address, err);

	if (rc)
		close_wire(wire);
	else
		*out = wire;
	return rc;
}

const struct rota_wire_ops rota_ucx = {
	.open = open_wire,
	.close = close_wire,
	.progress = progress,
	.arm = arm,
	.descriptor = descriptor,
	.connect = connect_to,
	.disconnect = disconnect,
	.send = send_parcel,
};
