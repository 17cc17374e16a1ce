#include "core/memory.h"
#include "core/random.h"
#include "core/util/map.h"
#include "tests/unit/suite.h"

/* A plain array is the model. Few keys and many removals make long runs of probes that wrap round. */
START_TEST(agrees_with_an_array)
{
    enum { KEYS = 200 };
    char values[KEYS];
    bool present[KEYS] = {0};
    dfp_map map = {0};
    dfp_random random = dfp_random_stream((uint64_t)_i, 0, 0);
    size_t count = 0, wrong = 0;

    for (int step = 0; step < 5000; step++) {
        uint32_t key = dfp_random_below(&random, KEYS);

        if (present[key])
            dfp_map_remove(&map, (dfp_map_key){key / 7, key % 7});
        else
            dfp_map_put(&map, (dfp_map_key){key / 7, key % 7}, &values[key]);
        present[key] = !present[key];
        count = present[key] ? count + 1 : count - 1;
        for (key = 0; key < KEYS; key++)
            wrong += dfp_map_get(&map, (dfp_map_key){key / 7, key % 7}) != (present[key] ? &values[key] : NULL);
    }
    ck_assert_uint_eq(wrong, 0);
    ck_assert_uint_eq(map.count, count);
    free(map.entries);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, agrees_with_an_array, 0, 4);
}
