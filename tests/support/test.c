#include "support/test.h"

#include "engine/mode.h"

#include <ftw.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

static struct {
    const char *name;
    void (*body)(void);
} tests[256];
static int test_count, failures;

typedef struct cleanup {
    void (*release)(void *);
    void *pointer;
    struct cleanup *next;
} cleanup;

static cleanup *cleanups;
static const char *running;
static char current_case[512], folder[] = "/tmp/darknet-turbo-test-XXXXXX";
static jmp_buf ended;
static unsigned short seed[3];

void add_test(const char *name, void (*body)(void)) {
    tests[test_count].name = name;
    tests[test_count++].body = body;
}

void end_test(const char *verdict, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    printf("%s %s: ", verdict, running);
    vprintf(format, arguments);
    printf("%s%s\n", *current_case ? "; case: " : "", current_case);
    va_end(arguments);
    failures += strcmp(verdict, "FAIL") == 0;
    longjmp(ended, 1);
}

void describe_case(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(current_case, sizeof current_case, format, arguments);
    va_end(arguments);
}

void *at_end(void (*release)(void *), void *pointer) {
    cleanup *added = malloc(sizeof *added);
    CHECK(added);
    *added = (cleanup){release, pointer, cleanups};
    cleanups = added;
    return pointer;
}

void release_scratch(void) {
    while (cleanups) {
        cleanup *latest = cleanups;
        cleanups = latest->next;
        latest->release(latest->pointer);
        free(latest);
    }
}

void *scratch(size_t bytes) {
    void *memory = calloc(bytes + (bytes == 0), 1);
    CHECK(memory);
    return at_end(free, memory);
}

char *format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    CHECK(length >= 0);
    return at_end(free, text);
}

char *temporary(const char *name) {
    return format("%s/%s", folder, name);
}

char *write_file(const char *name, const void *bytes, size_t size) {
    char *path = temporary(name);
    FILE *file = fopen(path, "wb");
    CHECK(file && fwrite(bytes, 1, size, file) == size && fclose(file) == 0);
    return path;
}

char *write_text(const char *name, const char *text) {
    return write_file(name, text, strlen(text));
}

char *read_file_whole(const char *path, size_t *size) {
    FILE *file = fopen(path, "rb");
    EXPECT(file && fseek(file, 0, SEEK_END) == 0, "cannot read %s", path);
    long length = ftell(file);
    CHECK(length >= 0 && fseek(file, 0, SEEK_SET) == 0);
    char *bytes = scratch(length + 1);
    CHECK(fread(bytes, 1, length, file) == (size_t)length && fclose(file) == 0);
    if (size) *size = length;
    return bytes;
}

static void unset_variable(void *name) {
    unsetenv(name);
}

void set_variable(char *name, const char *value) {
    setenv(at_end(unset_variable, name), value, 1);
}

char *test_data(const char *name) {
    const char *root = getenv("DNT_TEST_DATA");
    char *path = format("%s/%s", root ? root : "../shared/data", name);
    if (access(path, R_OK) != 0) SKIP("no %s", path);
    return path;
}

const dnt_backend *need_gpu(void) {
    const dnt_backend *backend;
    dnt_status status = dnt_select_gpu(0, &backend);
    if (status == DNT_NO_DEVICE) SKIP("%s", dnt_error());
    OK(status);
    return backend;
}

static int quick_divisor(void) {
    const char *divisor = getenv("DNT_TEST_QUICK");
    return divisor ? dnt_max((int)strtol(divisor, NULL, 10), 1) : 1;
}

int cases(int usual) {
    return dnt_divide_up(usual, quick_divisor());
}

bool is_quick_run(void) {
    return quick_divisor() > 1;
}

int random_int(int lowest, int highest) {
    return lowest + (int)(erand48(seed) * (highest - lowest + 1.0));
}

float random_real(float lowest, float highest) {
    return lowest + (float)erand48(seed) * (highest - lowest);
}

float *random_floats(size_t count, float lowest, float highest) {
    float *values = scratch(count * sizeof(float));
    for (size_t i = 0; i < count; i++)
        values[i] = random_real(lowest, highest);
    return values;
}

double relative_l2(const float *values, const float *expected, size_t count) {
    double error = 0, size = 0;
    for (size_t i = 0; i < count; i++) {
        error += ((double)values[i] - expected[i]) * ((double)values[i] - expected[i]);
        size += (double)expected[i] * expected[i];
    }
    return sqrt(error / size);
}

static void run(int index) {
    running = tests[index].name;
    *current_case = '\0';
    memcpy(seed, (unsigned short[]){1, 2, 3}, sizeof seed);
    if (setjmp(ended) == 0) {
        tests[index].body();
        printf("PASS %s\n", running);
    }
    release_scratch();
}

static int remove_entry(const char *path, const struct stat *info, int kind, struct FTW *walk) {
    return remove(path);
}

int main(int count, char **prefixes) {
    setvbuf(stdout, NULL, _IOLBF, 0);
    if (!mkdtemp(folder)) return 1;
    /* The user's tuning is neither read nor written. */
    if (unsetenv("DARKNET_TURBO_TUNING") || setenv("XDG_CACHE_HOME", folder, 1)) return 1;
    for (int index = 0; index < test_count; index++) {
        bool wanted = count == 1;
        for (int i = 1; i < count; i++)
            wanted |= strncmp(tests[index].name, prefixes[i], strlen(prefixes[i])) == 0;
        if (wanted) run(index);
    }
    nftw(folder, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
    return failures > 0;
}
