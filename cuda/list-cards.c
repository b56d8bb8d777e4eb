/* Prints the compute capability of each card, for cards.mk. It asks the driver itself, since a
 * Jetson has no nvidia-smi, and that of a driver before 510 cannot tell. */
#include <dlfcn.h>
#include <stdio.h>

/* As in cuda.h, which need not be on the C compiler's path. */
enum { CAPABILITY_MAJOR = 75, CAPABILITY_MINOR = 76 };

int main(void) {
    void *driver = dlopen("libcuda.so.1", RTLD_LAZY);
    if (!driver) return 1;
    int (*start)(unsigned) = dlsym(driver, "cuInit");
    int (*find)(int *, int) = dlsym(driver, "cuDeviceGet");
    int (*ask)(int *, int, int) = dlsym(driver, "cuDeviceGetAttribute");
    if (start(0)) return 1;
    int card, major, minor;
    for (int number = 0; !find(&card, number); number++)
        if (!ask(&major, CAPABILITY_MAJOR, card) && !ask(&minor, CAPABILITY_MINOR, card))
            printf("%d.%d\n", major, minor);
    return 0;
}
