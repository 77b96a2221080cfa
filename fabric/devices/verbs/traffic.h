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

/* way.c. Makes qp->way fit the next burst. Returns false if there is no memory. */
bool way_find(struct qp *qp);
void way_count(struct qp *qp);
void way_forget(struct qp *qp);
uint32_t gid_digest(const struct madrmpp_gid *gid);

/* Sends what cannot go straight into a ring: it is lost, tapped, a datagram with a GRH, or for
 * many. The burst has room for a GRH after it. */
void way_carry(struct qp *qp, struct burst *burst, uint32_t size);

/* transmit.c. Sends all that the queue pair has and its ring takes. */
void transmit(struct qp *qp);
void transmit_later(struct qp *qp);
void transmit_cancel(struct qp *qp);

/* For the ready list and the backlogs. Returns whether a backlog moved. */
bool transmit_waiting(struct adapter *adapter);
void transmit_watch_backlogs(struct adapter *adapter, uint64_t now);

/* arrive.c */
void arrive(void *adapter, endpoint_id from, const void *record, uint32_t length);
void arrive_datagram(struct qp *qp, const struct burst *burst, uint32_t length);

/* For the program's calls: sends what waits, and takes what has come. */
void arrive_poll(struct adapter *adapter);

/* multicast.c */
void multicast_send(struct qp *qp, struct burst *burst, uint32_t length, enum fate fate);
void multicast_arrive(struct adapter *adapter, const struct burst *burst, uint32_t length);
void multicast_leave_all(struct qp *qp);

#endif
