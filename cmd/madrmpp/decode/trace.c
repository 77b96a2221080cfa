#include "cmd/madrmpp/decode/trace.h"

#include <stdlib.h>

#include "cmd/common/cli.h"

void trace_require(bool has_memory)
{
    if (!has_memory)
        exit(cli_fail("out of memory"));
}

void *trace_allocate(size_t size)
{
    void *memory = calloc(1, size);

    trace_require(memory);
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

void trace_violation(struct trace *trace, uint64_t packet, const char *text)
{
    struct violation *violation = trace_allocate(sizeof *violation);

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
