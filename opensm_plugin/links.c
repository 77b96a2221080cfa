/* The snapshot's links. Which ports count toward a path's MTU, rate and SLs follows OpenSM. */
#include <stdlib.h>
#include <string.h>

#include "opensm_plugin/prefetch.h"
#include "opensm_plugin/snapshot.h"

enum {
    LOOK_AHEAD = 16 /* Ports. */
};

/* A switch's ports, which are one array in OpenSM. */
struct panel {
    const osm_physp_t *ports;
    uint32_t port; /* The switch's number as an endpoint. */
    uint32_t first_hop;
    uint32_t port_count;
};

/* What one visit to a switch's port tells. */
struct jack {
    const osm_physp_t *far; /* NULL once its hop is known. */
    uint64_t limits;
};

/* Each port is read once. A cable's far end is then found by its address, with no further read. */
struct survey {
    struct snapshot *snapshot;
    bool qos;
    bool inexact;
    struct panel *panels; /* By crossbar, and sorted by address. */
    struct jack *jacks;   /* By hop. */
};

/* A switch's port 0, the owner, says for all its ports whether extended speeds count. */
static uint64_t port_limits(struct survey *survey, const osm_physp_t *port,
                            const osm_physp_t *owner)
{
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
    if (!input_count)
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

/* The only crossbar that the port can belong to. */
static uint32_t nearest_crossbar(const struct survey *survey, const osm_physp_t *port)
{
    const struct panel *first = survey->panels;

    for (size_t count = survey->snapshot->crossbar_count; count > 1; count -= count / 2)
        first += (uintptr_t)first[count / 2].ports <= (uintptr_t)port ? count / 2 : 0;
    return (uint32_t)(first - survey->panels);
}

/* A cable that ends at no switch, and that no endpoint has claimed. */
static struct hop reach_end_port(struct survey *survey, const osm_physp_t *far)
{
    const int32_t next = snapshot_find_guid(survey->snapshot, far->port_guid);

    if (next == NO_ENDPOINT)
        return DEAD_END;
    return hop_make(port_limits(survey, far, far), ARRIVES | (uint32_t)next);
}

/* Returns the hop to the far end, with that end's limits. If it is a switch's port and its cable
 * leads back, that port's hop becomes the way back. */
static struct hop follow_cable(struct survey *survey, const osm_physp_t *near,
                               const osm_physp_t *far, struct hop way_back)
{
    const uint32_t crossbar = nearest_crossbar(survey, far);
    const struct panel *panel = &survey->panels[crossbar];
    const uintptr_t number = ((uintptr_t)far - (uintptr_t)panel->ports) / sizeof *far;

    if (number >= panel->port_count)
        return reach_end_port(survey, far);

    struct jack *jack = &survey->jacks[panel->first_hop + number];
    if (jack->far == near) {
        jack->far = NULL;
        survey->snapshot->first_hops[panel->first_hop + number] = way_back;
    }
    return hop_make(jack->limits, crossbar);
}

static void read_panel(struct survey *survey, const struct panel *panel)
{
    const struct panel *next = panel + 1;

    for (uint32_t number = 0; number < panel->port_count; number++) {
        const osm_physp_t *port = &panel->ports[number];
        const uint32_t ahead = number + LOOK_AHEAD;

        if (ahead < panel->port_count)
            prefetch_port(&panel->ports[ahead]);
        else if (ahead - panel->port_count < next->port_count)
            prefetch_port(&next->ports[ahead - panel->port_count]);
        survey->snapshot->first_hops[panel->first_hop + number] =
            number ? DEAD_END : hop_make(NO_LIMITS, ARRIVES | panel->port);
        if (!number || port->p_remote_physp)
            survey->jacks[panel->first_hop + number] = (struct jack){
                number ? port->p_remote_physp : NULL, port_limits(survey, port, panel->ports)};
    }
}

static void drop_sls(struct survey *survey, const struct panel *panel)
{
    struct hop *hops = &survey->snapshot->hops[panel->first_hop];
    struct hop *first_hops = &survey->snapshot->first_hops[panel->first_hop];
    uint8_t inputs[UINT8_MAX + 1];
    size_t input_count = 0;

    for (uint32_t number = 1; number < panel->port_count; number++)
        if (panel->ports[number].p_remote_physp)
            inputs[input_count++] = (uint8_t)number;
    for (uint32_t number = 0; number < panel->port_count; number++) {
        const osm_physp_t *out = &panel->ports[number];

        if (number && !out->p_remote_physp)
            continue;
        first_hops[number] = hop_narrow(first_hops[number], sl_limits(survey, out, 0));
        hops[number] =
            hop_narrow(hops[number], transit_sl_limits(survey, out, inputs, input_count));
    }
}

static void survey_switch(struct survey *survey, uint32_t crossbar)
{
    const struct panel *panel = &survey->panels[crossbar];
    struct snapshot *snapshot = survey->snapshot;

    for (uint32_t number = 0; number < panel->port_count; number++) {
        const uint32_t hop = panel->first_hop + number;
        struct jack *jack = &survey->jacks[hop];
        const osm_physp_t *far = jack->far;

        jack->far = NULL;
        if (far)
            snapshot->first_hops[hop] =
                follow_cable(survey, &panel->ports[number], far, hop_make(jack->limits, crossbar));
        snapshot->hops[hop] = hop_narrow(snapshot->first_hops[hop], jack->limits);
    }
    if (survey->qos)
        drop_sls(survey, panel);
}

static void survey_endpoint(struct survey *survey, struct endpoint *endpoint)
{
    const osm_physp_t *port = endpoint->live;
    const uint64_t own = port_limits(survey, port, port);
    const struct hop way_back = hop_make(own, ARRIVES | (uint32_t)endpoint->port);

    endpoint->loopback_limits = own & sl_limits(survey, port, 0);
    if (endpoint->is_switch)
        endpoint->uplink = hop_make(own, nearest_crossbar(survey, port));
    else if (port->p_remote_physp)
        endpoint->uplink = hop_narrow(follow_cable(survey, port, port->p_remote_physp, way_back),
                                      endpoint->loopback_limits);
    else
        endpoint->uplink = DEAD_END;
}

static int compare_addresses(const void *one, const void *other)
{
    const uintptr_t first = (uintptr_t)((const struct panel *)one)->ports;
    const uintptr_t second = (uintptr_t)((const struct panel *)other)->ports;

    return (first > second) - (first < second);
}

/* Returns whether the endpoints' switches are the subnet's. */
static bool list_panels(struct survey *survey)
{
    const struct snapshot *snapshot = survey->snapshot;
    size_t count = 0;

    for (uint32_t i = 0; i < snapshot->endpoint_count; i++) {
        const struct endpoint *endpoint = &snapshot->endpoints[i];

        if (!endpoint->is_switch || endpoint->port != (int32_t)i)
            continue;
        if (count == snapshot->crossbar_count)
            return false;
        survey->panels[count++] = (struct panel){.ports = endpoint->live, .port = i};
    }
    qsort(survey->panels, count, sizeof *survey->panels, compare_addresses);
    return count == snapshot->crossbar_count;
}

/* Returns the number of hops. */
static uint32_t list_crossbars(struct survey *survey)
{
    uint32_t hop_count = 0;

    for (size_t i = 0; i < survey->snapshot->crossbar_count; i++) {
        struct panel *panel = &survey->panels[i];
        const osm_node_t *node = panel->ports->p_node;

        survey->inexact |= panel->ports != node->physp_table || node->physp_tbl_size > OSM_NO_PATH;
        panel->first_hop = hop_count;
        panel->port_count = node->physp_tbl_size;
        survey->snapshot->crossbars[i] =
            (struct crossbar){.live = node->sw,
                              .table_hint = (uintptr_t)node->sw->new_lft,
                              .first_hop = hop_count,
                              .port_count = panel->port_count};
        hop_count += panel->port_count;
    }
    return hop_count;
}

static bool survey_subnet(struct survey *survey)
{
    struct snapshot *snapshot = survey->snapshot;
    const uint32_t hop_count = list_crossbars(survey);

    snapshot->hops = malloc((hop_count + 1) * sizeof *snapshot->hops);
    snapshot->first_hops = malloc((hop_count + 1) * sizeof *snapshot->first_hops);
    survey->jacks = calloc(hop_count + 1, sizeof *survey->jacks);
    if (survey->inexact || !snapshot->hops || !snapshot->first_hops || !survey->jacks)
        return false;
    for (size_t i = 0; i < snapshot->crossbar_count; i++)
        read_panel(survey, &survey->panels[i]);
    for (size_t i = 0; i < snapshot->endpoint_count; i++) {
        if (i + LOOK_AHEAD < snapshot->endpoint_count) {
            __builtin_prefetch(
                &snapshot->endpoints[i + LOOK_AHEAD].live->port_info.capability_mask);
            prefetch_port(snapshot->endpoints[i + LOOK_AHEAD].live);
        }
        survey_endpoint(survey, &snapshot->endpoints[i]);
    }
    for (uint32_t i = 0; i < snapshot->crossbar_count; i++)
        survey_switch(survey, i);
    return !survey->inexact;
}

bool snapshot_add_links(struct snapshot *snapshot, const osm_subn_t *subnet)
{
    const size_t count = cl_qmap_count(&subnet->sw_guid_tbl);
    /* An empty panel ends the list. */
    struct survey survey = {.snapshot = snapshot,
                            .qos = subnet->opt.qos,
                            .panels = calloc(count + 1, sizeof *survey.panels)};

    snapshot->crossbar_count = count;
    snapshot->crossbars = calloc(count + 1, sizeof *snapshot->crossbars);

    const bool added =
        survey.panels && snapshot->crossbars && list_panels(&survey) && survey_subnet(&survey);
    free(survey.panels);
    free(survey.jacks);
    return added;
}
