#include "app/store/destination.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/store/partial.h"
#include "core/memory.h"

static bool cannot_write(const char *path, int cause, dfp_error *error)
{
    bool wrong_path = cause == ENOTDIR || cause == EACCES || cause == EPERM || cause == EROFS ||
                      cause == ENAMETOOLONG || cause == ELOOP || cause == EINVAL;

    if (cause == ENOENT)
        return DFP_FAIL(error, DFP_BAD_INPUT, "cannot write %s: its folder does not exist or takes no files", path);
    return DFP_FAIL(error, wrong_path ? DFP_BAD_INPUT : DFP_FAILED, "cannot write %s: %s", path, strerror(cause));
}

/* Makes an empty file, unless the name is taken. Not mkstemp, which ignores the user's umask. */
static int create(const char *path)
{
    return open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
}

static bool claim(const char *path)
{
    int descriptor = create(path);

    return descriptor >= 0 && close(descriptor) == 0;
}

/* True if there is nothing at `path`, or a regular file that may be written. */
static bool check_path(const char *path, dfp_error *error)
{
    struct stat status;

    if (!*path)
        return DFP_FAIL(error, DFP_BAD_INPUT, "the name of the output file is empty");
    if (lstat(path, &status) != 0)
        return errno == ENOENT || cannot_write(path, errno, error);
    if (stat(path, &status) != 0)
        return DFP_FAIL(error, DFP_BAD_INPUT, "cannot write %s: it is a broken symbolic link", path);
    if (S_ISDIR(status.st_mode))
        return DFP_FAIL(error, DFP_BAD_INPUT, "cannot write %s: it is a folder", path);
    if (!S_ISREG(status.st_mode))
        return DFP_FAIL(error, DFP_BAD_INPUT, "cannot write %s: it is not a regular file (-o none writes no file)",
                        path);
    return access(path, W_OK) == 0 || cannot_write(path, errno, error);
}

bool dfp_destination_open(dfp_destination *destination, const char *path, dfp_error *error)
{
    struct stat status;

    *destination = (dfp_destination){0};
    if (!check_path(path, error))
        return false;
    bool linked = lstat(path, &status) == 0 && S_ISLNK(status.st_mode);
    destination->path = linked ? realpath(path, NULL) : dfp_strdup(path);
    if (!destination->path)
        return cannot_write(path, errno, error);

    for (unsigned attempt = 0;; attempt++) {
        char *name = dfp_partial_name(destination->path, attempt);

        destination->holder = create(name);
        if (destination->holder >= 0) {
            dfp_partial_hold(destination->holder, true);
            destination->partial = name;
            return true;
        }
        int cause = errno;
        free(name);
        if (cause != EEXIST)
            return cannot_write(path, cause, error);
    }
}

int dfp_destination_try_size(const dfp_destination *destination, uint64_t bytes)
{
    int descriptor = open(destination->partial, O_WRONLY | O_CLOEXEC), cause = 0;

    if (descriptor < 0)
        return errno;
    off_t size = lseek(descriptor, 0, SEEK_END);
    if (size >= 0 && (uint64_t)size < bytes) {
        cause = posix_fallocate(descriptor, size, (off_t)bytes - size);
        if (cause == EINVAL || cause == EOPNOTSUPP) /* The file system cannot tell. */
            cause = 0;
        if (ftruncate(descriptor, size) != 0 && !cause)
            cause = errno;
    }
    close(descriptor);
    return cause;
}

/* These helpers give 0 or an errno. */
static int sync_file(const char *path)
{
    int descriptor = open(path, O_WRONLY | O_CLOEXEC);

    if (descriptor < 0)
        return errno;
    int cause = fsync(descriptor) == 0 || errno == EINVAL ? 0 : errno;
    return close(descriptor) == 0 || cause ? cause : errno;
}

/* Renames, but gives EEXIST rather than replace a file. */
static int move(const char *from, const char *to)
{
    if (link(from, to) == 0) {
        unlink(from);
        return 0;
    }
    /* Some file systems have no hard links. There, take the name first. */
    if (errno == EEXIST || !claim(to))
        return errno;
    if (rename(from, to) == 0)
        return 0;
    int cause = errno;
    unlink(to);
    return cause;
}

const char *dfp_destination_extension(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *name = slash ? slash + 1 : path;
    const char *dot = strrchr(name, '.');

    return dot && dot != name ? dot : name + strlen(name);
}

/* study.h5 becomes study.1.h5, and study becomes study.1. */
static char *numbered_name(const char *path, unsigned number)
{
    const char *extension = dfp_destination_extension(path);
    dfp_text numbered = {0};

    dfp_text_add(&numbered, "%.*s.%u%s", (int)(extension - path), path, number, extension);
    return numbered.chars;
}

/* Claims a name and renames onto it, which is safe even when two runs set the same file aside at once. */
int dfp_destination_set_aside(const char *path, dfp_text *notices)
{
    int cause = EEXIST;

    for (unsigned number = 1; cause == EEXIST; number++) {
        char *name = numbered_name(path, number);

        if (!claim(name)) {
            cause = errno;
        } else if (rename(path, name) == 0) {
            cause = 0;
            dfp_notice(notices, "the earlier %s is kept as %s", path, name);
        } else {
            cause = errno == ENOENT ? 0 : errno;
            unlink(name);
        }
        free(name);
    }
    return cause;
}

static int take_name(const dfp_destination *destination)
{
    if (!dfp_stamp_is_at(destination->superseded, destination->path))
        return move(destination->partial, destination->path);
    return rename(destination->partial, destination->path) == 0 ? 0 : errno;
}

static void let_go(dfp_destination *destination)
{
    close(destination->holder);
    free(destination->partial);
    destination->partial = NULL;
}

int dfp_destination_publish_beside(dfp_destination *destination)
{
    int cause = take_name(destination);

    for (unsigned number = 1; cause == EEXIST; number++) {
        char *name = numbered_name(destination->path, number);

        cause = move(destination->partial, name);
        free(cause ? name : destination->path);
        if (!cause)
            destination->path = name;
    }
    if (!cause)
        let_go(destination);
    return cause;
}

bool dfp_destination_publish(dfp_destination *destination, dfp_text *notices, dfp_error *error)
{
    int cause = sync_file(destination->partial);

    if (cause)
        return DFP_FAIL(error, DFP_FAILED, "cannot write %s: %s", destination->path, strerror(cause));
    do
        cause = take_name(destination);
    while (cause == EEXIST && (cause = dfp_destination_set_aside(destination->path, notices)) == 0);

    /* The results are whole, so they stay even if they cannot have their name. No later run removes a read-only file.
     */
    if (cause) {
        struct stat status;

        if (fstat(destination->holder, &status) == 0)
            fchmod(destination->holder, status.st_mode & 0444);
        dfp_error_set(error, DFP_FAILED, "cannot name the results %s: %s; they are complete in %s", destination->path,
                      strerror(cause), destination->partial);
    }
    let_go(destination);
    return cause == 0;
}

void dfp_destination_release(dfp_destination *destination)
{
    if (destination->partial) {
        close(destination->holder);
        unlink(destination->partial);
    }
    free(destination->partial);
    free(destination->path);
    *destination = (dfp_destination){0};
}

bool dfp_is_same_file(const char *one, const char *other)
{
    struct stat ours, theirs;

    return stat(one, &ours) == 0 && stat(other, &theirs) == 0 && ours.st_dev == theirs.st_dev &&
           ours.st_ino == theirs.st_ino;
}
