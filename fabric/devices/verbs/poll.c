/* What a program's own thread does for the adapter when it polls an empty CQ. */
#include <sched.h>

#include "fabric/devices/verbs/traffic.h"
#include "libmadrmpp/clock.h"

/* How long it finds nothing before it takes an ACK that a peer keeps back; offers its core to
 * others; wakes the thread of a peer that is not polling; and takes even a patient ACK. */
#define COLLECT_TIME (2 * MICROSECOND)
#define YIELD_TIME (5 * MICROSECOND)
#define NUDGE_TIME (10 * MICROSECOND)
#define PATIENT_TIME (100 * MICROSECOND)
/* A yield that takes this long ran somebody else. */
#define CROWDED_TIME (2 * MICROSECOND)

enum {
    POLLS_PER_LOOK = 32 /* At the clock. */
};

static void nudge_peer(struct adapter *adapter)
{
    const endpoint_id peer = adapter->last_peer;
    const struct ring *ring = peer ? channels_ring_to(&adapter->endpoint.channels, peer) : NULL;

    adapter->last_peer = 0;
    if (ring && !ring_has_read(ring, ring->position))
        inbox_nudge(inbox_of(adapter_fabric(adapter), peer));
}

/* Returns whether to yield. */
static bool note_idle(struct adapter *adapter)
{
    const bool is_crowded = atomic_load_explicit(&adapter->is_crowded, memory_order_relaxed);

    if (++adapter->idle_polls % POLLS_PER_LOOK && !is_crowded)
        return false;

    const uint64_t now = clock_now();

    if (!adapter->idle_since)
        adapter->idle_since = now;

    const uint64_t idle = now - adapter->idle_since;

    if (idle >= COLLECT_TIME)
        channels_collect(&adapter->endpoint.channels, idle < PATIENT_TIME ? HELD_PATIENT : 0,
                         arrive, adapter);
    if (idle >= (is_crowded ? PATIENT_TIME : NUDGE_TIME))
        nudge_peer(adapter);
    return is_crowded || idle >= YIELD_TIME;
}

bool poll_adapter(struct adapter *adapter)
{
    struct endpoint *endpoint = &adapter->endpoint;

    if (adapter->holding)
        transmit(adapter->holding);
    if (endpoint_count_poll(endpoint) || endpoint->sent_to_self)
        endpoint_advance(endpoint);
    adapter->is_polled = true;

    bool is_busy = channels_receive(&endpoint->channels, arrive, adapter);

    adapter->is_polled = false;
    if (adapter->ready || adapter->backlogs)
        is_busy |= transmit_waiting(adapter);
    if (!is_busy)
        return note_idle(adapter);
    adapter->idle_polls = 0;
    adapter->idle_since = 0;
    return false;
}

void poll_yield(struct adapter *adapter)
{
    const uint64_t before = clock_now();

    sched_yield();
    atomic_store_explicit(&adapter->is_crowded, clock_now() - before > CROWDED_TIME,
                          memory_order_relaxed);
}
