/* A file's queue of events. */
#include "fabric/devices/rdmacm/id.h"

static void enqueue(struct rdmacm_file *file, struct rdmacm_event *event)
{
    DL_APPEND(file->events, event);
    if (!file->is_being_read)
        device_file_set_readable(&file->file, true);
}

static void dequeue(struct rdmacm_file *file, struct rdmacm_event *event)
{
    DL_DELETE(file->events, event);
    device_file_set_readable(&file->file, file->events || file->has_lost_event);
}

struct rdmacm_event *event_raise(struct rdmacm_id *id, enum id_event type, int status)
{
    if (!id->user)
        return NULL;

    struct rdmacm_event *event = malloc(sizeof *event);
    if (!event) {
        id->file->has_lost_event = true;
        device_file_set_readable(&id->file->file, true);
        return NULL;
    }
    *event = (struct rdmacm_event){
        .id = id,
        .reported = &id->reported,
        .reply = {.uid = id->user, .id = id->handle, .event = type, .status = (uint32_t)status},
    };
    id->queued++;
    enqueue(id->file, event);
    return event;
}

/* NOLINTNEXTLINE(misc-no-recursion): see id_free. */
void events_discard(struct rdmacm_id *id, const uint32_t *reported)
{
    for (struct rdmacm_event *event = id->file->events, *next; event && id->queued; event = next) {
        next = event->next;
        if (event->id != id || (reported && event->reported != reported))
            continue;
        id->queued--;
        dequeue(id->file, event);
        if (event->child)
            id_free(event->child);
        free(event);
    }
}

static void rehome(struct rdmacm_id *id, struct rdmacm_file *to)
{
    DL_DELETE(id->file->ids, id);
    DL_APPEND(to->ids, id);
    id->file = to;
}

void events_move(struct rdmacm_id *id, struct rdmacm_file *to)
{
    for (struct rdmacm_event *event = id->file->events, *next; event && id->queued; event = next) {
        next = event->next;
        if (event->id != id)
            continue;
        dequeue(id->file, event);
        enqueue(to, event);
        if (event->child)
            rehome(event->child, to);
    }
    rehome(id, to);
}

int command_get_event(struct command *command)
{
    struct rdmacm_file *file = command->file;

    if (atomic_load(&file->file.host->fabric.gone))
        return -ENODEV;
    /* An event that is taken at once need not be signalled, which saves two system calls. */
    file->is_being_read = true;
    if (!file->events)
        endpoint_poll(file->file.endpoint);
    file->is_being_read = false;
    if (file->has_lost_event) {
        file->has_lost_event = false;
        device_file_set_readable(&file->file, file->events);
        return -ENOMEM;
    }

    struct rdmacm_event *event = file->events;
    if (!event)
        return -EAGAIN;

    /* Older versions of librdmacm leave no room for the last members. */
    const size_t size = command->reply_room >= sizeof event->reply
                            ? sizeof event->reply
                            : offsetof(struct rdma_ucm_event_resp, reserved);
    const int error = command_reply(command, command->get_event.response, &event->reply, size);
    if (error) {
        device_file_set_readable(&file->file, true);
        return error;
    }
    ++*event->reported;
    event->id->queued--;
    event->id->backlog += event->child != NULL;
    dequeue(file, event);
    free(event);
    return 0;
}
