#include "app/store/stamp.h"

#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "core/random.h"
#include "core/util/clock.h"

dfp_stamp dfp_stamp_of(const char *path)
{
    struct stat status;

    if (stat(path, &status) != 0)
        return (dfp_stamp){0};
    return (dfp_stamp){status.st_ino, (uint64_t)status.st_size,
                       (uint64_t)status.st_mtim.tv_sec * 1000000000 + (uint64_t)status.st_mtim.tv_nsec};
}

bool dfp_stamp_is_at(dfp_stamp stamp, const char *path)
{
    const dfp_stamp now = dfp_stamp_of(path);

    return (now.inode || now.bytes) && now.inode == stamp.inode && now.bytes == stamp.bytes &&
           now.modified_ns == stamp.modified_ns;
}

uint64_t dfp_stamp_token(void)
{
    return dfp_hash_pair(dfp_hash_pair((uint64_t)time(NULL), (uint64_t)getpid()), (uint64_t)(dfp_wall_seconds() * 1e9));
}
