#include "app/check/host_memory.h"

#include <math.h>
#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "core/memory.h"
#include "core/params/names.h"
#include "core/text.h"

enum { LINE_BYTES = 4096 };

/* How each version of control groups names things, where systemd and container runtimes mount them. */
typedef struct {
    const char *controllers, *mount, *limit, *swap_limit;
    bool swap_includes_memory;
} hierarchy;

static const hierarchy hierarchies[] = {
    {"::", "/sys/fs/cgroup", "memory.max", "memory.swap.max"},
    {":memory:", "/sys/fs/cgroup/memory", "memory.limit_in_bytes", "memory.memsw.limit_in_bytes", true},
};

/* What follows `label` on the first line that has it, or NULL. The caller frees it. */
static char *text_after(const char *folder, const char *name, const char *label)
{
    dfp_text path = {0};
    char line[LINE_BYTES], *found = NULL;

    dfp_text_add(&path, "%s/%s", folder, name);
    FILE *file = fopen(path.chars, "r");

    while (file && !found && fgets(line, sizeof line, file)) {
        line[strcspn(line, "\n")] = '\0';
        found = strstr(line, label);
    }
    if (file)
        fclose(file);
    free(path.chars);
    return found ? dfp_strdup(found + strlen(label)) : NULL;
}

/* Gives `otherwise` for a missing file and for a word such as "max". */
static double number_after(const char *folder, const char *name, const char *label, double otherwise)
{
    char *text = text_after(folder, name, label), *end = text;
    double number = text ? strtod(text, &end) : 0;

    if (end == text)
        number = otherwise;
    free(text);
    return number;
}

static double meminfo_bytes(const char *root, const char *label, double otherwise)
{
    return 1024 * number_after(root, "proc/meminfo", label, otherwise);
}

static double group_bytes(const hierarchy *kind, const char *folder, double free_swap_bytes)
{
    double memory = number_after(folder, kind->limit, "", INFINITY);
    double swap = number_after(folder, kind->swap_limit, "", INFINITY);

    return fmin(memory + free_swap_bytes, kind->swap_includes_memory ? swap : memory + swap);
}

/* A limit holds for all groups below, as that of a Slurm job for its tasks. In a container only the top may be seen. */
static void lower_to_groups(dfp_cap *cap, const hierarchy *kind, const char *root, uint64_t host)
{
    char *group = text_after(root, "proc/self/cgroup", kind->controllers);
    double free_swap_bytes = meminfo_bytes(root, "SwapFree:", 0);

    for (char *end = group ? group + strlen(group) : NULL; end; end = strrchr(group, '/')) {
        dfp_text folder = {0};

        *end = '\0';
        dfp_text_add(&folder, "%s%s%s", root, kind->mount, group);
        double bytes = group_bytes(kind, folder.chars, free_swap_bytes);
        if (bytes <= cap->bytes)
            *cap = (dfp_cap){bytes, dfp_name_hash(group, host)};
        free(folder.chars);
    }
    free(group);
}

static dfp_cap process_cap(int resource)
{
    struct rlimit limit;
    bool is_limited = getrlimit(resource, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY;

    return (dfp_cap){is_limited ? (double)limit.rlim_cur : INFINITY};
}

dfp_host_memory dfp_host_memory_read(const char *root)
{
    char name[256] = "";
    long pages = sysconf(_SC_PHYS_PAGES), page_bytes = sysconf(_SC_PAGESIZE);
    double available_bytes = meminfo_bytes(root, "MemAvailable:", INFINITY) + meminfo_bytes(root, "SwapFree:", 0) +
                             1024 * number_after(root, "proc/self/status", "RssAnon:", 0);

    gethostname(name, sizeof name - 1);
    const uint64_t host = dfp_name_hash(name, 0);
    dfp_host_memory memory = {{
        [DFP_CAP_ADDRESS_SPACE] = process_cap(RLIMIT_AS),
        [DFP_CAP_DATA] = process_cap(RLIMIT_DATA),
        [DFP_CAP_CGROUP] = {INFINITY},
        [DFP_CAP_PHYSICAL] = {pages > 0 && page_bytes > 0 ? (double)pages * (double)page_bytes : INFINITY, host},
        [DFP_CAP_AVAILABLE] = {available_bytes, host},
    }};

    for (size_t i = 0; i < DFP_COUNT(hierarchies); i++)
        lower_to_groups(&memory.caps[DFP_CAP_CGROUP], &hierarchies[i], root, host);
    return memory;
}
