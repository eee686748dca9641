/* roster.c - the cluster's nodes, as the scheduler names and addresses them */
#include "common/peer/roster.h"

#include <string.h>

#include "common/config.h"
#include "common/hostlist.h"

struct roster {
    GMutex lock;
    char *self;
    bool told, listed; /* how we know `self` */
    GPtrArray *members;
    GHashTable *positions; /* name to its slot in `members` */
};

static void member_destroy(void *data)
{
    struct member *member = data;

    g_free(member->name);
    g_free(member->host);
    g_free(member->address);
    g_free(member);
}

GPtrArray *members_new(void)
{
    return g_ptr_array_new_with_free_func(member_destroy);
}

void members_add(GPtrArray *members, const char *name, const char *host, const char *address)
{
    struct member *member = g_new(struct member, 1);

    *member = (struct member){g_strdup(name), g_strdup(host), g_strdup(address)};
    g_ptr_array_add(members, member);
}

struct roster *roster_create(const char *self)
{
    struct roster *roster = g_new0(struct roster, 1);

    g_mutex_init(&roster->lock);
    roster->self = self ? g_strdup(self) : config_host_name();
    roster->told = self != NULL;
    roster->members = members_new();
    roster->positions = g_hash_table_new(g_str_hash, g_str_equal);
    return roster;
}

static const char *host_of(const struct member *member)
{
    return member->host ? member->host : member->name;
}

static bool is_this_machine(const struct member *member, const char *host)
{
    size_t length = strlen(host);

    return strncmp(host_of(member), host, length) == 0 && strchr(".", host_of(member)[length]);
}

void roster_set_members(struct roster *roster, GPtrArray *members)
{
    g_autofree char *host = config_host_name();

    g_mutex_lock(&roster->lock);
    g_hash_table_remove_all(roster->positions);
    g_ptr_array_unref(roster->members);
    roster->members = members;
    for (guint i = 0; i < members->len; i++) {
        const struct member *member = members->pdata[i];

        g_hash_table_insert(roster->positions, member->name, members->pdata + i);
        if (!roster->told && !roster->listed && is_this_machine(member, host)) {
            g_free(roster->self);
            roster->self = g_strdup(member->name);
            roster->listed = true;
        }
    }
    g_mutex_unlock(&roster->lock);
}

void roster_set_self(struct roster *roster, const char *name)
{
    g_mutex_lock(&roster->lock);
    g_free(roster->self);
    roster->self = g_strdup(name);
    roster->told = true;
    g_mutex_unlock(&roster->lock);
}

char *roster_self(struct roster *roster)
{
    char *self = NULL;

    g_mutex_lock(&roster->lock);
    self = g_strdup(roster->self);
    g_mutex_unlock(&roster->lock);
    return self;
}

bool roster_is_certain(struct roster *roster)
{
    bool certain = false;

    g_mutex_lock(&roster->lock);
    certain = roster->told;
    g_mutex_unlock(&roster->lock);
    return certain;
}

static char *look_up(struct roster *roster, const char *name, bool address)
{
    struct member *const *slot = NULL;
    char *found = NULL;

    g_mutex_lock(&roster->lock);
    slot = g_hash_table_lookup(roster->positions, name);
    found = g_strdup(!slot                         ? name
                     : address && (*slot)->address ? (*slot)->address
                                                   : host_of(*slot));
    g_mutex_unlock(&roster->lock);
    return found;
}

GPtrArray *roster_names(struct roster *roster)
{
    GPtrArray *names = g_ptr_array_new_with_free_func(g_free);

    g_mutex_lock(&roster->lock);
    for (guint i = 0; i < roster->members->len; i++)
        g_ptr_array_add(names, g_strdup(((struct member *)roster->members->pdata[i])->name));
    g_mutex_unlock(&roster->lock);
    return names;
}

bool roster_has(struct roster *roster, const char *name)
{
    bool found = false;

    g_mutex_lock(&roster->lock);
    found = g_hash_table_contains(roster->positions, name);
    g_mutex_unlock(&roster->lock);
    return found;
}

char *roster_host(struct roster *roster, const char *name)
{
    return look_up(roster, name, false);
}

char *roster_address(struct roster *roster, const char *name)
{
    return look_up(roster, name, true);
}

GPtrArray *roster_witnesses(struct roster *roster, const char *name, guint count)
{
    static const int nearest[] = {1, -1, 2, -2};
    GPtrArray *names = hostlist_new();
    void **slot = NULL;
    int size = 0;
    int own = 0;

    g_mutex_lock(&roster->lock);
    size = (int)roster->members->len;
    slot = g_hash_table_lookup(roster->positions, name);
    own = slot ? (int)(slot - roster->members->pdata) : 0;
    for (guint i = 0; size && names->len < count && i < G_N_ELEMENTS(nearest) + count; i++) {
        int step = i < G_N_ELEMENTS(nearest) ? nearest[i] : g_random_int_range(0, size);
        int at = (own + 2 * size + step) % size;

        /* A random choice that is taken already passes on to the next. */
        for (guint tries = 0; tries <= count; tries++, at = (at + 1) % size) {
            const struct member *member = roster->members->pdata[at];

            if (strcmp(member->name, name) != 0 && hostlist_find(names, member->name) < 0) {
                hostlist_add(names, member->name);
                break;
            }
        }
    }
    g_mutex_unlock(&roster->lock);
    return names;
}
