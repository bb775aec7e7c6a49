// The Linux calls that Swift's Glibc module hides, or that are macros.
#ifndef FRESHET_CLINUX_H
#define FRESHET_CLINUX_H

#include <stddef.h>
#include <sys/types.h>
#include <time.h>

/// Starts a program as the leader of a new session, with default signal handling and only the three
/// given descriptors. Returns 0 or an errno value.
int freshet_spawn(pid_t *pid, const char *program, char *const *arguments, char *const *environment,
                  const char *folder, int input, int output, int errors);

/// A child that has exited and is not yet reaped, or 0. It is left waitable.
pid_t freshet_peek_exited_child(void);

const char *freshet_strptime(const char *text, const char *pattern, struct tm *parts);
int freshet_pidfd(pid_t pid);
int freshet_become_subreaper(void);
int freshet_pipe(int ends[2]);
int freshet_eventfd(void);
int freshet_open_unnamed(const char *folder);
int freshet_rename_as_new(const char *from, const char *to);
int freshet_keeps_nanoseconds(const char *path);
void freshet_begin_write_back(int descriptor);
int freshet_sync_file_system(int descriptor);

/// Gives an open file the access control list of another, if that has one.
void freshet_copy_acl(const char *from, int to);

/// Takes on a user's id and groups for good. A user with no name has only the one group.
int freshet_become_user(uid_t user, gid_t group, const char *name);

int freshet_accept(int listener);
int freshet_peer_user(int socket, uid_t *user);

/// Blocks the signals in this thread, and in threads started later, and returns a signalfd for them.
int freshet_signalfd(const int *signals, size_t count);

/// The next pending signal of a signalfd, or 0.
int freshet_next_signal(int descriptor);

/// The terminal's width in columns, or 0.
int freshet_terminal_width(int descriptor);
int freshet_terminal_height(int descriptor);

/// Prints a number with this many significant digits, as `%e` does.
int freshet_print_digits(char *buffer, size_t size, int digits, double value);

#endif
