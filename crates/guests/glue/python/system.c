// Replaces the C library's sleep with a host call, and refuses what a sandbox does not have.

#include <errno.h>
#include <time.h>

#include "abi.h"

EXPORT("clock_nanosleep")
int host_sleep(clockid_t clock, int flags, const struct timespec *time, [[maybe_unused]] struct timespec *remaining) {
  int64_t nanoseconds = (time->tv_sec * 1000000000) + time->tv_nsec;
  if (flags & TIMER_ABSTIME) {
    nanoseconds -= abi_call_with_number(OP_CLOCK, clock == CLOCK_REALTIME ? WALL_CLOCK : RUN_CLOCK);
  }
  abi_wait(abi_call_with_number(OP_TIMER, nanoseconds));
  return 0;
}

// Every parameter of these functions is 32 bits wide, so only their number matters.
#define UNSUPPORTED(name, ...)                        \
  EXPORT(#name) int unsupported_##name(__VA_ARGS__) { \
    errno = ENOTSUP;                                  \
    return -1;                                        \
  }

UNSUPPORTED(link, int, int)
UNSUPPORTED(symlink, int, int)
UNSUPPORTED(symlinkat, int, int, int)
UNSUPPORTED(ioctl, int, int, int)
UNSUPPORTED(poll, int, int, int)
UNSUPPORTED(select, int, int, int, int, int)
UNSUPPORTED(socket, int, int, int)
UNSUPPORTED(bind, int, int, int)
UNSUPPORTED(listen, int, int)
UNSUPPORTED(accept, int, int, int)
UNSUPPORTED(accept4, int, int, int, int)
UNSUPPORTED(connect, int, int, int)
UNSUPPORTED(shutdown, int, int)
UNSUPPORTED(getsockname, int, int, int)
UNSUPPORTED(getpeername, int, int, int)
UNSUPPORTED(getsockopt, int, int, int, int, int)
UNSUPPORTED(setsockopt, int, int, int, int, int)
UNSUPPORTED(recv, int, int, int, int)
UNSUPPORTED(recvfrom, int, int, int, int, int, int)
UNSUPPORTED(send, int, int, int, int)
UNSUPPORTED(sendto, int, int, int, int, int, int)

EXPORT("getaddrinfo") int unsupported_getaddrinfo(int, int, int, int) {
  enum { EAI_SYSTEM = -11 };  // It sends the caller to errno.
  errno = ENOTSUP;
  return EAI_SYSTEM;
}
