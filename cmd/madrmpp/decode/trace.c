#include "cmd/madrmpp/decode/trace.h"

#include <stdlib.h>

void *trace_allocate(struct trace *trace, size_t size)
{
    void *memory = calloc(1, size);

    cli_require(memory);
    trace->allocated += size;
    return memory;
}

void trace_start(struct trace *trace)
{
    *trace = (struct trace){.rules.options = {.max_message_bytes = UINT64_MAX,
                                              .max_stream_bytes = UINT64_MAX,
                                              .max_held_bytes = SIZE_MAX / 2,
                                              .window = RMPP_MAX_WINDOW}};
    STAILQ_INIT(&trace->transfers);
    STAILQ_INIT(&trace->replies);
    STAILQ_INIT(&trace->connections);
    STAILQ_INIT(&trace->violations);
}

static void free_transfers(struct trace *trace, struct transfer_list *list)
{
    for (struct transfer *transfer = STAILQ_FIRST(list), *next; transfer; transfer = next) {
        next = STAILQ_NEXT(transfer, link);
        receiver_release(&transfer->receiver, &trace->rules);
        free(transfer);
    }
}

#define FREE_LIST(list)                                                                            \
    while (!STAILQ_EMPTY(list)) {                                                                  \
        void *first = STAILQ_FIRST(list);                                                          \
        STAILQ_REMOVE_HEAD(list, link);                                                            \
        free(first);                                                                               \
    }

void trace_free(struct trace *trace)
{
    struct connection_end *end = trace->connection_ends;
    struct connection *connection;

    HASH_CLEAR(hh, trace->latest_transfers);
    HASH_CLEAR(hh, trace->connection_ends);
    for (struct connection_end *next; end; end = next) {
        next = end->hh.next;
        free(end);
    }
    STAILQ_FOREACH (connection, &trace->connections, link) {
        FREE_LIST(&connection->steps)
    }
    FREE_LIST(&trace->connections)
    FREE_LIST(&trace->violations)
    free_transfers(trace, &trace->transfers);
    free_transfers(trace, &trace->replies);
    receiver_free_spares(&trace->rules);
}

void trace_violation(struct trace *trace, uint64_t packet, const char *text)
{
    struct violation *violation = trace_allocate(trace, sizeof *violation);

    violation->packet = packet;
    violation->text = text;
    STAILQ_INSERT_TAIL(&trace->violations, violation, link);
}

void trace_take(struct trace *trace, const struct datagram *datagram)
{
    const uint8_t *mad = datagram->mad;

    trace->mads++;
    if (wire_get(mad, MAD_BASE_VERSION) != UMAD_BASE_VERSION)
        trace_violation(trace, datagram->packet, "unsupported MAD base version");
    else if (mad_is_rmpp(mad))
        trace_rmpp(trace, datagram);
    else if (wire_get(mad, MAD_CLASS) == UMAD_CLASS_SUBN_ADM && mad_is_response(mad))
        trace_sa_reply(trace, datagram);
    else if (wire_get(mad, MAD_CLASS) == UMAD_CLASS_CM)
        trace_cm(trace, datagram);
}
