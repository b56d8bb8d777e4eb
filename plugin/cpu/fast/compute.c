#include "cpu/fast/fast.h"

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

int dnt_threads_for(double work) {
    const double worth_a_thread = 2e5; /* some microseconds, which is what meeting costs */
    return (int)fmin(dnt_threads(), 1 + work / worth_a_thread);
}

/* Some x86 cores take a hundred times as long over denormal numbers, which trained weights have. */
static void work_without_denormals(const void *context, dnt_worker *worker) {
    const dnt_shared_job *job = context;
#ifdef __x86_64__
    enum { DENORMALS_ARE_ZERO = 0x40 };
    unsigned callers_mode = _mm_getcsr();
    _mm_setcsr(_MM_MASK_MASK | _MM_FLUSH_ZERO_ON | DENORMALS_ARE_ZERO);
#endif
    job->work(job->context, worker);
#ifdef __x86_64__
    _mm_setcsr(callers_mode);
#endif
}

dnt_status dnt_compute(dnt_seat *seat, dnt_shared_job job) {
    dnt_shared_job wrapped = job;
    wrapped.work = work_without_denormals;
    wrapped.context = &job;
    dnt_seat *taken = seat ? NULL : dnt_take_seat();
    dnt_status status = dnt_run_job(seat ? seat : taken, &wrapped);
    if (taken) dnt_leave_seat(taken);
    return status;
}
