#include "fabric/router/service_levels.h"

#include <infiniband/umad_sa.h>

#include <madrmpp/path.h>
#include <madrmpp/rmpp.h>

#include "fabric/management/agents.h"
#include "fabric/management/datagram.h"
#include "fabric/subnet/port.h"
#include "libmadrmpp/clock.h"

/* Long enough for a sweep to bring a new port up, or for an SA to answer. */
#define ROUND_TIME (200 * MILLISECOND)

enum {
    TCLASSES = 256,
    MAX_ROUNDS = 25,
};

/* A query's TID is its survey's serial number and its TClass. */
struct survey {
    uint64_t next_round;
    uint32_t rounds_left;
    uint32_t serial;
    uint32_t port; /* The router's, where high_tid is registered. */
    uint32_t high_tid;
    uint32_t answers;
    bool answered[TCLASSES];
};

static struct {
    struct endpoint endpoint;
    struct survey surveys[MAX_SUBNETS];
    bool is_idle;
} routers;

static uint32_t first_active(const struct fabric *fabric, uint32_t first, uint32_t count)
{
    for (uint32_t i = first; i < first + count; i++)
        if (port_is_active(fabric, fabric->end_ports[i]))
            return fabric->end_ports[i];
    return NO_INDEX;
}

/* The GID of the same router's port in another subnet. */
static bool find_far_side(const struct fabric *fabric, uint32_t port, struct madrmpp_gid *gid)
{
    const struct topology_node *router = fabric_node_of(fabric, port);

    for (uint32_t number = 1; number <= router->port_count; number++) {
        const struct topology_port *other = &fabric->topology.ports[router->first_port + number];

        if (other->subnet != NO_INDEX && other->subnet != fabric->topology.ports[port].subnet) {
            *gid = madrmpp_gid_make(fabric->subnets[other->subnet].prefix, other->guid);
            return true;
        }
    }
    return false;
}

static bool speak_from(const struct fabric *fabric, struct survey *survey, uint32_t port)
{
    const struct agent_claim claim = {
        .port = port, .mgmt_class = UMAD_CLASS_SUBN_ADM, .class_version = UMAD_SA_CLASS_VERSION};

    if (survey->high_tid && survey->port == port)
        return true;
    if (survey->high_tid)
        agents_unregister(fabric, survey->high_tid);
    survey->high_tid = 0;
    survey->port = port;
    return !agents_register(fabric, routers.endpoint.id, &claim, &survey->high_tid);
}

/* An SA knows only paths that start in its subnet. They are reversible, so it is asked for the way
 * from a host out through the router. */
static void ask(const struct fabric *fabric, uint32_t subnet, struct survey *survey)
{
    const struct subnet_state *state = &fabric->subnets[subnet];
    const uint32_t port = first_active(fabric, state->first_router_port, state->router_port_count);
    const uint32_t host = first_active(fabric, state->first_ca_port, state->ca_port_count);
    struct madrmpp_path path = {.reversible = 1};
    uint8_t mad[MAD_SIZE] = {0};

    if (port == NO_INDEX || host == NO_INDEX || !find_far_side(fabric, port, &path.dgid) ||
        !speak_from(fabric, survey, port))
        return;

    const struct madrmpp_address sa = {.qpn = 1,
                                       .qkey = UMAD_QKEY,
                                       .lid = (uint16_t)port_get(fabric, port, PORT_SM_LID),
                                       .sl = (uint8_t)port_get(fabric, port, PORT_SM_SL)};
    path.sgid = port_gid(fabric, host);
    madrmpp_header_encode(&(struct madrmpp_header){.mgmt_class = UMAD_CLASS_SUBN_ADM,
                                                   .class_version = UMAD_SA_CLASS_VERSION,
                                                   .method = UMAD_METHOD_GET,
                                                   .attribute = UMAD_SA_ATTR_PATH_REC},
                          mad);
    wire_put(mad, MAD_TID_HIGH, survey->high_tid);
    wire_put(mad, SA_COMPONENT_MASK,
             MADRMPP_PATH_SGID | MADRMPP_PATH_DGID | MADRMPP_PATH_TCLASS | MADRMPP_PATH_REVERSIBLE);
    for (uint32_t tclass = 0; tclass < TCLASSES; tclass++) {
        if (survey->answered[tclass])
            continue;
        path.tclass = (uint8_t)tclass;
        wire_put(mad, MAD_TID_LOW, survey->serial * TCLASSES + tclass);
        madrmpp_path_encode(&path, mad + SA_HEADER_END);
        datagram_send(&routers.endpoint, port, &sa, mad);
    }
}

static void receive(void *context, endpoint_id from, const void *record, uint32_t length)
{
    const struct fabric *fabric = context;
    const struct datagram *answer = record;
    const uint32_t subnet = fabric->topology.ports[answer->port].subnet;
    const uint32_t tid = wire_get32(answer->mad, MAD_TID_LOW);
    const uint32_t tclass = tid % TCLASSES;
    const uint16_t status = wire_get16(answer->mad, MAD_STATUS);
    struct survey *survey = &routers.surveys[subnet];
    struct madrmpp_path path;

    (void)from;
    (void)length;
    if (tid != survey->serial * TCLASSES + tclass || survey->answered[tclass] ||
        status == UMAD_STATUS_BUSY)
        return;
    survey->answered[tclass] = true;
    if (++survey->answers == TCLASSES)
        survey->rounds_left = 0;
    madrmpp_path_decode(&path, answer->mad + SA_HEADER_END);
    if (!status && atomic_exchange(&fabric->subnets[subnet].tclass_sl[tclass], path.sl) != path.sl)
        fabric_changed(fabric);
}

static void start_over(struct survey *survey, uint64_t when)
{
    *survey = (struct survey){.next_round = when,
                              .rounds_left = MAX_ROUNDS,
                              .serial = survey->serial + 1,
                              .port = survey->port,
                              .high_tid = survey->high_tid};
}

static uint64_t advance(void *context)
{
    const struct fabric *fabric = context;
    const uint64_t now = clock_now();
    uint64_t deadline = NEVER;

    for (uint32_t subnet = 0; subnet < fabric->topology.subnet_count; subnet++) {
        struct survey *survey = &routers.surveys[subnet];

        if (atomic_exchange(&fabric->subnets[subnet].routers_were_swept, false))
            start_over(survey, now + ROUND_TIME);
        if (survey->rounds_left && now >= survey->next_round) {
            survey->rounds_left--;
            survey->next_round = now + ROUND_TIME;
            ask(fabric, subnet, survey);
        }
        if (survey->rounds_left)
            deadline = clock_earlier(deadline, survey->next_round);
    }
    routers.is_idle = deadline == NEVER;
    if (routers.is_idle)
        endpoint_wake_waiters(&routers.endpoint);
    return deadline;
}

int service_levels_start(struct fabric *fabric)
{
    static const struct endpoint_device calls = {receive, advance, MAD_RING_SIZE};

    if (fabric->topology.subnet_count < 2)
        return 0;
    for (uint32_t subnet = 0; subnet < fabric->topology.subnet_count; subnet++) {
        const struct subnet_state *state = &fabric->subnets[subnet];

        if (first_active(fabric, state->first_router_port, state->router_port_count) != NO_INDEX)
            start_over(&routers.surveys[subnet], 0);
    }

    const int error = endpoint_open(&routers.endpoint, fabric, NO_INDEX, &calls, fabric);
    if (error)
        return error;
    atomic_store(&fabric->header->router_endpoint, routers.endpoint.id);
    endpoint_wait(&routers.endpoint, &routers.is_idle, clock_now() + 5 * ROUND_TIME);
    return 0;
}
