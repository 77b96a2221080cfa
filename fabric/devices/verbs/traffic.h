/* Moves bursts between queue pairs and the fabric. */
#ifndef FABRIC_DEVICES_VERBS_TRAFFIC_H
#define FABRIC_DEVICES_VERBS_TRAFFIC_H

#include "fabric/devices/verbs/objects.h"

/* Queue pairs that wait for room in one ring. */
struct backlog {
    endpoint_id peer;
    struct qp *waiting;
    uint64_t position, since; /* Where the ring stood at a tick, and from when. */
    bool is_stalled;
    struct backlog *next;
};

/* An ACK that is kept back, as a ring's postscript: the QP's number above the PSN. A patient one is
 * for a Write, whose target may be watching memory: while the sender stays in its poll, the answer
 * needs no third thread. */
#define HELD_PATIENT (UINT64_C(1) << 63)
enum {
    HELD_QPN_SHIFT = 32
};

static inline struct ring *way_ring(struct qp *qp)
{
    return qp->way.peer ? channels_ring_to(&qp->adapter->endpoint.channels, qp->way.peer) : NULL;
}

/* A datagram's way also depends on the request. */
static inline bool way_is_straight(const struct qp *qp)
{
    return qp->way.is_plain && qp->way.generation == fabric_generation(adapter_fabric(qp->adapter));
}

/* way.c. Makes qp->way fit the next burst. Returns false if there is no memory. */
bool way_find(struct qp *qp);
void way_count(struct qp *qp);
void way_forget(struct qp *qp);
uint32_t gid_digest(const struct madrmpp_gid *gid);

/* Counts, and makes good a wake-up that the peer missed: no tick will look at it again. */
void way_leave(struct qp *qp);

/* Sends what cannot go straight into a ring: it is lost, tapped, a datagram with a GRH, or for
 * many. The burst has room for a GRH after it. */
void way_carry(struct qp *qp, struct burst *burst, uint32_t size);

/* transmit.c. Sends all that the queue pair has and its ring takes. */
void transmit(struct qp *qp);
void transmit_later(struct qp *qp);
void transmit_cancel(struct qp *qp);

/* Keeps back the ACK that it owes, for a reply to carry, if that is safe. */
bool transmit_hold(struct qp *qp, bool is_patient);

/* The program has just been given a message. The reply's cache line can come from the peer, who
 * polls it, while the program makes the reply. Any sooner, and the peer would have it back by then.
 */
void transmit_expect_reply(struct qp *qp);

/* For the ready list and the backlogs. Returns whether a backlog moved. */
bool transmit_waiting(struct adapter *adapter);
void transmit_watch_backlogs(struct adapter *adapter, uint64_t now);

/* arrive.c */
void arrive(void *adapter, endpoint_id from, const void *record, uint32_t length);
void arrive_datagram(struct qp *qp, const struct burst *burst, uint32_t length);

enum pause {
    PAUSE_NONE,
    PAUSE_DOZE,
    PAUSE_YIELD
};

/* poll.c. Sends what waits, and takes what has come. A caller that has nothing for the program then
 * pauses as told: it dozes with the lock, or yields without. */
enum pause poll_adapter(struct adapter *adapter);
void poll_doze(struct adapter *adapter);
void poll_yield(struct adapter *adapter);

/* multicast.c */
void multicast_send(struct qp *qp, struct burst *burst, uint32_t length, enum fate fate);
void multicast_arrive(struct adapter *adapter, const struct burst *burst, uint32_t length);
void multicast_leave_all(struct qp *qp);

#endif
