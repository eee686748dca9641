/* usage.c - find whose files fill a file system */
#include "checks/shm/helper/usage.h"

#include <fts.h>
#include <stdbool.h>
#include <stddef.h>
#include <sys/stat.h>

#define MAX_ENTRIES 20000
#define MAX_ACCOUNTS 64

struct tally {
    uid_t uid;
    uint64_t amount;
};

static struct tally *tally_for(struct tally *tallies, uid_t uid)
{
    size_t i = 0;

    while (i < MAX_ACCOUNTS && tallies[i].amount && tallies[i].uid != uid)
        i++;
    if (i == MAX_ACCOUNTS)
        return NULL;
    tallies[i].uid = uid;
    return &tallies[i];
}

void usage_find_holder(char *folder, const struct statfs *fs, struct space_report *report)
{
    bool inodes = fs->f_files > 0 && fs->f_ffree == 0;
    uint64_t used = inodes ? fs->f_files : (fs->f_blocks - fs->f_bfree) * fs->f_frsize;
    struct tally tallies[MAX_ACCOUNTS] = {{0}};
    const struct tally *most = tallies;
    FTS *walk = fts_open((char *[]){folder, NULL},
                         FTS_PHYSICAL | FTS_COMFOLLOW | FTS_XDEV | FTS_NOCHDIR, NULL);
    const FTSENT *entry = NULL;

    if (!walk)
        return;
    for (int seen = 0; seen < MAX_ENTRIES && (entry = fts_read(walk)); seen++) {
        const struct stat *st = entry->fts_statp;
        struct tally *tally = NULL;

        if (entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR || entry->fts_info == FTS_DP)
            continue;
        tally = tally_for(tallies, st->st_uid);
        if (!tally)
            continue;
        tally->amount += inodes ? 1 : (uint64_t)st->st_blocks * 512;
        if (tally->amount > most->amount)
            most = tally;
    }
    fts_close(walk);
    report->holder = most->uid;
    if (used > 0)
        report->holder_share = most->amount >= used ? 100 : (uint32_t)(most->amount * 100 / used);
}
