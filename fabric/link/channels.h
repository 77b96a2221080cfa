/* An endpoint's rings: one to each endpoint that it sends to, made on first use, and one from each
 * that sends to it. */
#ifndef FABRIC_LINK_CHANNELS_H
#define FABRIC_LINK_CHANNELS_H

#include "fabric/link/inbox.h"
#include "fabric/link/ring.h"

struct channel {
    struct ring ring;
    endpoint_id peer;
    uint32_t offer_index;
    uint64_t ring_number;
};

struct channels {
    const struct fabric *fabric;
    endpoint_id self;
    uint32_t news_seen;
    uint32_t incoming_count, incoming_room;
    struct channel *incoming;
    struct channel **outgoing; /* By the peer's slot. */
    uint8_t taken[MAX_CHANNELS / 8];
};

int channels_init(struct channels *channels, const struct fabric *fabric, endpoint_id self);
void channels_free(struct channels *channels);

struct ring *channels_connect(struct channels *channels, endpoint_id to);

/* NULL if that endpoint has closed or has too many senders. Valid until the next call for the same
 * slot. An endpoint can send to itself. */
static inline struct ring *channels_ring_to(struct channels *channels, endpoint_id to)
{
    struct channel *channel = channels->outgoing[endpoint_slot(to)];

    if (channel && channel->peer == to && inbox_is_open(channels->fabric, to))
        return &channel->ring;
    return channels_connect(channels, to);
}

/* Passes on the records that wait, a bounded number from each ring, and returns their count. */
uint32_t channels_receive(struct channels *channels,
                          void (*receive)(void *device, endpoint_id from, const void *record,
                                          uint32_t length),
                          void *device);

#endif
