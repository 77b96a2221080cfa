/* Making, moving and destroying IDs, and their options. */
#include "fabric/devices/rdmacm/id.h"

struct rdmacm_id *id_find(const struct rdmacm_device *device, uint32_t handle)
{
    struct rdmacm_id *id;

    HASH_FIND(hh, device->ids, &handle, sizeof handle, id);
    return id;
}

struct rdmacm_id *id_new(struct rdmacm_file *file, uint16_t space, enum ibv_qp_type qp_type)
{
    struct rdmacm_device *device = file->device;
    struct rdmacm_id *id = malloc(sizeof *id);

    if (!id)
        return NULL;
    *id = (struct rdmacm_id){
        .file = file, .qp_type = qp_type, .space = space, .binding_slot = NO_INDEX};
    do
        id->handle = device->next_handle++ & INT32_MAX;
    while (id_find(device, id->handle));
    HASH_ADD(hh, device->ids, handle, sizeof id->handle, id);
    if (!id->hh.tbl) {
        free(id);
        return NULL;
    }
    DL_APPEND(file->ids, id);
    return id;
}

/* NOLINTNEXTLINE(misc-no-recursion): a listener frees its unseen children, which have none. */
void id_free(struct rdmacm_id *id)
{
    struct rdmacm_device *device = id->file->device;

    if (device->provider)
        device->provider->release(id);
    else if (id->state == ID_LISTENING)
        DL_DELETE2(device->listeners, id, prev_listener, next_listener);
    id_unbind(id);
    sa_query_cancel(&id->route_query);
    memberships_drop(id);
    events_discard(id, NULL);
    if (id->connection)
        cm_release(id->connection, clock_now());
    DL_DELETE(id->file->ids, id);
    HASH_DELETE(hh, device->ids, id);
    free(id);
}

int command_create(struct command *command)
{
    const struct rdma_ucm_create_id *create = &command->create;
    enum ibv_qp_type qp_type = create->qp_type;

    if (create->ps == RDMA_PS_TCP)
        qp_type = IBV_QPT_RC;
    else if (create->ps == RDMA_PS_UDP || create->ps == RDMA_PS_IPOIB)
        qp_type = IBV_QPT_UD;
    else if (create->ps != RDMA_PS_IB)
        return -EINVAL;

    struct rdmacm_id *id = id_new(command->file, create->ps, qp_type);
    if (!id)
        return -ENOMEM;
    id->user = create->uid;

    const int error = command_reply(command, create->response, &id->handle, sizeof id->handle);
    if (error)
        id_free(id);
    return error;
}

int command_destroy(struct command *command)
{
    const uint32_t reported = command->id->reported;
    const int error = command_reply(command, command->destroy.response, &reported, sizeof reported);

    if (!error)
        id_free(command->id);
    return error;
}

int command_migrate(struct command *command)
{
    struct rdmacm_id *id = id_find(command->file->device, command->migrate.id);

    if (!id)
        return -ENOENT;
    if (id->file->file.fd != (int)command->migrate.fd)
        return -EINVAL;
    if (id->file != command->file)
        events_move(id, command->file);
    return command_reply(command, command->migrate.response, &id->reported, sizeof id->reported);
}

static int set_flag(struct rdmacm_id *id, uint32_t name, bool value)
{
    if (name == RDMA_OPTION_ID_REUSEADDR) {
        if (id->state != ID_IDLE && (!value || id->state == ID_LISTENING))
            return -EINVAL;
        id->binding.is_shared = value;
    } else {
        if (id->state > ID_BOUND)
            return -EINVAL;
        id->binding.family_only = value;
        id->has_family_option = true;
    }
    return 0;
}

int command_set_option(struct command *command)
{
    const struct rdma_ucm_set_option *option = &command->set_option;
    const void *value = (const void *)(uintptr_t)option->optval;
    struct rdmacm_id *id = command->id;

    if (!value)
        return -EFAULT;
    if (option->level == RDMA_OPTION_IB && option->optname == RDMA_OPTION_IB_PATH)
        return id->port ? id_set_path(id, value, option->optlen) : -EINVAL;
    if (option->level != RDMA_OPTION_ID)
        return -ENOSYS;

    switch (option->optname) {
    case RDMA_OPTION_ID_TOS:
        if (option->optlen != sizeof(uint8_t))
            return -EINVAL;
        id->type_of_service = *(const uint8_t *)value;
        return 0;
    case RDMA_OPTION_ID_ACK_TIMEOUT:
        if (option->optlen != sizeof(uint8_t) || id->qp_type != IBV_QPT_RC)
            return -EINVAL;
        id->ack_timeout = *(const uint8_t *)value;
        id->has_ack_timeout = true;
        return 0;
    case RDMA_OPTION_ID_REUSEADDR:
    case RDMA_OPTION_ID_AFONLY:
        return option->optlen == sizeof(int) ? set_flag(id, option->optname, *(const int *)value)
                                             : -EINVAL;
    default:
        return -ENOSYS;
    }
}
