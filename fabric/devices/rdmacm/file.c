/* Opening the device, and the commands that librdmacm writes to it. */
#include "fabric/devices/rdmacm/rdmacm.h"

#include "fabric/devices/rdmacm/id.h"

struct command_kind {
    int (*run)(struct command *command);
    size_t least_size;
    size_t id_offset;
};

#define NAMES_NO_ID SIZE_MAX
#define FOR_FILE(run, type)                                                                        \
    {                                                                                              \
        run, sizeof(struct type), NAMES_NO_ID                                                      \
    }
/* Later versions of a command may add members after the last one that we read. */
#define FOR_ID(run, type, last)                                                                    \
    {                                                                                              \
        run, offsetof(struct type, last) + sizeof(((struct type *)0)->last),                       \
            offsetof(struct type, id)                                                              \
    }

/* librdmacm sends the older commands only to a kernel that lacks AF_IB. */
static const struct command_kind kinds[] = {
    [RDMA_USER_CM_CMD_BIND_IP] = FOR_ID(NULL, rdma_ucm_bind_ip, id),
    [RDMA_USER_CM_CMD_RESOLVE_IP] = FOR_ID(NULL, rdma_ucm_resolve_ip, timeout_ms),
    [RDMA_USER_CM_CMD_QUERY_ROUTE] = FOR_ID(NULL, rdma_ucm_query, id),
    [RDMA_USER_CM_CMD_CREATE_ID] = FOR_FILE(command_create, rdma_ucm_create_id),
    [RDMA_USER_CM_CMD_DESTROY_ID] = FOR_ID(command_destroy, rdma_ucm_destroy_id, id),
    [RDMA_USER_CM_CMD_MIGRATE_ID] = FOR_FILE(command_migrate, rdma_ucm_migrate_id),
    [RDMA_USER_CM_CMD_GET_EVENT] = FOR_FILE(command_get_event, rdma_ucm_get_event),
    [RDMA_USER_CM_CMD_SET_OPTION] = FOR_ID(command_set_option, rdma_ucm_set_option, optlen),
    [RDMA_USER_CM_CMD_QUERY] = FOR_ID(command_query, rdma_ucm_query, option),
    [RDMA_USER_CM_CMD_BIND] = FOR_ID(command_bind, rdma_ucm_bind, addr),
    [RDMA_USER_CM_CMD_LISTEN] = FOR_ID(command_listen, rdma_ucm_listen, backlog),
    [RDMA_USER_CM_CMD_RESOLVE_ADDR] =
        FOR_ID(command_resolve_address, rdma_ucm_resolve_addr, dst_addr),
    [RDMA_USER_CM_CMD_RESOLVE_ROUTE] =
        FOR_ID(command_resolve_route, rdma_ucm_resolve_route, timeout_ms),
    [RDMA_USER_CM_CMD_CONNECT] = FOR_ID(command_connect, rdma_ucm_connect, id),
    [RDMA_USER_CM_CMD_ACCEPT] = FOR_ID(command_accept, rdma_ucm_accept, id),
    [RDMA_USER_CM_CMD_REJECT] = FOR_ID(command_reject, rdma_ucm_reject, private_data),
    [RDMA_USER_CM_CMD_DISCONNECT] = FOR_ID(command_disconnect, rdma_ucm_disconnect, id),
    [RDMA_USER_CM_CMD_NOTIFY] = FOR_ID(command_notify, rdma_ucm_notify, event),
    [RDMA_USER_CM_CMD_INIT_QP_ATTR] = FOR_ID(command_qp_attr, rdma_ucm_init_qp_attr, qp_state),
    [RDMA_USER_CM_CMD_JOIN_MCAST] = FOR_ID(command_join, rdma_ucm_join_mcast, addr),
    [RDMA_USER_CM_CMD_LEAVE_MCAST] = FOR_FILE(command_leave, rdma_ucm_destroy_id),
};

int command_reply(const struct command *command, uint64_t address, const void *reply, size_t size)
{
    if (!address)
        return -EFAULT;
    if (command->reply_room < size)
        return -ENOSPC;
    memcpy((void *)(uintptr_t)address, reply, size);
    return 0;
}

static int run_locked(const struct command_kind *kind, struct command *command)
{
    uint32_t handle;

    if (kind->id_offset != NAMES_NO_ID) {
        memcpy(&handle, (const char *)&command->create + kind->id_offset, sizeof handle);
        command->id = id_find(command->file->device, handle);
        if (!command->id)
            return -ENOENT;
        if (command->id->file != command->file)
            return -EINVAL;
    }
    return kind->run(command);
}

static ssize_t write_command(struct device_file *file, const void *buffer, size_t size)
{
    const size_t room = sizeof(struct command) - offsetof(struct command, create);
    struct rdma_ucm_cmd_hdr header;
    struct command command;
    int error;

    if (size < sizeof header)
        return -EINVAL;
    memcpy(&header, buffer, sizeof header);
    if (header.cmd >= sizeof kinds / sizeof *kinds || header.in > size - sizeof header)
        return -EINVAL;

    const struct rdmacm_provider *provider = ((struct rdmacm_file *)file)->device->provider;
    struct command_kind kind = kinds[header.cmd];

    if (provider)
        kind.run = provider->commands[header.cmd];
    if (!kind.run)
        return -ENOSYS;
    if (header.in < kind.least_size)
        return -EINVAL;
    command.file = (struct rdmacm_file *)file;
    command.reply_room = header.out;
    memcpy(&command.create, (const char *)buffer + sizeof header,
           header.in < room ? header.in : room);
    do {
        endpoint_lock(file->endpoint);
        error = run_locked(&kind, &command);
        device_settle(command.file->device);
        endpoint_unlock(file->endpoint);
    } while (error == -EAGAIN && !(error = device_file_wait(file)));
    return error ? error : (ssize_t)size;
}

static void release(struct device_file *generic)
{
    struct rdmacm_file *file = (struct rdmacm_file *)generic;

    endpoint_lock(generic->endpoint);
    while (file->ids)
        id_free(file->ids);
    DL_DELETE(file->device->files, file);
    device_settle(file->device);
    endpoint_unlock(generic->endpoint);
    free(file);
}

int rdmacm_file_open(struct rdmacm_device *device, struct endpoint *endpoint, int flags)
{
    static const struct device_file_calls calls = {.write = write_command, .release = release};
    struct rdmacm_file *file = malloc(sizeof *file);
    int result;

    if (!file)
        return -ENOMEM;
    *file = (struct rdmacm_file){
        .file = {.calls = &calls, .host = device->host, .endpoint = endpoint},
        .device = device,
    };
    if ((result = device_file_open(&file->file, flags)) < 0) {
        free(file);
        return result;
    }
    endpoint_lock(endpoint);
    DL_APPEND(device->files, file);
    endpoint_unlock(endpoint);
    return result;
}

int rdmacm_device_open(struct host *host, int flags)
{
    struct rdmacm_device *device;
    const int error = host->fabric.header->options.kernel_cm ? device_get(host, &device) : -ENOENT;

    return error ? error : rdmacm_file_open(device, &device->endpoint, flags);
}
