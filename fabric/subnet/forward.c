#include "fabric/subnet/forward.h"

#include <infiniband/verbs.h>

#include "fabric/subnet/switch.h"
#include "libmadrmpp/wire/packet.h"

void walk_start(struct walk *walk)
{
    walk->end_port = NO_INDEX;
    walk->blamed_port = NO_INDEX;
    walk->mtu = IBV_MTU_4096;
    walk->cable_count = 0;
}

static uint32_t blame(struct walk *walk, uint32_t port, enum port_counter counter)
{
    walk->blamed_port = port;
    walk->blame = counter;
    return NO_INDEX;
}

uint32_t walk_cross(const struct fabric *fabric, struct walk *walk, uint32_t port, bool is_smp)
{
    const uint32_t peer = fabric->topology.ports[port].peer;

    /* The limit on cables ends a loop in the tables. */
    if (peer == NO_INDEX || walk->cable_count == MAX_CABLES ||
        port_get(fabric, port, PORT_STATE) < (is_smp ? STATE_INIT : STATE_ACTIVE) ||
        port_get(fabric, peer, PORT_STATE) < (is_smp ? STATE_INIT : STATE_ARMED))
        return blame(walk, port, COUNT_DISCARDS);

    const uint8_t mtu = (uint8_t)port_get(fabric, port, PORT_NEIGHBOR_MTU);
    if (mtu < walk->mtu)
        walk->mtu = mtu;
    walk->cables[walk->cable_count++] = port;
    return peer;
}

/* Where a switch sends a packet that came in on this port. */
static uint32_t relay(const struct fabric *fabric, struct walk *walk, uint32_t port, uint16_t dlid)
{
    const struct switch_state *state = switch_of(fabric, port);
    const struct topology_node *node = fabric_node_of(fabric, port);

    if (port_has_lid(fabric, node->first_port, dlid))
        return node->first_port;
    if (dlid >= LINEAR_TABLE_SIZE || dlid > wire_get(state->info, SWITCH_LINEAR_TOP))
        return blame(walk, port, COUNT_RELAY_ERRORS);

    const uint8_t number = switch_port_for(state, dlid);
    if (!number || number > node->port_count)
        return blame(walk, port, COUNT_RELAY_ERRORS);
    return node->first_port + number;
}

void forward_unicast(const struct fabric *fabric, uint32_t port, uint16_t dlid, bool is_smp,
                     struct walk *walk)
{
    walk_start(walk);
    if (!switch_of(fabric, port)) {
        const bool loops_back =
            port_has_lid(fabric, port, dlid) && (is_smp || port_is_active(fabric, port));

        if (!loops_back)
            port = walk_cross(fabric, walk, port, is_smp);
    }
    while (port != NO_INDEX && switch_of(fabric, port)) {
        port = relay(fabric, walk, port, dlid);
        if (port == NO_INDEX || !fabric->topology.ports[port].number)
            break;
        port = walk_cross(fabric, walk, port, is_smp);
    }
    if (port == NO_INDEX || port_has_lid(fabric, port, dlid))
        walk->end_port = port;
    else
        blame(walk, port, COUNT_RECEIVE_ERRORS);
}

/* What to do along a multicast tree: arrive at its CA ports, if set, and count on its cables. */
struct visit {
    void (*arrive)(void *context, uint32_t port);
    void *context;
    uint64_t packets, bytes;
};

static void visit_tree(const struct fabric *fabric, uint32_t port, uint16_t mlid,
                       struct visit visit)
{
    const uint32_t group = (uint32_t)mlid - FIRST_MULTICAST_LID;
    /* A tree enters each switch once. More is a loop, while the tables are being rewritten. */
    uint32_t switches_left = fabric->header->switch_count;
    struct {
        uint32_t entry_port, next_number;
    } stack[MAX_CABLES];
    uint32_t depth = 0;

    if (group >= MULTICAST_TABLE_SIZE)
        return;
    for (uint32_t out = port; out != NO_INDEX;) {
        struct walk walk;

        walk_start(&walk);
        const uint32_t peer = walk_cross(fabric, &walk, out, false);
        if (visit.packets)
            walk_count(fabric, &walk, visit.packets, visit.bytes);
        if (visit.arrive && peer != NO_INDEX && fabric_node_of(fabric, peer)->type == NODE_CA &&
            peer != port) {
            visit.arrive(visit.context, peer);
        } else if (peer != NO_INDEX && switch_of(fabric, peer) && depth < MAX_CABLES &&
                   switches_left) {
            switches_left--;
            stack[depth].entry_port = peer;
            stack[depth++].next_number = 1;
        }
        for (out = NO_INDEX; depth && out == NO_INDEX;) {
            const uint32_t entry = stack[depth - 1].entry_port;
            const uint32_t number = stack[depth - 1].next_number++;
            const struct topology_node *node = fabric_node_of(fabric, entry);

            if (number > node->port_count)
                depth--;
            else if (node->first_port + number != entry &&
                     switch_of(fabric, entry)->multicast[number / PORTS_PER_MASK][group] &
                         1U << number % PORTS_PER_MASK)
                out = node->first_port + number;
        }
    }
}

void forward_multicast(const struct fabric *fabric, uint32_t port, uint16_t mlid,
                       void (*arrive)(void *context, uint32_t port), void *context)
{
    visit_tree(fabric, port, mlid, (struct visit){.arrive = arrive, .context = context});
}

void forward_count_multicast(const struct fabric *fabric, uint32_t port, uint16_t mlid,
                             uint64_t packets, uint64_t bytes)
{
    visit_tree(fabric, port, mlid, (struct visit){.packets = packets, .bytes = bytes});
}

void walk_count(const struct fabric *fabric, const struct walk *walk, uint64_t packets,
                uint64_t bytes)
{
    for (uint32_t i = 0; i < walk->cable_count; i++) {
        struct port_traffic *traffic = &fabric->traffic[walk->cables[i]];

        atomic_fetch_add_explicit(&traffic->packets, packets, memory_order_relaxed);
        atomic_fetch_add_explicit(&traffic->words, bytes / 4, memory_order_relaxed);
    }
    if (walk->blamed_port == NO_INDEX)
        return;
    port_count(fabric, walk->blamed_port, walk->blame, packets);
    if (walk->blame == COUNT_DISCARDS)
        port_count(fabric, walk->blamed_port, COUNT_INACTIVE_DISCARDS, packets);
}
