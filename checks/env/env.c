/* env.c - the env check: would MPI work with this job's own settings, on this node? */
#include "checks/env/env.h"

#include <string.h>

#include "checks/fabric/ports.h"
#include "common/text.h"

#define UNSET "unset the variable"

static const struct finding_kind absent = {"env.absent", STATUS_WARN, OWNER_JOB, UNSET};
static const struct finding_kind one_node = {"env.one-node-only", STATUS_WARN, OWNER_JOB, UNSET};
static const struct finding_kind no_shm = {"env.no-shm", STATUS_WARN, OWNER_JOB, UNSET};

const char *scene_value(const struct scene *scene, const char *name)
{
    const char *value = setting_value(&scene->launch->setting, name);

    return value && *value ? value : NULL;
}

bool scene_has_rdma(const struct scene *scene, const char *prefix)
{
    for (guint i = 0; i < scene->ports->len; i++) {
        const struct port *port = scene->ports->pdata[i];

        if (port->active && g_str_has_prefix(port->name, prefix))
            return true;
    }
    return false;
}

void scene_blame(const struct scene *scene, const struct finding_kind *kind, const char *name,
                 const char *remedy, const char *complaint, ...)
{
    const char *raw = setting_value(&scene->launch->setting, name);
    g_autofree char *value = text_line(raw ? raw : "", 60);
    g_autofree char *unset = g_strconcat("unset ", name, NULL);
    g_autofree char *text = NULL;
    struct finding *finding = NULL;
    va_list args;

    va_start(args, complaint);
    text = g_strdup_vprintf(complaint, args);
    va_end(args);
    finding = findings_add(scene->findings, kind, "%s=%s %s", name, value, text);
    json_object_set_new(finding->details, "variable", json_string(name));
    json_object_set_new(finding->details, "remedy", line_to_json(remedy ? remedy : unset, 200));
}

void scene_lacks_network(const struct scene *scene, const char *name)
{
    if (scene->many_nodes)
        scene_blame(scene, &one_node, name, NULL,
                    "allows only shared memory, but this job spans several nodes");
}

void scene_lacks_shm(const struct scene *scene, const char *name)
{
    if (scene->shares_node)
        scene_blame(scene, &no_shm, name, NULL,
                    "leaves out shared memory, so ranks on one node talk over TCP, which is slow");
}

void scene_lacks_hardware(const struct scene *scene, const char *name, const char *what)
{
    scene_blame(scene, &absent, name, NULL, "asks for %s that %s does not have", what, scene->node);
}

/* Subnets, patterns and exclusions are given the benefit of the doubt. */
static bool has_device(const struct scene *scene, const char *device)
{
    g_autofree char *path = g_build_filename(scene->site->sysfs, "class/net", device, NULL);

    return strpbrk(device, "/*^") || strcmp(device, "all") == 0 || scene_has_rdma(scene, device)
           || g_file_test(path, G_FILE_TEST_EXISTS);
}

void scene_check_devices(const struct scene *scene, const char *name)
{
    const char *value = scene_value(scene, name);
    g_auto(GStrv) devices = g_strsplit(value ? value : "all", ",", 64);

    for (size_t i = 0; devices[i]; i++) {
        if (has_device(scene, devices[i]))
            return;
    }
    if (scene->many_nodes)
        scene_lacks_hardware(scene, name, "a device");
}

void env_check(struct scene *scene, GPtrArray *findings)
{
    g_autoptr(GPtrArray) ports = ports_read(scene->site);

    scene->ports = ports;
    scene->findings = findings;
    env_check_start(scene);
    env_check_transports(scene);
    if (launch_may_be(scene->launch, OPEN_MPI))
        env_check_components(scene);
    env_check_resources(scene);
    scene->ports = NULL;
}
