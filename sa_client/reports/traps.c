#include "sa_client/reports/traps.h"

#include <stdlib.h>

#include <utlist.h>

enum {
    ANY_LID = 0xffff,
    ANY_TYPE = 0xffff,
    ANY_PRODUCER = 0xffffff,
    RESPONSE_TIME = 18, /* About a second. */
    /* At the end, each farewell gets its one try. */
    MAX_IN_FLIGHT = 256,
};

struct wish {
    int reader;
    uint64_t number;
    struct wish *prev, *next;
};

/* Without wishes, it lasts until the SA has answered its farewell. */
struct trap {
    struct traps *traps;
    uint16_t number;
    uint64_t sm_key;
    int64_t query; /* 0 once the SA has answered. */
    int status;
    struct wish *wishes;
    struct trap *prev, *next;
};

static void answer(const struct traps *traps, int reader, uint64_t wish, int status)
{
    traps->tell(traps->context, reader, &(struct relay_news){.wish = wish, .status = status});
}

static int check_granted(void *context, const union madrmpp_record *record)
{
    (void)context;
    return record->inform_info.subscribe ? 0 : MADRMPP_ERR_SA_DENIED;
}

static void on_answer(void *context, int status)
{
    struct trap *trap = context;
    const struct wish *wish;

    if (status == -ECANCELED)
        return;
    trap->query = 0;
    trap->status = status;
    DL_FOREACH (trap->wishes, wish)
        answer(trap->traps, wish->reader, wish->number, status);
    if (!trap->wishes) {
        DL_DELETE(trap->traps->list, trap);
        free(trap);
    }
}

/* Subscribes, or without wishes says farewell. The last word stands, since none is repeated. */
static void inform(struct trap *trap)
{
    struct madrmpp_sa *sa = trap->traps->sa;
    const struct madrmpp_sa_handler handler = {check_granted, NULL, on_answer, trap};
    const struct madrmpp_sa_query query = {
        .type = MADRMPP_INFORM_INFO,
        .method = MADRMPP_SA_SET,
        .timeout_ms = trap->wishes ? -1 : 0,
        .record.inform_info =
            {
                .lid_range_begin = ANY_LID,
                .is_generic = 1,
                .subscribe = trap->wishes != NULL,
                .type = ANY_TYPE,
                .trap_number = trap->number,
                .qpn = madrmpp_port_address(&sa->port, 0).qpn,
                .response_time = RESPONSE_TIME,
                .producer_type = ANY_PRODUCER,
            },
    };

    madrmpp_sa_cancel(sa, trap->query);
    sa->options.sm_key = trap->sm_key;
    trap->query = madrmpp_sa_start(sa, &query, &handler);
    if (trap->query < 0)
        on_answer(trap, (int)trap->query);
}

static void subscribe_anew(void *context)
{
    struct traps *traps = context;
    struct trap *trap;

    traps->seen_count = 0;
    DL_FOREACH (traps->list, trap)
        if (trap->wishes)
            inform(trap);
}

static struct trap *find_or_add(struct traps *traps, uint16_t number)
{
    struct trap *trap;

    DL_SEARCH_SCALAR(traps->list, trap, number, number);
    if (!trap && (trap = malloc(sizeof *trap))) {
        *trap = (struct trap){.traps = traps, .number = number};
        DL_APPEND(traps->list, trap);
    }
    return trap;
}

static void add_wish(struct traps *traps, int reader, const struct relay_request *request)
{
    struct wish *wish = malloc(sizeof *wish);
    struct trap *trap = wish ? find_or_add(traps, (uint16_t)request->trap_number) : NULL;

    if (!trap) {
        free(wish);
        answer(traps, reader, request->wish, -ENOMEM);
        return;
    }

    const bool must_ask =
        !trap->wishes || (trap->query ? trap->sm_key != request->sm_key : trap->status != 0);
    *wish = (struct wish){.reader = reader, .number = request->wish};
    DL_APPEND(trap->wishes, wish);
    if (must_ask) {
        trap->sm_key = request->sm_key;
        inform(trap);
    } else if (!trap->query) {
        answer(traps, reader, wish->number, 0);
    }
}

/* A number of 0 stands for all of the reader's. */
static void withdraw(struct traps *traps, int reader, uint64_t number)
{
    struct trap *trap, *next_trap;
    struct wish *wish, *next;

    DL_FOREACH_SAFE (traps->list, trap, next_trap) {
        const bool was_wished = trap->wishes;

        DL_FOREACH_SAFE (trap->wishes, wish, next) {
            if (wish->reader == reader && (!number || wish->number == number)) {
                DL_DELETE(trap->wishes, wish);
                free(wish);
            }
        }
        if (was_wished && !trap->wishes)
            inform(trap);
    }
}

void traps_take_request(struct traps *traps, int reader, const struct relay_request *request)
{
    if (request->is_withdrawal) {
        withdraw(traps, reader, request->wish);
        return;
    }
    /* The reader may be asking again because of a change that we have yet to see. */
    sa_listen(traps->sa);
    sa_check_port(traps->sa);
    add_wish(traps, reader, request);
}

void traps_forget_reader(struct traps *traps, int reader)
{
    withdraw(traps, reader, 0);
}

static bool is_repeat(struct traps *traps, uint64_t tid)
{
    for (size_t i = 0; i < traps->seen_count && i < REMEMBERED_REPORTS; i++)
        if (traps->seen[i] == tid)
            return true;
    traps->seen[traps->seen_count++ % REMEMBERED_REPORTS] = tid;
    return false;
}

static void take_report(struct traps *traps, const struct madrmpp_event *event)
{
    uint8_t mad[MAD_SIZE];
    const struct madrmpp_message response = {.peer = event->peer, .mad = mad, .length = MAD_SIZE};
    struct relay_news news = {0};

    if (event->type != MADRMPP_EVENT_REQUEST || event->length < MAD_SIZE ||
        wire_get(event->mad, MAD_ATTRIBUTE) != MADRMPP_NOTICE)
        return;
    memcpy(mad, event->mad, MAD_SIZE);
    wire_put(mad, MAD_RESPONSE_BIT, 1);
    wire_put(mad, RMPP_ACTIVE, 0);
    madrmpp_agent_send(traps->agent, &response, NULL);
    memcpy(news.notice, mad + SA_HEADER_END, sizeof news.notice);
    if (!is_repeat(traps, wire_get(mad, MAD_TID)))
        traps->tell(traps->context, EVERY_READER, &news);
}

int traps_process(struct traps *traps)
{
    struct madrmpp_event event;
    int error = madrmpp_sa_process(traps->sa);

    if (!error)
        error = madrmpp_agent_process(traps->agent);
    while (madrmpp_agent_event(traps->agent, &event))
        take_report(traps, &event);
    return error;
}

int traps_open(struct traps *traps, const struct madrmpp_port *port)
{
    const struct madrmpp_sa_options options = {
        .device = port->device, .port = port->number, .max_in_flight = MAX_IN_FLIGHT};
    int error = madrmpp_sa_open(&traps->sa, &options);

    traps->watcher = (struct sa_watcher){.changed = subscribe_anew, .context = traps};
    if (!error)
        error = sa_open_agent(traps->sa, 1 << UMAD_METHOD_REPORT, &traps->agent);
    if (!error)
        error = sa_poll_also(traps->sa, madrmpp_agent_fd(traps->agent));
    return error ? error : sa_watch(traps->sa, &traps->watcher);
}

void traps_close(struct traps *traps)
{
    struct trap *trap, *next;

    madrmpp_sa_close(traps->sa);
    madrmpp_agent_close(traps->agent);
    DL_FOREACH_SAFE (traps->list, trap, next)
        free(trap);
}
