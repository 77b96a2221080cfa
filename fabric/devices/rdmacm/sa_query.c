/* The kernel's own SA client: one record asked for, and one in answer. */
#include <infiniband/umad_sa.h>

#include "fabric/devices/rdmacm/id.h"

/* Linux spreads a query's time over this many tries. */
enum {
    TRIES = 10
};

int sa_ask(struct rdmacm_port *port, struct sa_query *query, uint8_t method, uint16_t attribute,
           uint64_t components, const uint8_t *record, size_t size, uint32_t timeout_ms)
{
    const struct fabric *fabric = &port->device->host->fabric;
    const int pkey_index = cm_pkey_index(&port->facts, UINT16_MAX);
    const struct madrmpp_header header = {
        .mgmt_class = UMAD_CLASS_SUBN_ADM,
        .class_version = UMAD_SA_CLASS_VERSION,
        .method = method,
        .attribute = attribute,
        .tid = (uint64_t)port->high_tid << 32 | port->next_tid++,
    };
    uint8_t mad[MAD_SIZE] = {0};
    const struct madrmpp_message message = {
        .peer = {.qpn = 1,
                 .qkey = UMAD_QKEY,
                 .lid = (uint16_t)port_get(fabric, port->index, PORT_SM_LID),
                 .pkey_index = (uint16_t)(pkey_index < 0 ? 0 : pkey_index),
                 .sl = (uint8_t)port_get(fabric, port->index, PORT_SM_SL)},
        .mad = mad,
        .length = sizeof mad,
        .timeout_ms = timeout_ms / TRIES + 1,
        .retries = TRIES - 1,
        .context = query,
    };

    if (!port_is_active(fabric, port->index))
        return -ENETDOWN;
    madrmpp_header_encode(&header, mad);
    wire_put(mad, SA_COMPONENT_MASK, components);
    memcpy(mad + SA_HEADER_END, record, size);
    port->device->is_stirred = true;
    return madrmpp_rmpp_send(port->sa, &message, query ? &query->transfer : NULL) ? -ENOMEM : 0;
}

void sa_cancel(struct sa_query *query)
{
    if (query->transfer)
        madrmpp_transfer_cancel(query->transfer);
    query->transfer = NULL;
}

static void finish(const struct madrmpp_event *event)
{
    struct sa_query *query = event->context;

    if (!query)
        return;
    query->transfer = NULL;
    if (event->type != MADRMPP_EVENT_RESPONSE)
        query->done(query, -ETIMEDOUT, NULL);
    else if (wire_get(event->mad, MAD_STATUS) || event->length < MAD_SIZE)
        query->done(query, -EINVAL, NULL);
    else
        query->done(query, 0, event->mad + SA_HEADER_END);
}

void sa_advance(struct rdmacm_port *port, uint64_t now)
{
    struct madrmpp_output output;
    struct madrmpp_event event;

    while (madrmpp_rmpp_output(port->sa, &output, now))
        datagram_send(&port->device->endpoint, port->index, output.peer, output.mad);
    while (madrmpp_rmpp_event(port->sa, &event))
        finish(&event);
}
