#include "app/store/seal.h"

#include <endian.h>
#include <errno.h>
#include <stdio.h>
#include <zlib.h>

#include "core/memory.h"

enum { BLOCK_BYTES = 1 << 16 };

static const char magic[8] = {'D', 'F', 'P', 'S', 'E', 'A', 'L', '1'};

typedef struct {
    uint64_t heaps;
    uint32_t heaps_checksum, file_checksum;
    char magic[sizeof magic];
} seal_end;

typedef struct {
    uint64_t offset, bytes;
} extent;

typedef DFP_ARRAY(extent) extents;

/* The starts of HDF5's superblock of version 2 or 3, and of one of its global heap collections. */
typedef struct __attribute__((packed)) {
    char signature[8];
    uint8_t version, unused[19];
    uint64_t end_of_file;
} superblock;

typedef struct {
    char signature[8];
    uint64_t bytes;
} heap_head;

static const char file_signature[8] = {'\x89', 'H', 'D', 'F', '\r', '\n', '\x1a', '\n'};
static const char heap_signature[8] = {'G', 'C', 'O', 'L', 1};

static size_t read_at(FILE *file, uint64_t offset, void *bytes, size_t most)
{
    return fseeko(file, (off_t)offset, SEEK_SET) == 0 ? fread(bytes, 1, most, file) : 0;
}

static uint64_t size_of(FILE *file)
{
    return fseeko(file, 0, SEEK_END) == 0 ? (uint64_t)ftello(file) : 0;
}

static bool add_to_checksum(FILE *file, extent part, uint32_t *checksum)
{
    unsigned char block[BLOCK_BYTES];

    for (size_t count = 1; part.bytes && count; part.offset += count, part.bytes -= count) {
        count = read_at(file, part.offset, block, part.bytes < sizeof block ? part.bytes : sizeof block);
        *checksum = (uint32_t)crc32_z(*checksum, block, count);
    }
    return !part.bytes;
}

/* HDF5 does not tell where its heaps are. Other bytes that look like one would merely be checked twice. */
static extents find_heaps(FILE *file, uint64_t size)
{
    char block[BLOCK_BYTES + sizeof(heap_head) - 1];
    extents heaps = {0};
    heap_head head;

    for (uint64_t start = 0; start < size; start += BLOCK_BYTES) {
        const size_t count = read_at(file, start, block, sizeof block);
        const char *end = block + (count < sizeof head ? 0 : count - sizeof head + 1);

        for (const char *at = block; (at = memchr(at, *heap_signature, (size_t)(end - at))); at++) {
            const uint64_t offset = start + (uint64_t)(at - block);

            memcpy(&head, at, sizeof head);
            if (memcmp(head.signature, heap_signature, sizeof heap_signature) == 0 &&
                le64toh(head.bytes) <= size - offset)
                *DFP_PUSH(heaps) = (extent){offset, le64toh(head.bytes)};
        }
    }
    return heaps;
}

static bool write_seal(FILE *file)
{
    const uint64_t size = size_of(file);
    extents heaps = find_heaps(file, size);
    uint32_t of_heaps = 0, of_file = 0;
    bool ok = add_to_checksum(file, (extent){0, size}, &of_file);

    for (size_t i = 0; ok && i < heaps.count; i++)
        ok = add_to_checksum(file, heaps.items[i], &of_heaps);
    seal_end end = {htole64(heaps.count), htole32(of_heaps), htole32(of_file)};

    memcpy(end.magic, magic, sizeof magic);
    ok = ok && !ferror(file) && size_of(file) == size;
    for (size_t i = 0; ok && i < heaps.count; i++)
        ok = fwrite(&(extent){htole64(heaps.items[i].offset), htole64(heaps.items[i].bytes)}, sizeof(extent), 1, file);
    free(heaps.items);
    return ok && fwrite(&end, sizeof end, 1, file);
}

int dfp_seal_append(const char *path)
{
    errno = 0;
    FILE *file = fopen(path, "r+be");
    const bool written = file && write_seal(file), closed = file && fclose(file) == 0;

    return written && closed ? 0 : errno ? errno : EIO;
}

static dfp_seal_state check(FILE *file)
{
    const uint64_t size = size_of(file);
    superblock start = {0};
    seal_end end = {0};
    uint32_t checksum = 0;

    read_at(file, 0, &start, sizeof start);
    if (size >= sizeof end)
        read_at(file, size - sizeof end, &end, sizeof end);
    if (memcmp(end.magic, magic, sizeof magic) != 0) {
        if (memcmp(start.signature, file_signature, sizeof file_signature) != 0)
            return DFP_SEAL_NOT_HDF5;
        if (start.version < 2)
            return DFP_SEAL_UNCHECKED;
        return le64toh(start.end_of_file) == size ? DFP_SEAL_REMOVED : DFP_SEAL_BROKEN;
    }
    const uint64_t before = size - sizeof end, heaps = le64toh(end.heaps);
    const bool whole = heaps <= before / sizeof(extent) &&
                       add_to_checksum(file, (extent){0, before - heaps * sizeof(extent)}, &checksum);

    return whole && checksum == le32toh(end.file_checksum) ? DFP_SEAL_INTACT : DFP_SEAL_BROKEN;
}

dfp_seal_state dfp_seal_check(const char *path)
{
    FILE *file = fopen(path, "rbe");
    const dfp_seal_state state = file ? check(file) : DFP_SEAL_BROKEN;

    if (file)
        fclose(file);
    return state;
}
