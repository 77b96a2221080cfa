#include "fabric/devices/sysfs/tree.h"

#include <errno.h>
#include <fcntl.h>
#include <stdarg.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "fabric/devices/sysfs/attributes.h"

#define ADAPTER_FOLDER "sys/class/infiniband/" ADAPTER_NAME "%u/"
/* Made last, so that a tree that has it is whole. */
#define FINAL_FILE "sys/class/infiniband_mad/abi_version"

enum {
    NAME_SIZE = 128
};

struct tree {
    int fd;
    int error;
};

uint32_t adapters_list(const struct fabric *fabric, struct host_role role,
                       uint32_t adapters[MAX_HOST_ADAPTERS])
{
    const struct topology *topology = &fabric->topology;
    const uint32_t host = topology->nodes[role.node].host;
    uint32_t count = 0;

    if (role.has_roce)
        adapters[count++] = fabric_roce_node(fabric);
    adapters[count++] = role.node;
    for (uint32_t other = host == NO_INDEX ? NO_INDEX : topology->hosts[host].first_adapter;
         other != NO_INDEX && count < MAX_HOST_ADAPTERS;
         other = topology->nodes[other].next_adapter)
        if (other != role.node)
            adapters[count++] = other;
    return count;
}

void sysfs_tree_path(char path[PATH_MAX], const char *directory, const struct fabric *fabric,
                     struct host_role role)
{
    uint32_t adapters[MAX_HOST_ADAPTERS];
    const uint32_t count = adapters_list(fabric, role, adapters);

    snprintf(path, PATH_MAX, "%s/" SYSFS_TREES "/ports", directory);
    for (uint32_t i = 0; i < count; i++) {
        const size_t used = strlen(path);

        snprintf(path + used, PATH_MAX - used, "-%u",
                 fabric->topology.nodes[adapters[i]].port_count);
    }
}

static void make_parents(int fd, char *name)
{
    for (char *slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/')) {
        *slash = '\0';
        mkdirat(fd, name, S_IRWXU);
        *slash = '/';
    }
}

/* A name that ends in a slash is a folder. Several processes may make the same tree at once, so a
 * file is never emptied. */
__attribute__((format(printf, 3, 4))) static void add(struct tree *tree, const char *text,
                                                      const char *format, ...)
{
    const int flags = O_WRONLY | O_CREAT | O_CLOEXEC;
    const mode_t mode = S_IRUSR | S_IWUSR | (*text ? 0 : SYSFS_STAND_IN);
    char name[NAME_SIZE];
    va_list arguments;

    va_start(arguments, format);
    vsnprintf(name, sizeof name, format, arguments);
    va_end(arguments);

    int fd = openat(tree->fd, name, flags, mode);
    if (fd < 0) {
        make_parents(tree->fd, name);
        if (name[strlen(name) - 1] == '/')
            return;
        fd = openat(tree->fd, name, flags, mode);
    }
    if (fd < 0 || (*text && dprintf(fd, "%s\n", text) < 0))
        tree->error = -errno;
    if (fd >= 0)
        close(fd);
}

/* Nobody opens it, but UCX wants to see a character device. */
static void add_verbs_node(struct tree *tree, uint32_t adapter)
{
    char name[NAME_SIZE];

    snprintf(name, sizeof name, "dev/infiniband/uverbs%u", adapter);
    make_parents(tree->fd, name);
    if (symlinkat("/dev/null", tree->fd, name) != 0 && errno != EEXIST)
        tree->error = -errno;
}

static void add_port(struct tree *tree, const char *adapter_name, uint32_t adapter, uint32_t number,
                     uint32_t umad)
{
    static const char *const kinds[] = {"umad", "issm"};
    char number_text[NAME_SIZE];
    const char *name;

    for (size_t i = 0; (name = sysfs_port_file(i)); i++)
        add(tree, "", ADAPTER_FOLDER "ports/%u/%s", adapter, number, name);
    for (uint32_t i = 0; i < PKEY_TABLE_SIZE; i++)
        add(tree, "", ADAPTER_FOLDER "ports/%u/pkeys/%u", adapter, number, i);
    for (uint32_t i = 0; i < GUID_TABLE_SIZE; i++)
        add(tree, "", ADAPTER_FOLDER "ports/%u/gids/%u", adapter, number, i);
    snprintf(number_text, sizeof number_text, "%u", number);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++) {
        add(tree, adapter_name, "sys/class/infiniband_mad/%s%u/ibdev", kinds[i], umad);
        add(tree, number_text, "sys/class/infiniband_mad/%s%u/port", kinds[i], umad);
        add(tree, "", "dev/infiniband/%s%u", kinds[i], umad);
    }
}

static void add_adapters(struct tree *tree, const struct fabric *fabric, struct host_role role)
{
    const struct topology *topology = &fabric->topology;
    uint32_t adapters[MAX_HOST_ADAPTERS];
    const uint32_t count = adapters_list(fabric, role, adapters);
    uint32_t umad = 0;

    for (uint32_t adapter = 0; adapter < count; adapter++) {
        char adapter_name[NAME_SIZE];
        const char *name;

        snprintf(adapter_name, sizeof adapter_name, ADAPTER_NAME "%u", adapter);
        for (size_t i = 0; (name = sysfs_adapter_file(i)); i++)
            add(tree, "", ADAPTER_FOLDER "%s", adapter, name);
        add(tree, "", ADAPTER_FOLDER "device/net/lo/", adapter);
        add(tree, adapter_name, "sys/class/infiniband_verbs/uverbs%u/ibdev", adapter);
        add_verbs_node(tree, adapter);
        for (uint32_t number = 1; number <= topology->nodes[adapters[adapter]].port_count; number++)
            add_port(tree, adapter_name, adapter, number, umad++);
    }
}

static int make_tree(const char *directory, const struct fabric *fabric, struct host_role role)
{
    char path[PATH_MAX];
    struct stat final;

    sysfs_tree_path(path, directory, fabric, role);
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return -errno;

    struct tree tree = {.fd = open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)};
    if (tree.fd < 0)
        return -errno;
    if (fstatat(tree.fd, FINAL_FILE, &final, 0) != 0 || !final.st_size) {
        add_adapters(&tree, fabric, role);
        add(&tree, "", "dev/infiniband/rdma_cm");
        add(&tree, "6", "sys/class/infiniband_verbs/abi_version");
        if (!tree.error)
            add(&tree, "5", FINAL_FILE);
    }
    close(tree.fd);
    return tree.error;
}

int sysfs_tree_make(const char *directory, const struct fabric *fabric, struct host_role role)
{
    const mode_t users_mask = umask(PRIVATE_UMASK);
    const int error = make_tree(directory, fabric, role);

    umask(users_mask);
    return error;
}
