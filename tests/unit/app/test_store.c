#include <glob.h>
#include <hdf5.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "app/store/store.h"
#include "core/memory.h"
#include "tests/unit/sandbox.h"

typedef struct {
    uint8_t kind;
    uint64_t bytes;
    bool busy;
    double share;
    char name[11];
} row;

static const char *const kinds[] = {"host", "local", "global", NULL};
static const dfp_column columns[] = {
    {"kind", DFP_LABEL, offsetof(row, kind), .labels = kinds},
    {"bytes", DFP_U64, offsetof(row, bytes), "B"},
    {"busy", DFP_BOOL, offsetof(row, busy)},
    {"share", DFP_F64, offsetof(row, share), "1/s"},
    {"name", DFP_CHARS, offsetof(row, name), .length = 11},
};
static const dfp_table table = {columns, DFP_COUNT(columns), sizeof(row)};

enum { MANY = 40000 }; /* Several chunks. */

static size_t count_files(const char *pattern)
{
    glob_t files = {0};

    glob(pattern, 0, NULL, &files);
    size_t count = files.gl_pathc;
    globfree(&files);
    return count;
}

static struct stat status_of(const char *path)
{
    struct stat status;

    ck_assert_int_eq(stat(path, &status), 0);
    return status;
}

/* Wide, but exact as a double. */
static uint64_t bytes_of(size_t index)
{
    return (index * UINT64_C(0x9e3779b97f4a7c15)) >> 12;
}

/* Appends `batch` rows at a time. Padding, and the bytes after each name, hold `junk`. */
static void append_rows(dfp_store *store, const char *path, size_t count, size_t batch, int junk)
{
    row *rows = DFP_NEW(row, count);

    memset(rows, junk, count * sizeof *rows);
    for (size_t i = 0; i < count; i++) {
        rows[i].kind = (uint8_t)(i % 3);
        rows[i].bytes = bytes_of(i);
        rows[i].busy = i % 2;
        rows[i].share = (double)i / 4;
        memcpy(rows[i].name, "µ", sizeof "µ");
    }
    for (size_t i = 0; i < count; i += batch)
        dfp_store_append(store, path, &table, rows + i, count - i < batch ? count - i : batch);
    free(rows);
}

static dfp_store *create(const char *file)
{
    dfp_error error = {0};
    dfp_store *store = dfp_store_create(file, &error);

    ck_assert_msg(store, "%s", error.message);
    return store;
}

static void close_with_notices(dfp_store *store, const char *expected)
{
    dfp_error error = {0};
    dfp_text notices = {0};

    ck_assert_msg(dfp_store_close(store, &notices, &error), "%s", error.message);
    ck_assert_str_eq(dfp_text_chars(&notices), expected);
    free(notices.chars);
}

static void write_file(const char *file, size_t count, const char *notices)
{
    dfp_store *store = create(file);

    append_rows(store, "runs/0/links", count, count, 0);
    close_with_notices(store, notices);
}

static void expect_rows(const char *file, const char *path, size_t expected)
{
    dfp_error error = {0};
    double *values = NULL;
    size_t count = 0, wrong = 0;

    ck_assert_msg(dfp_store_read_column(file, path, "bytes", &values, &count, &error), "%s", error.message);
    ck_assert_uint_eq(count, expected);
    for (size_t i = 0; i < count; i++)
        wrong += values[i] != (double)bytes_of(i);
    ck_assert_uint_eq(wrong, 0);
    free(values);
}

static void expect_error(const dfp_error *error, dfp_status status, const char *words)
{
    ck_assert_msg(error->status == status && strstr(error->message, words), "%d: %s", error->status, error->message);
}

static void expect_unreadable(const char *file, const char *path, const char *column, const char *words)
{
    dfp_error error = {0};
    double *values = NULL;
    size_t count = 0;

    ck_assert(!dfp_store_read_column(file, path, column, &values, &count, &error));
    expect_error(&error, DFP_BAD_INPUT, words);
}

static void expect_refused(const char *file, const char *words)
{
    dfp_error error = {0};

    ck_assert_ptr_null(dfp_store_create(file, &error));
    expect_error(&error, DFP_BAD_INPUT, words);
}

static void expect_text(hid_t file, const char *path, const char *name, const char *expected)
{
    hid_t attribute = H5Aopen_by_name(file, path, name, H5P_DEFAULT, H5P_DEFAULT);
    hid_t type = H5Aget_type(attribute);
    char *text = NULL;

    ck_assert(H5Tis_variable_str(type) > 0 && H5Tget_cset(type) == H5T_CSET_UTF8);
    ck_assert_int_ge(H5Aread(attribute, type, (void *)&text), 0);
    ck_assert(strcmp(text, expected) == 0);
    H5free_memory(text);
    H5Tclose(type);
    H5Aclose(attribute);
}

static void expect_label(hid_t row_type, unsigned column, uint8_t value, const char *expected)
{
    hid_t type = H5Tget_member_type(row_type, column);
    char name[16] = "";

    H5Tenum_nameof(type, &value, name, sizeof name);
    ck_assert_str_eq(name, expected);
    H5Tclose(type);
}

START_TEST(rows_come_back)
{
    dfp_store *store = create("a.h5");

    dfp_store_append(store, "empty", &table, NULL, 0);
    append_rows(store, "runs/1/links", MANY, 777, 0);
    dfp_store_append(store, "runs/10/links", &table, NULL, 0);
    dfp_store_finish(store, "runs/1");
    append_rows(store, "runs/10/links", 5, 2, 0);
    ck_assert(count_files("a.h5") == 0 && count_files("a.h5.partial-*") == 1);
    close_with_notices(store, "");
    ck_assert_uint_eq(count_files("*"), 1);
    expect_rows("a.h5", "empty", 0);
    expect_rows("a.h5", "runs/1/links", MANY);
    expect_rows("a.h5", "runs/10/links", 5);
}

START_TEST(plain_hdf5_sees_types_and_attributes)
{
    dfp_store *store = create("a.h5");
    dfp_text config = {0};

    dfp_text_add(&config, "µ%%s%200000s", "end");
    dfp_store_set_text(store, "runs/0", "config", "replaced");
    dfp_store_set_text(store, "runs/0", "config", config.chars);
    append_rows(store, "runs/0/links", 3, 3, 0);
    close_with_notices(store, "");
    ck_assert_int_lt(status_of("a.h5").st_size, 200000 + 20000);

    hid_t file = H5Fopen("a.h5", H5F_ACC_RDONLY, H5P_DEFAULT);
    hid_t dataset = H5Dopen2(file, "runs/0/links", H5P_DEFAULT);
    hid_t type = H5Dget_type(dataset), properties = H5Dget_create_plist(dataset);
    hsize_t chunk_rows = 0;

    expect_text(file, "/", "format", "dfpdes");
    expect_text(file, "runs/0", "config", config.chars);
    expect_text(file, "runs/0/links", "units", "bytes=B,share=1/s");
    ck_assert_uint_eq(H5Tget_size(type), 1 + 8 + 1 + 8 + 11);
    expect_label(type, 0, 2, "global");
    expect_label(type, 2, 1, "TRUE");
    H5Pget_chunk(properties, 1, &chunk_rows);
    ck_assert_uint_eq(chunk_rows, 3);
    ck_assert_int_eq(H5Pget_nfilters(properties), 3);
    ck_assert_int_eq(H5Pget_filter2(properties, 2, NULL, NULL, NULL, 0, NULL, NULL), H5Z_FILTER_FLETCHER32);
    H5Pclose(properties);
    H5Tclose(type);
    H5Dclose(dataset);
    H5Fclose(file);
    free(config.chars);
}

START_TEST(the_bytes_depend_on_neither_batches_nor_padding)
{
    const char *names[] = {"a.h5", "b.h5"};
    char *contents[2];
    size_t bytes[2];

    for (int i = 0; i < 2; i++) {
        dfp_store *store = create(names[i]);

        append_rows(store, "runs/0/links", MANY, i ? 7 : MANY, i ? 0xaa : 0x55);
        close_with_notices(store, "");
        bytes[i] = (size_t)status_of(names[i]).st_size;
        contents[i] = DFP_NEW(char, bytes[i]);
        FILE *file = fopen(names[i], "rb");
        ck_assert_uint_eq(fread(contents[i], 1, bytes[i], file), bytes[i]);
        fclose(file);
    }
    ck_assert(bytes[0] == bytes[1] && memcmp(contents[0], contents[1], bytes[0]) == 0);
    free(contents[0]);
    free(contents[1]);
}

START_TEST(earlier_files_are_kept)
{
    umask(027);
    write_file("a.h5", 1, "");
    dfp_store *overlapping = create("a.h5");
    write_file("a.h5", 2, "the earlier a.h5 is kept as a.1.h5\n");
    append_rows(overlapping, "runs/0/links", 3, 3, 0);
    close_with_notices(overlapping, "the earlier a.h5 is kept as a.2.h5\n");
    dfp_store_discard(create("a.h5"));
    ck_assert_uint_eq(count_files("*"), 3);
    expect_rows("a.1.h5", "runs/0/links", 1);
    expect_rows("a.2.h5", "runs/0/links", 2);
    expect_rows("a.h5", "runs/0/links", 3);
    ck_assert_uint_eq(status_of("a.h5").st_mode & 0777, 0640);
    write_file("./bare", 1, "");
    write_file("./bare", 1, "the earlier ./bare is kept as ./bare.1\n");
}

START_TEST(unusable_paths_are_refused)
{
    ck_assert(mkdir("folder", 0777) == 0 && mkfifo("pipe", 0666) == 0 && symlink("nowhere", "link") == 0);
    expect_refused("", "empty");
    expect_refused("folder", "is a folder");
    expect_refused("missing/a.h5", "folder does not exist");
    expect_refused("pipe", "not a regular file");
    expect_refused("pipe/a.h5", "Not a directory");
    expect_refused("link", "broken symbolic link");
    ck_assert_uint_eq(count_files("*"), 3);
}

/* A limit on file size stands in for a full disk. It strikes at creation, while appending, or on closing. */
START_TEST(a_full_disk_leaves_only_the_earlier_file)
{
    static const struct {
        rlim_t limit_bytes;
        size_t rows;
    } cases[] = {{700, 1}, {5000, MANY}, {3000, 1}, {9000, 5000}};
    struct rlimit usual;
    dfp_error error = {0};
    dfp_text notices = {0};

    write_file("a.h5", 2, "");
    signal(SIGXFSZ, SIG_IGN);
    getrlimit(RLIMIT_FSIZE, &usual);
    setrlimit(RLIMIT_FSIZE, &(struct rlimit){cases[_i].limit_bytes, usual.rlim_max});
    dfp_store *store = dfp_store_create("a.h5", &error);
    if (store)
        append_rows(store, "runs/0/links", cases[_i].rows, 100, 0);
    bool closed = store && dfp_store_close(store, &notices, &error);
    setrlimit(RLIMIT_FSIZE, &usual);

    ck_assert(!closed);
    expect_error(&error, DFP_FAILED, "cannot write a.h5: File too large");
    ck_assert_uint_eq(count_files("*"), 1);
    expect_rows("a.h5", "runs/0/links", 2);
    write_file("b.h5", 3, "");
    expect_rows("b.h5", "runs/0/links", 3);
}

START_TEST(reading_names_what_is_wrong)
{
    expect_unreadable("a.h5", "t", "bytes", "No such file");
    write_file("a.h5", MANY, "");
    expect_unreadable("a.h5", "runs/1/links", "bytes", "no table /runs/1/links");
    expect_unreadable("a.h5", "runs/0/links", "bits", "no numeric column \"bits\"");
    expect_unreadable("a.h5", "runs/0/links", "name", "no numeric column \"name\"");
    ck_assert_int_eq(truncate("a.h5", status_of("a.h5").st_size / 2), 0);
    expect_unreadable("a.h5", "runs/0/links", "bytes", "truncated");
    ck_assert_int_eq(truncate("a.h5", 3), 0);
    expect_unreadable("a.h5", "runs/0/links", "bytes", "not an HDF5 file");
    H5Fclose(H5Fcreate("foreign.h5", H5F_ACC_EXCL, H5P_DEFAULT, H5P_DEFAULT));
    expect_unreadable("foreign.h5", "t", "bytes", "not results of dfpdes");
    dfp_store *store = create("newer.h5");
    dfp_store_set_integer(store, "", "format_version", DFP_FORMAT_VERSION + 1);
    close_with_notices(store, "");
    expect_unreadable("newer.h5", "t", "bytes", "newer dfpdes");
}

void add_tests(TCase *tests)
{
    sandbox_use(tests);
    tcase_add_test(tests, rows_come_back);
    tcase_add_test(tests, plain_hdf5_sees_types_and_attributes);
    tcase_add_test(tests, the_bytes_depend_on_neither_batches_nor_padding);
    tcase_add_test(tests, earlier_files_are_kept);
    tcase_add_test(tests, unusable_paths_are_refused);
    tcase_add_loop_test(tests, a_full_disk_leaves_only_the_earlier_file, 0, 4);
    tcase_add_test(tests, reading_names_what_is_wrong);
}
