/* One line for each transfer or connection, so that the whole report is never in memory. */
#include "cmd/madrmpp/decode/report.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

static json_t *station_json(const struct station *station)
{
    char text[MADRMPP_GID_TEXT_SIZE];

    return station->has_gid ? json_string(station_format(station, text))
                            : json_integer(station->lid);
}

static json_t *identifier_json(uint64_t value)
{
    return json_sprintf("0x%016" PRIx64, value);
}

static void set(json_t *object, const char *key, json_t *value)
{
    cli_require(json_object_set_new_nocheck(object, key, value) == 0);
}

static void set_number(json_t *object, const char *key, uint64_t value)
{
    set(object, key, json_integer((json_int_t)value));
}

static void print_members(json_t *object, bool is_first)
{
    char *text = json_dumps(object, JSON_EMBED);

    cli_require(text);
    printf("%s\n    {%s", is_first ? "" : ",", text);
    free(text);
    json_decref(object);
}

static void print_object(json_t *object, bool is_first)
{
    print_members(object, is_first);
    putchar('}');
}

static void print_message(json_t *object, const struct transfer *transfer, bool is_first)
{
    const struct madrmpp_header header = madrmpp_header_decode(transfer->header);
    const struct records records = records_of(transfer);

    set(object, "from", station_json(&transfer->name.from));
    set(object, "to", station_json(&transfer->name.to));
    set_number(object, "method", header.method);
    set_number(object, "attribute", header.attribute);
    set_number(object, "status", header.status);
    set(object, "tid", identifier_json(header.tid));
    if (records.layout)
        set(object, "record_type", json_string(records.layout->name));
    if (records.error)
        set(object, "records_error", json_string(madrmpp_strerror(records.error)));
    print_members(object, is_first);
    if (records.layout) {
        printf(", \"records\": ");
        print_records(records.layout->type, &records.table,
                      &(struct print_options){.format = FORMAT_JSON});
    }
    putchar('}');
    free(records.table.records);
}

static json_t *transfer_json(const struct transfer *transfer)
{
    json_t *object = json_object();

    set_number(object, "class", transfer->name.mgmt_class);
    set_number(object, "bytes", transfer->bytes);
    set_number(object, "segments", transfer->receiver.received);
    set(object, "result", json_string(transfer_result(transfer)));
    set(object, "acknowledged", json_boolean(transfer_is_acknowledged(transfer)));
    set_number(object, "data_packets", transfer->data_packets);
    set_number(object, "repeats", transfer->repeats);
    set(object, "first_length",
        transfer->receiver.window_last ? json_integer(transfer->receiver.declared) : json_null());
    set(object, "last_length",
        transfer->last_segment ? json_integer(transfer->last_length) : json_null());
    set_number(object, "first_packet", transfer->first_packet);
    set_number(object, "last_packet", transfer->last_packet);
    return object;
}

static json_t *step_json(const struct connection *connection, const struct exchange_step *step)
{
    json_t *object = json_object();
    struct cm_message message;
    char text[FIELD_TEXT_SIZE];

    cm_decode(step->mad, &message);

    const struct cm_layout *layout = cm_layout_of(message.attribute);
    set_number(object, "packet", step->packet);
    set(object, "type", json_string(layout->name));
    set(object, "from", station_json(step->from_opener ? &connection->opener : &connection->other));
    for (size_t i = 0; i < layout->fields.member_count; i++) {
        const struct wire_member *member = &layout->fields.members[i];

        if (!field_format(member, &message, text))
            continue;
        if (member->kind == WIRE_GUID || member->kind >= WIRE_GID)
            set(object, member->name, json_string(text));
        else
            set_number(object, member->name, wire_member_value(member, &message));
    }
    return object;
}

static json_t *connection_json(const struct connection *connection)
{
    const struct exchange_step *step;
    json_t *object = json_object();
    json_t *messages = json_array();

    set(object, "from", station_json(&connection->opener));
    set(object, "to", station_json(&connection->other));
    set(object, "service_id",
        connection->has_request ? identifier_json(connection->service_id) : json_null());
    set(object, "state", json_string(connection->state));
    if (connection->reason)
        set(object, "reason", json_string(connection->reason));
    STAILQ_FOREACH (step, &connection->steps, link)
        cli_require(json_array_append_new(messages, step_json(connection, step)) == 0);
    set(object, "messages", messages);
    return object;
}

static json_t *packet_json(uint64_t packet)
{
    return json_pack("{sI}", "packet", (json_int_t)packet);
}

void report_json(const struct trace *trace)
{
    const struct transfer *transfer;
    const struct connection *connection;
    const struct violation *violation;

    printf("{\n  \"transfers\": [");
    STAILQ_FOREACH (transfer, &trace->transfers, link)
        print_message(transfer_json(transfer), transfer,
                      transfer == STAILQ_FIRST(&trace->transfers));
    printf("],\n  \"sa_replies\": [");
    STAILQ_FOREACH (transfer, &trace->replies, link)
        print_message(packet_json(transfer->first_packet), transfer,
                      transfer == STAILQ_FIRST(&trace->replies));
    printf("],\n  \"connections\": [");
    STAILQ_FOREACH (connection, &trace->connections, link)
        print_object(connection_json(connection), connection == STAILQ_FIRST(&trace->connections));
    printf("],\n  \"violations\": [");
    STAILQ_FOREACH (violation, &trace->violations, link) {
        json_t *object = packet_json(violation->packet);

        set(object, "violation", json_string(violation->text));
        print_object(object, violation == STAILQ_FIRST(&trace->violations));
    }
    printf("],\n  \"packets\": %" PRIu64 ",\n  \"mads\": %" PRIu64 "\n}\n", trace->packets,
           trace->mads);
}
