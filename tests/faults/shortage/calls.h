/*
 * The calls that can be made to fail: every allocation, and every system call that a shortage of
 * memory, descriptors or processes can fail. The Makefile reads the names from here.
 *
 * CALL(name, errno, result on failure, type, parameters, arguments)
 */
/* clang-format off */
CALL(malloc, ENOMEM, NULL, void *, (size_t a), (a))
CALL(calloc, ENOMEM, NULL, void *, (size_t a, size_t b), (a, b))
CALL(realloc, ENOMEM, NULL, void *, (void *a, size_t b), (a, b))
CALL(reallocarray, ENOMEM, NULL, void *, (void *a, size_t b, size_t c), (a, b, c))
CALL(aligned_alloc, ENOMEM, NULL, void *, (size_t a, size_t b), (a, b))
CALL(posix_memalign, ENOMEM, ENOMEM, int, (void **a, size_t b, size_t c), (a, b, c))
CALL(strdup, ENOMEM, NULL, char *, (const char *a), (a))
CALL(strndup, ENOMEM, NULL, char *, (const char *a, size_t b), (a, b))
CALL(vasprintf, ENOMEM, -1, int, (char **a, const char *b, va_list c), (a, b, c))
CALL(realpath, ENOMEM, NULL, char *, (const char *a, char *b), (a, b))
CALL(open_memstream, ENOMEM, NULL, FILE *, (char **a, size_t *b), (a, b))
CALL(tsearch, ENOMEM, NULL, void *, (const void *a, void **b, __compar_fn_t c), (a, b, c))
CALL(setenv, ENOMEM, -1, int, (const char *a, const char *b, int c), (a, b, c))
CALL(yaml_parser_initialize, ENOMEM, 0, int, (yaml_parser_t *a), (a))
CALL(json_tokener_new, ENOMEM, NULL, struct json_tokener *, (void), ())
CALL(hwloc_topology_init, ENOMEM, -1, int, (hwloc_topology_t *a), (a))
CALL(hwloc_topology_load, ENOMEM, -1, int, (hwloc_topology_t a), (a))
CALL(mmap, ENOMEM, MAP_FAILED, void *, (void *a, size_t b, int c, int d, int e, off_t f),
     (a, b, c, d, e, f))
CALL(fallocate, ENOMEM, -1, int, (int a, int b, off_t c, off_t d), (a, b, c, d))
CALL(fstat, ENOMEM, -1, int, (int a, struct stat *b), (a, b))
CALL(pread, ENOMEM, -1, ssize_t, (int a, void *b, size_t c, off_t d), (a, b, c, d))
CALL(execve, ENOMEM, -1, int, (const char *a, char *const *b, char *const *c), (a, b, c))
CALL(sched_setaffinity, ENOMEM, -1, int, (pid_t a, size_t b, const cpu_set_t *c), (a, b, c))
CALL(poll, ENOMEM, -1, int, (struct pollfd *a, nfds_t b, int c), (a, b, c))
CALL(ppoll, ENOMEM, -1, int,
     (struct pollfd *a, nfds_t b, const struct timespec *c, const sigset_t *d), (a, b, c, d))
CALL(bind, ENOMEM, -1, int, (int a, __CONST_SOCKADDR_ARG b, socklen_t c), (a, b, c))
CALL(connect, ENOMEM, -1, int, (int a, __CONST_SOCKADDR_ARG b, socklen_t c), (a, b, c))
CALL(sendmsg, ENOBUFS, -1, ssize_t, (int a, const struct msghdr *b, int c), (a, b, c))
CALL(io_uring_queue_init, ENOMEM, -ENOMEM, int, (unsigned a, struct io_uring *b, unsigned c),
     (a, b, c))
CALL(io_uring_submit, EAGAIN, -EAGAIN, int, (struct io_uring *a), (a))
CALL(io_uring_submit_and_get_events, EAGAIN, -EAGAIN, int, (struct io_uring *a), (a))
CALL(fopen, ENFILE, NULL, FILE *, (const char *a, const char *b), (a, b))
CALL(opendir, ENFILE, NULL, DIR *, (const char *a), (a))
CALL(memfd_create, ENFILE, -1, int, (const char *a, unsigned b), (a, b))
CALL(eventfd, ENFILE, -1, int, (unsigned a, int b), (a, b))
CALL(signalfd, ENFILE, -1, int, (int a, const sigset_t *b, int c), (a, b, c))
CALL(epoll_create1, ENFILE, -1, int, (int a), (a))
CALL(pipe2, ENFILE, -1, int, (int a[2], int b), (a, b))
CALL(socket, ENFILE, -1, int, (int a, int b, int c), (a, b, c))
CALL(socketpair, ENFILE, -1, int, (int a, int b, int c, int d[2]), (a, b, c, d))
CALL(accept4, ENFILE, -1, int, (int a, __SOCKADDR_ARG b, socklen_t *c, int d), (a, b, c, d))
CALL(fork, EAGAIN, -1, pid_t, (void), ())
CALL(posix_spawn, EAGAIN, EAGAIN, int,
     (pid_t *a, const char *b, const posix_spawn_file_actions_t *c, const posix_spawnattr_t *d,
      char *const *e, char *const *f), (a, b, c, d, e, f))
CALL(pthread_create, EAGAIN, EAGAIN, int,
     (pthread_t *a, const pthread_attr_t *b, void *(*c)(void *), void *d), (a, b, c, d))

/* These have their wrappers written out. */
ODD_CALL(asprintf, ENOMEM)
ODD_CALL(epoll_ctl, ENOMEM)
ODD_CALL(open, ENFILE)
ODD_CALL(syscall, ENFILE)
/* clang-format on */
