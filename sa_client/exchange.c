/* A query in flight: each try, and what follows from its answer or from silence. */
#include <infiniband/umad_sa.h>

#include "sa_client/client.h"

static bool wants_table(const struct sa_request *request)
{
    const uint8_t method = wire_get8(request->mad, MAD_METHOD);

    return method == UMAD_SA_METHOD_GET_TABLE || method == UMAD_SA_METHOD_GET_MULTI;
}

static void blame(struct sa_request *request, int trouble)
{
    request->failures++;
    request->trouble = request->sa->trouble = trouble;
}

/* It keeps its place meanwhile, which is what lightens the SA's load. */
static void pause_after(struct sa_request *request, int trouble)
{
    struct madrmpp_sa *sa = request->sa;
    const uint64_t resume = clock_now() + sa_backoff_pause(&sa->backoff, request->failures);

    blame(request, trouble);
    request->state = REQUEST_PAUSED;
    timers_set(&sa->timers, &request->timer, clock_earlier(resume, request->deadline));
}

static struct madrmpp_address address_for(const struct sa_request *request)
{
    const struct madrmpp_sa *sa = request->sa;
    struct madrmpp_address sm = madrmpp_port_address(&sa->port, sa->port.sm_lid);

    if (sa->is_redirected && !request->is_helper)
        return sa->redirection;
    if (sa->needs_grh) {
        sm.has_grh = true;
        sm.gid = madrmpp_gid_make(madrmpp_gid_prefix(&sa->port.gid), WELL_KNOWN_SA_GUID);
    }
    return sm;
}

/* Keeps the TID, so that a late answer to an earlier try still counts. */
static void send_try(struct sa_request *request)
{
    struct madrmpp_sa *sa = request->sa;
    const bool is_table = wants_table(request);
    const struct madrmpp_message message = {
        .peer = address_for(request),
        .mad = request->mad,
        .length = request->length,
        .timeout_ms =
            (uint32_t)(sa_backoff_wait(&sa->backoff, request->failures, is_table) / MILLISECOND),
        .flags = is_table && !sa->options.kernel_rmpp ? MADRMPP_SEND_STREAM_RESPONSE : 0,
        .context = request,
    };

    request->state = REQUEST_SENT;
    request->is_receiving = false;
    request->sent_at = clock_now();
    if (!request->trouble)
        request->trouble = MADRMPP_ERR_SA_SILENT;
    timers_set(&sa->timers, &request->timer, request->deadline);

    const int error = sa->port_error ? sa->port_error
                                     : madrmpp_agent_send(sa->agent, &message, &request->transfer);
    if (error) {
        request->transfer = NULL;
        /* The timer ends it with this error, since the call that starts a query must not. */
        if (error == -ENOMEM && request->deadline != NEVER)
            request->deadline = request->sent_at;
        pause_after(request, error);
    }
}

void sa_exchange_send_anew(struct sa_request *request)
{
    if (request->state == REQUEST_PAUSED && request->trouble != MADRMPP_ERR_SA_BUSY)
        sa_check_port(request->sa);
    if (request->state == REQUEST_ENDED)
        return;
    wire_put(request->mad, MAD_TID, madrmpp_agent_next_tid(request->sa->agent));
    send_try(request);
}

static void on_failure(struct sa_request *request, int error)
{
    struct madrmpp_sa *sa = request->sa;
    const bool was_silence = error == -ETIMEDOUT && !request->is_receiving;

    if (error == MADRMPP_ERR_TOO_LARGE || error == -ENOMEM) {
        sa_request_end(request, error);
        return;
    }
    /* A virtual function refuses all MADs without a GRH, which sysfs does not show. A repeat could
     * be refused for its TID instead. */
    sa->needs_grh |= error == -EINVAL && !request->failures && !sa->is_redirected;
    sa->is_redirected = false;
    sa_check_port(sa);
    if (request->has_delivered && !request->handler.restart)
        sa_request_end(request, MADRMPP_ERR_SA_CUT_SHORT);
    else if (request->has_delivered && request->state != REQUEST_ENDED)
        request->handler.restart(request->handler.context);
    request->has_delivered = false;

    if (request->state == REQUEST_ENDED)
        return;
    if (was_silence) {
        blame(request, MADRMPP_ERR_SA_SILENT);
        send_try(request);
    } else if (request->is_receiving) {
        pause_after(request, MADRMPP_ERR_SA_CUT_SHORT);
    } else {
        pause_after(request, error == MADRMPP_ERR_TOO_MANY_RETRIES ? MADRMPP_ERR_SA_SILENT : error);
    }
}

static void on_probed(void *context, int status)
{
    struct sa_request *request = context;

    if (request->state == REQUEST_ENDED)
        return;
    if (status) {
        sa_request_end(request, MADRMPP_ERR_SA_UNSUPPORTED);
        return;
    }
    request->has_probed = true;
    sa_exchange_send_anew(request);
}

/* Linux gives this same answer to a Get or Set on behalf of an SM that has died. Every SA supports
 * ClassPortInfo and paths, so asking for those tells the two apart. */
static void on_unsupported(struct sa_request *request)
{
    const uint8_t method = wire_get8(request->mad, MAD_METHOD);
    const enum madrmpp_record_type type = request->layout->type;
    const struct madrmpp_sa_query probe = {
        .type = MADRMPP_CLASS_PORT_INFO, .method = MADRMPP_SA_GET, .timeout_ms = -1};
    const struct madrmpp_sa_handler handler = {.done = on_probed, .context = request};

    if (request->has_probed || (method != UMAD_METHOD_GET && method != UMAD_METHOD_SET)) {
        sa_request_end(request, MADRMPP_ERR_SA_UNSUPPORTED);
        return;
    }
    request->sa->is_redirected = false;
    if (method == UMAD_METHOD_GET && (type == probe.type || type == MADRMPP_PATH_RECORD)) {
        pause_after(request, MADRMPP_ERR_SA_SILENT);
        return;
    }
    blame(request, MADRMPP_ERR_SA_SILENT);
    sa_request_await_helper(request, sa_start_helper(request->sa, &probe, &handler));
}

static void on_refusal(struct sa_request *request, const struct madrmpp_event *event, int error)
{
    const bool is_empty_table =
        error == MADRMPP_ERR_SA_NO_RECORDS && wants_table(request) && !request->no_records_fails;

    if (error == MADRMPP_ERR_SA_BAD_REDIRECT)
        sa_redirect_follow(request, event);
    else if (wire_get(event->mad, MAD_STATUS) == UMAD_STATUS_ATTR_NOT_SUPPORTED)
        on_unsupported(request);
    else if (error == MADRMPP_ERR_SA_BUSY)
        pause_after(request, error);
    else
        sa_request_end(request, is_empty_table ? 0 : error);
}

static int hand_over(void *context, const union madrmpp_record *record)
{
    struct sa_request *request = context;

    if (!request->handler.record)
        return 0;
    request->has_delivered = true;

    const int result = request->handler.record(request->handler.context, record);
    return request->state == REQUEST_ENDED ? -ECANCELED : result;
}

static void on_records(struct sa_request *request, const struct madrmpp_event *event)
{
    const bool is_last = event->type == MADRMPP_EVENT_RESPONSE;
    int error = 0;

    if (!request->is_receiving)
        error = sa_reply_begin(&request->reply, request->layout, event->mad);
    request->is_receiving = true;
    request->trouble = MADRMPP_ERR_SA_CUT_SHORT;
    if (!error)
        error = sa_reply_feed(&request->reply, event->data, event->data_length, hand_over, request);
    if (!error && is_last)
        error = sa_reply_end(&request->reply, hand_over, request);

    if (error || is_last) {
        sa_request_end(request, error);
    } else if (request->patient) {
        request->deadline = sa_deadline(clock_now(), request->timeout_ms);
        timers_set(&request->sa->timers, &request->timer, request->deadline);
    }
}

void sa_exchange_event(const struct madrmpp_event *event)
{
    struct sa_request *request = event->context;

    if (!request)
        return;
    if (event->type != MADRMPP_EVENT_DATA)
        request->transfer = NULL;
    if (event->type == MADRMPP_EVENT_FAILED) {
        on_failure(request, event->error);
        return;
    }

    const int error = sa_status_error(wire_get16(event->mad, MAD_STATUS));
    request->sa->trouble = 0;
    if (!error && !request->failures && !wants_table(request))
        sa_backoff_sample(&request->sa->backoff, clock_now() - request->sent_at);
    if (!error)
        on_records(request, event);
    else if (event->type == MADRMPP_EVENT_RESPONSE)
        on_refusal(request, event, error);
}
