/* The snapshot's links. Which ports count toward a path's MTU, rate and SLs follows OpenSM. */
#include <stdlib.h>
#include <string.h>

#include "opensm_plugin/snapshot.h"

struct survey {
    struct snapshot *snapshot;
    bool qos;
    bool inexact;
    uint32_t *crossbar_of_port;
};

static const osm_physp_t *port_of(const osm_node_t *node, uint32_t number)
{
    return osm_physp_is_valid(&node->physp_table[number]) ? &node->physp_table[number] : NULL;
}

/* A switch's port 0 says for all its ports whether extended speeds count. */
static uint64_t port_limits(struct survey *survey, const osm_physp_t *port)
{
    const osm_physp_t *owner = port->p_node->sw ? &port->p_node->physp_table[0] : port;
    const bool extended = owner->port_info.capability_mask & IB_PORT_CAP_HAS_EXT_SPEEDS;
    const uint8_t rate = ib_port_info_compute_rate(&port->port_info, extended);
    const uint8_t mtu = ib_port_info_get_mtu_cap(&port->port_info);

    if (mtu > IB_MAX_MTU || rate < IB_MIN_RATE || rate > IB_MAX_RATE) {
        survey->inexact = true;
        return NO_ROUTE;
    }
    return limits_make(mtu, survey->snapshot->rates.rank_of[rate]);
}

static const ib_slvl_table_t *sl_table(const osm_physp_t *out, uint32_t in)
{
    return in < cl_ptr_vector_get_size(&out->slvl_by_port)
               ? osm_physp_get_slvl_tbl(out, (uint8_t)in)
               : NULL;
}

/* The SLs that are not dropped between these two ports of one node. */
static uint64_t sl_limits(struct survey *survey, const osm_physp_t *out, uint32_t in)
{
    if (!survey->qos)
        return NO_LIMITS;

    const ib_slvl_table_t *table = sl_table(out, in);
    uint16_t sls = 0;
    survey->inexact |= !table;
    for (uint8_t sl = 0; table && sl < IB_MAX_NUM_VLS; sl++)
        if (ib_slvl_table_get(table, sl) != IB_DROP_VL)
            sls |= (uint16_t)(1U << sl);
    return limits_of_sls(sls);
}

/* A hop has no room for SLs that are dropped only when they come in by certain ports. */
static uint64_t transit_sl_limits(struct survey *survey, const osm_physp_t *out,
                                  const uint8_t *inputs, size_t input_count)
{
    if (!survey->qos || !input_count)
        return NO_LIMITS;

    const ib_slvl_table_t *first = sl_table(out, inputs[0]);
    const uint64_t limits = sl_limits(survey, out, inputs[0]);
    for (size_t i = 1; first && i < input_count; i++) {
        const ib_slvl_table_t *table = sl_table(out, inputs[i]);

        if (!table || memcmp(table, first, sizeof *table) != 0)
            survey->inexact |= sl_limits(survey, out, inputs[i]) != limits;
    }
    return limits;
}

static int32_t number_of(const struct survey *survey, const osm_physp_t *port)
{
    return snapshot_find_guid(survey->snapshot, port->port_guid);
}

/* The far end of the port's cable, with that end's limits. */
static struct hop follow_cable(struct survey *survey, const osm_physp_t *port)
{
    const osm_physp_t *far = port->p_remote_physp;
    const bool is_switch = far && far->p_node->sw;
    int32_t next =
        far ? number_of(survey, is_switch ? far->p_node->physp_table : far) : NO_ENDPOINT;

    if (next == NO_ENDPOINT)
        return DEAD_END;
    return hop_make(port_limits(survey, far),
                    is_switch ? survey->crossbar_of_port[next] : ARRIVES | (uint32_t)next);
}

static void survey_switch(struct survey *survey, const struct crossbar *crossbar)
{
    const osm_node_t *node = crossbar->live->p_node;
    struct hop *hops = &survey->snapshot->hops[crossbar->first_hop];
    struct hop *first_hops = &survey->snapshot->first_hops[crossbar->first_hop];
    uint8_t inputs[UINT8_MAX + 1];
    size_t input_count = 0;

    for (uint32_t number = 1; survey->qos && number < crossbar->port_count; number++)
        if (node->physp_table[number].p_remote_physp)
            inputs[input_count++] = (uint8_t)number;
    for (uint32_t number = 0; number < crossbar->port_count; number++) {
        const osm_physp_t *out = port_of(node, number);

        hops[number] = first_hops[number] = DEAD_END;
        if (!out || (number && !out->p_remote_physp))
            continue;

        const struct hop onward =
            number ? follow_cable(survey, out)
                   : hop_make(NO_LIMITS, ARRIVES | (uint32_t)number_of(survey, out));
        first_hops[number] = hop_narrow(onward, sl_limits(survey, out, 0));
        hops[number] = hop_narrow(onward, port_limits(survey, out) &
                                              transit_sl_limits(survey, out, inputs, input_count));
    }
}

static void survey_endpoint(struct survey *survey, struct endpoint *endpoint)
{
    const uint64_t own = port_limits(survey, endpoint->live);

    endpoint->loopback_limits = own & sl_limits(survey, endpoint->live, 0);
    endpoint->uplink = endpoint->is_switch ? hop_make(own, survey->crossbar_of_port[endpoint->port])
                                           : hop_narrow(follow_cable(survey, endpoint->live),
                                                        endpoint->loopback_limits);
}

/* Returns the number of hops. */
static uint32_t list_crossbars(struct survey *survey, const osm_subn_t *subnet)
{
    struct snapshot *snapshot = survey->snapshot;
    uint32_t hop_count = 0;

    snapshot->crossbar_count = 0;
    MAP_FOREACH (osm_switch_t, live, &subnet->sw_guid_tbl) {
        const int32_t port = number_of(survey, live->p_node->physp_table);
        const uint32_t port_count = live->p_node->physp_tbl_size;

        if (port == NO_ENDPOINT || port_count > OSM_NO_PATH) {
            survey->inexact = true;
            break;
        }
        survey->crossbar_of_port[port] = (uint32_t)snapshot->crossbar_count;
        snapshot->crossbars[snapshot->crossbar_count++] =
            (struct crossbar){.live = live,
                              .table_hint = (uintptr_t)live->new_lft,
                              .first_hop = hop_count,
                              .port_count = port_count};
        hop_count += port_count;
    }
    return hop_count;
}

static bool survey_subnet(struct survey *survey, const osm_subn_t *subnet)
{
    struct snapshot *snapshot = survey->snapshot;
    const uint32_t hop_count = list_crossbars(survey, subnet);

    snapshot->hops = calloc(hop_count + 1, sizeof *snapshot->hops);
    snapshot->first_hops = calloc(hop_count + 1, sizeof *snapshot->first_hops);
    if (!snapshot->hops || !snapshot->first_hops)
        return false;
    for (size_t i = 0; i < snapshot->crossbar_count; i++)
        survey_switch(survey, &snapshot->crossbars[i]);
    for (size_t i = 0; i < snapshot->endpoint_count; i++)
        survey_endpoint(survey, &snapshot->endpoints[i]);
    return !survey->inexact;
}

bool snapshot_add_links(struct snapshot *snapshot, const osm_subn_t *subnet)
{
    struct survey survey = {
        .snapshot = snapshot,
        .qos = subnet->opt.qos,
        .crossbar_of_port = calloc(snapshot->endpoint_count, sizeof *survey.crossbar_of_port),
    };

    snapshot->crossbars =
        calloc(cl_qmap_count(&subnet->sw_guid_tbl) + 1, sizeof *snapshot->crossbars);

    const bool added =
        survey.crossbar_of_port && snapshot->crossbars && survey_subnet(&survey, subnet);
    free(survey.crossbar_of_port);
    return added;
}
