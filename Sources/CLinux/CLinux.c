#include "CLinux.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <linux/magic.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <sys/wait.h>
#include <sys/xattr.h>
#include <unistd.h>

int freshet_spawn(pid_t *pid, const char *program, char *const *arguments, char *const *environment,
                  const char *folder, int input, int output, int errors) {
  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_adddup2(&actions, input, STDIN_FILENO);
  posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
  posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
  posix_spawn_file_actions_addclosefrom_np(&actions, STDERR_FILENO + 1);
  posix_spawn_file_actions_addchdir_np(&actions, folder);

  // A Dispatch worker has TERM blocked, and its children would inherit that.
  sigset_t none, all;
  sigemptyset(&none);
  sigfillset(&all);
  posix_spawnattr_t attributes;
  posix_spawnattr_init(&attributes);
  posix_spawnattr_setsigmask(&attributes, &none);
  posix_spawnattr_setsigdefault(&attributes, &all);
  posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID | POSIX_SPAWN_SETSIGMASK | POSIX_SPAWN_SETSIGDEF);

  int result = posix_spawn(pid, program, &actions, &attributes, arguments, environment);
  posix_spawnattr_destroy(&attributes);
  posix_spawn_file_actions_destroy(&actions);
  return result;
}

pid_t freshet_peek_exited_child(void) {
  siginfo_t info = {0};
  return waitid(P_ALL, 0, &info, WEXITED | WNOHANG | WNOWAIT) == 0 ? info.si_pid : 0;
}

int freshet_pidfd(pid_t pid) { return (int)syscall(SYS_pidfd_open, pid, 0); }

int freshet_become_subreaper(void) { return prctl(PR_SET_CHILD_SUBREAPER, 1); }

int freshet_pipe(int ends[2]) { return pipe2(ends, O_CLOEXEC); }

int freshet_eventfd(void) { return eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK); }

int freshet_open_unnamed(const char *folder) {
  int descriptor = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
  if (descriptor >= 0 || (errno != EOPNOTSUPP && errno != EISDIR)) return descriptor;
  // Not every file system has O_TMPFILE.
  char path[4200];
  snprintf(path, sizeof path, "%s/unnamed-XXXXXX", folder);
  descriptor = mkostemp(path, O_CLOEXEC);
  if (descriptor >= 0) unlink(path);
  return descriptor;
}

int freshet_rename_as_new(const char *from, const char *to) {
  int result = renameat2(AT_FDCWD, from, AT_FDCWD, to, RENAME_NOREPLACE);
  // Not every file system has RENAME_NOREPLACE.
  return result != 0 && errno == EINVAL && access(to, F_OK) != 0 ? rename(from, to) : result;
}

int freshet_keeps_nanoseconds(const char *path) {
  static const unsigned long known[] = {EXT4_SUPER_MAGIC, XFS_SUPER_MAGIC,       BTRFS_SUPER_MAGIC, F2FS_SUPER_MAGIC,
                                        TMPFS_MAGIC,      OVERLAYFS_SUPER_MAGIC, 0x2fc12fc1 /* ZFS */};
  struct statfs system;
  if (statfs(path, &system) != 0) return 0;
  for (size_t index = 0; index < sizeof known / sizeof *known; index++) {
    if ((unsigned long)system.f_type == known[index]) return 1;
  }
  return 0;
}

void freshet_begin_write_back(int descriptor) { sync_file_range(descriptor, 0, 0, SYNC_FILE_RANGE_WRITE); }

int freshet_sync_file_system(int descriptor) { return syncfs(descriptor); }

void freshet_copy_acl(const char *from, int to) {
  static const char name[] = "system.posix_acl_access";
  char list[16384];
  ssize_t size = getxattr(from, name, list, sizeof list);
  if (size > 0) fsetxattr(to, name, list, size, 0);
}

int freshet_accept(int listener) { return accept4(listener, NULL, NULL, SOCK_CLOEXEC); }

int freshet_peer_user(int socket, uid_t *user) {
  struct ucred peer;
  socklen_t size = sizeof peer;
  if (getsockopt(socket, SOL_SOCKET, SO_PEERCRED, &peer, &size) != 0) return -1;
  *user = peer.uid;
  return 0;
}

int freshet_signalfd(const int *signals, size_t count) {
  sigset_t set;
  sigemptyset(&set);
  for (size_t index = 0; index < count; index++) sigaddset(&set, signals[index]);
  pthread_sigmask(SIG_BLOCK, &set, NULL);
  return signalfd(-1, &set, SFD_CLOEXEC | SFD_NONBLOCK);
}

int freshet_next_signal(int descriptor) {
  struct signalfd_siginfo info;
  return read(descriptor, &info, sizeof info) == sizeof info ? (int)info.ssi_signo : 0;
}

int freshet_terminal_width(int descriptor) {
  struct winsize size;
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

int freshet_terminal_height(int descriptor) {
  struct winsize size;
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 ? size.ws_row : 0;
}

int freshet_print_digits(char *buffer, size_t size, int digits, double value) {
  return snprintf(buffer, size, "%.*e", digits - 1, value);
}

int freshet_become_user(uid_t user, gid_t group, const char *name) {
  if ((name ? initgroups(name, group) : setgroups(0, NULL)) != 0 || setgid(group) != 0) return -1;
  return setuid(user);
}
