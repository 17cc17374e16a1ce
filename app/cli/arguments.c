#include "app/cli/arguments.h"

#include <string.h>
#include <unistd.h>

#include "app/sweep/sweep.h"
#include "core/params/names.h"
#include "core/params/quantity.h"

void dfp_arguments_print_help(FILE *out)
{
    fputs(
        "dfpdes: a parallel simulator of Dragonfly interconnects\n"
        "\n"
        "usage: [mpirun -n N] dfpdes CONFIG.ini [section.key=value ...] [options]\n"
        "       [mpirun -n N] dfpdes resume CHECKPOINT [checkpoint.key=value ...] [partition.key=value ...] [options]\n"
        "                            go on with a run or a sweep that [checkpoint] saved, on any number of ranks\n"
        "       dfpdes check CONFIG.ini [section.key=value ...] [--json]\n"
        "                            without simulating: describe the network, estimate the cost, prove the\n"
        "                            routing free of deadlock, and bound the throughput\n"
        "       dfpdes list [NAME]   the sections and elements, or one's keys, units and defaults\n"
        "       dfpdes --help | --version\n"
        "\n"
        "options:\n"
        "  -o FILE.h5   where the results go, or none; by default CONFIG.h5 in the current folder.\n"
        "               A file that is already there is kept under a numbered name.\n"
        "  --json       print one JSON object for each run, in place of the table\n"
        "  --quiet      show no progress\n"
        "  --continue [FILE.h5 ...]\n"
        "               make only those runs of a sweep that the output, its shards and these files lack\n"
        "  --shard I/N  make part I (from 1) of N of a sweep, by default into CONFIG.shard-I-of-N.h5\n"
        "  --markdown   with list: print the whole reference page\n"
        "\n"
        "example: mpirun -n 4 dfpdes configs/small.ini routing.algorithm=valiant traffic.load=0.3\n"
        "\n"
        "exit status: 0 finished, 1 the system failed or a run was interrupted unsaved, 2 bad input, 3 deadlock,\n"
        "             4 stopped early: a checkpoint and the results so far, or a sweep's finished runs, are saved\n",
        out);
}

static bool is(const char *word, const char *name)
{
    return strcmp(word, name) == 0;
}

static bool refuse_option(const char *word, dfp_error *error)
{
    static const char *const options[] = {"--json",     "--quiet",    "--help",  "--version",
                                          "--markdown", "--continue", "--shard", "-o"};
    dfp_nearest nearest = {.wanted = word};

    for (size_t i = 0; i < DFP_COUNT(options); i++)
        dfp_nearest_offer(&nearest, options[i]);
    return DFP_FAIL(error, DFP_BAD_INPUT, "unknown option %s; the nearest is %s (see --help)", word, nearest.best);
}

static bool take_word(const char *word, bool is_first, dfp_arguments *arguments, dfp_error *error)
{
    bool runs = arguments->command != DFP_COMMAND_LIST;

    if (is_first && is(word, "list"))
        arguments->command = DFP_COMMAND_LIST;
    else if (is_first && is(word, "check"))
        arguments->command = DFP_COMMAND_CHECK;
    else if (is_first && is(word, "resume"))
        arguments->command = DFP_COMMAND_RESUME;
    else if (arguments->continues && arguments->subject && (!strchr(word, '=') || access(word, F_OK) == 0))
        *DFP_PUSH(arguments->earlier) = word;
    else if (runs && strchr(word, '=') && (arguments->subject || access(word, F_OK) != 0))
        *DFP_PUSH(arguments->overrides) = word;
    else if (!arguments->subject)
        arguments->subject = word;
    else if (arguments->command == DFP_COMMAND_RUN && !strchr(arguments->subject, '.') &&
             access(arguments->subject, F_OK) != 0)
        return DFP_FAIL(error, DFP_BAD_INPUT,
                        "%s is neither a file nor a command; the commands are check, list and resume, and a run needs "
                        "none (see --help)",
                        arguments->subject);
    else
        return DFP_FAIL(error, DFP_BAD_INPUT, "did not expect %s after %s%s", word, arguments->subject,
                        runs ? "; an override is section.key=value, without spaces" : "");
    return true;
}

static bool take_shard(const char *word, dfp_arguments *arguments, dfp_error *error)
{
    char *copy = dfp_strdup(word), *second = copy, *first = strsep(&second, "/");
    int64_t shard = 0, shards = 0;
    bool ok = !arguments->shards && second && dfp_quantity_parse(first, DFP_AS_COUNT, &shard, error) &&
              dfp_quantity_parse(second, DFP_AS_COUNT, &shards, error) && 1 <= shard && shard <= shards &&
              shards <= DFP_MOST_SHARDS;

    free(copy);
    arguments->shard = (size_t)shard;
    arguments->shards = (size_t)shards;
    return ok || DFP_FAIL(error, DFP_BAD_INPUT, "--shard is given once, as I/N with I from 1 to N and N at most %d",
                          DFP_MOST_SHARDS);
}

static bool check_combination(const dfp_arguments *arguments, dfp_error *error)
{
    if (arguments->command == DFP_COMMAND_RESUME && !arguments->subject)
        return DFP_FAIL(error, DFP_BAD_INPUT, "no checkpoint is given (see --help)");
    if (arguments->command != DFP_COMMAND_RUN && (arguments->continues || arguments->shards))
        return DFP_FAIL(error, DFP_BAD_INPUT, "--continue and --shard go with running a sweep");
    if (arguments->continues && arguments->output && is(arguments->output, "none"))
        return DFP_FAIL(error, DFP_BAD_INPUT, "--continue needs an output file, not -o none");
    if (arguments->command == DFP_COMMAND_LIST) {
        if (arguments->json || arguments->quiet || arguments->output || (arguments->markdown && arguments->subject))
            return DFP_FAIL(error, DFP_BAD_INPUT, "list takes a name or --markdown, and nothing else");
        return true;
    }
    if (arguments->command == DFP_COMMAND_CHECK && (arguments->output || arguments->quiet))
        return DFP_FAIL(error, DFP_BAD_INPUT, "check runs nothing and writes no file; its only option is --json");
    if (arguments->markdown)
        return DFP_FAIL(error, DFP_BAD_INPUT, "--markdown goes with list");
    return arguments->subject || DFP_FAIL(error, DFP_BAD_INPUT, "no configuration file is given (see --help)");
}

bool dfp_arguments_parse(int argc, char **argv, dfp_arguments *arguments, dfp_error *error)
{
    size_t words = 0;

    *arguments = (dfp_arguments){.command = DFP_COMMAND_RUN};
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];

        if (is(word, "--help") || is(word, "-h") || is(word, "--version")) {
            arguments->command = is(word, "--version") ? DFP_COMMAND_VERSION : DFP_COMMAND_HELP;
            return true;
        }
        if (is(word, "--json")) {
            arguments->json = true;
        } else if (is(word, "--quiet")) {
            arguments->quiet = true;
        } else if (is(word, "--markdown")) {
            arguments->markdown = true;
        } else if (is(word, "--continue")) {
            arguments->continues = true;
        } else if (is(word, "--shard")) {
            if (!take_shard(i + 1 < argc ? argv[++i] : "", arguments, error))
                return false;
        } else if (is(word, "-o")) {
            if (arguments->output || i + 1 == argc || argv[i + 1][0] == '-' || !argv[i + 1][0])
                return DFP_FAIL(error, DFP_BAD_INPUT, "-o takes one file name, or none, and is given once");
            arguments->output = argv[++i];
        } else if (word[0] == '-') {
            return refuse_option(word, error);
        } else if (!take_word(word, words++ == 0, arguments, error)) {
            return false;
        }
    }
    return check_combination(arguments, error);
}
