/* Keeps the rclpy wheels from hanging when a node is destroyed while DDS discovers another.
 *
 * Their Fast DDS then waits for a deadline so distant that its old C++ library overflows it into the past. Such a wait
 * returns without releasing its mutex, so the thread that it waits for can never finish. This one releases it.
 */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <unistd.h>

int pthread_cond_timedwait(pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline) {
    static __typeof__(&pthread_cond_timedwait) original;
    if (deadline->tv_sec < 0) {
        pthread_mutex_unlock(mutex);
        usleep(100);
        pthread_mutex_lock(mutex);
        return ETIMEDOUT;
    }
    if (!original) original = dlvsym(RTLD_NEXT, "pthread_cond_timedwait", "GLIBC_2.3.2");
    return original(condition, mutex, deadline);
}
