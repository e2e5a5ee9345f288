/* Preloaded into a command, this makes its nth write under one folder go wrong.
   It sees SQLite's, Tantivy's and Python's writes alike, since all go through the C library. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { KILL, DISK_FULL, IO_ERROR };
static char folder[4096];
static long chosen, seen;
static int fault;

void arm(const char *path, int kind, long number) {
    snprintf(folder, sizeof folder, "%s", path);
    fault = kind, chosen = number;
}

long writes_seen(void) { return seen; }

/* Whether this call goes wrong. A full disk stays full, but it lets files be removed. */
static int strikes(const char *path, int needs_room) {
    if (!*folder || strncmp(path, folder, strlen(folder))) return 0;
    long number = __atomic_fetch_add(&seen, 1, __ATOMIC_SEQ_CST);
    if (fault == DISK_FULL) return chosen >= 0 && number >= chosen && needs_room;
    return number == chosen;
}

static int strikes_open(int descriptor, int needs_room) {
    char link[64], path[4096] = "";
    if (!*folder) return 0;
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    return readlink(link, path, sizeof path - 1) > 0 && strikes(path, needs_room);
}

static int fail(void) {
    if (fault == KILL) kill(getpid(), SIGKILL);
    errno = fault == DISK_FULL ? ENOSPC : EIO;
    return -1;
}

#define REAL(name) static typeof(name) *real; if (!real) real = dlsym(RTLD_NEXT, #name)

/* A kill can come in the middle of a write. */
ssize_t write(int descriptor, const void *data, size_t size) {
    REAL(write);
    if (!strikes_open(descriptor, 1)) return real(descriptor, data, size);
    if (fault == KILL) real(descriptor, data, size / 2);
    return fail();
}

#define GUARD(type, name, parameters, arguments, test) \
    type name parameters { REAL(name); return test ? fail() : real arguments; }

int mkdir(const char *, unsigned);
ssize_t sendfile64(int, int, off64_t *, size_t);

GUARD(ssize_t, pwrite, (int d, const void *b, size_t n, off_t at), (d, b, n, at), strikes_open(d, 1))
GUARD(ssize_t, pwrite64, (int d, const void *b, size_t n, off64_t at), (d, b, n, at), strikes_open(d, 1))
GUARD(ssize_t, sendfile64, (int d, int s, off64_t *at, size_t n), (d, s, at, n), strikes_open(d, 1))
GUARD(int, fsync, (int d), (d), strikes_open(d, 0))
GUARD(int, fdatasync, (int d), (d), strikes_open(d, 0))
GUARD(int, ftruncate64, (int d, off64_t n), (d, n), strikes_open(d, 0))
GUARD(int, rename, (const char *a, const char *b), (a, b), strikes(b, 0))
GUARD(int, renameat, (int c, const char *a, int d, const char *b), (c, a, d, b), strikes(b, 0))
GUARD(int, unlink, (const char *p), (p), strikes(p, 0))
GUARD(int, mkdir, (const char *p, unsigned m), (p, m), access(p, F_OK) && strikes(p, 1))
