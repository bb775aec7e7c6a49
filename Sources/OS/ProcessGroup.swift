import CLinux
import Glibc
import Model

/// A child that leads its own process group, and all that it starts.
package final class ProcessGroup {
  let leader: pid_t
  private var status: Int32?

  /// How long a process has between TERM and KILL.
  static let grace: TimeSpan = .seconds(2)

  /// Leaders whose exit status someone waits for, and whether all other children are ours to reap.
  private static let children: Locked<(leaders: Set<pid_t>, reapsStrays: Bool)> = Locked(([], false))

  /// Makes this process the parent of its commands' orphans. An init that doesn't reap, as in many
  /// containers, would otherwise leave them as zombies.
  package static func adoptOrphans() {
    // With CHLD ignored, as a parent can leave it, the kernel would discard exit statuses.
    signal(SIGCHLD, SIG_DFL)
    children.withLock { $0.reapsStrays = freshet_become_subreaper() == 0 }
  }

  init(spawning spawn: () throws -> pid_t) rethrows {
    leader = try ProcessGroup.children.withLock { children in
      let pid: pid_t = try spawn()
      children.leaders.insert(pid)
      return pid
    }
  }

  /// The leader's wait status, once it has exited.
  func leaderStatus() -> Int32? {
    ProcessGroup.children.withLock { children in
      var raw: Int32 = 0
      if status == nil, waitpid(leader, &raw, WNOHANG) == leader {
        status = raw
        children.leaders.remove(leader)
      }
      while children.reapsStrays, case let stray = freshet_peek_exited_child(), stray > 0,
        !children.leaders.contains(stray)
      {
        waitpid(stray, nil, WNOHANG)
      }
    }
    return status
  }

  /// Sends TERM, then KILL, calling `wait` until the group is gone. Returns whether any was needed.
  @discardableResult
  func end(waitingWith wait: () throws -> Void) rethrows -> Bool {
    try ProcessGroup.end(
      [leader], isAlive: { leaderStatus() == nil || ProcessTable.hasLiving(inGroup: $0) }, wait: wait)
  }

  static func end(_ groups: Set<pid_t>, isAlive: (pid_t) -> Bool, wait: () throws -> Void) rethrows -> Bool {
    var living: Set<pid_t> = groups.filter(isAlive)
    guard !living.isEmpty else { return false }
    // CONT lets a stopped process see the TERM. Only a process stuck in the kernel outlasts KILL.
    for (signals, patience) in [([SIGTERM, SIGCONT], grace), ([SIGKILL], TimeSpan.seconds(30))] {
      for group in living { for signal in signals { kill(-group, signal) } }
      let deadline: TimeSpan = SystemClock.steady() + patience
      while !living.isEmpty, SystemClock.steady() < deadline {
        try wait()
        living = living.filter(isAlive)
      }
    }
    // A process that died after the last reaping is still a zombie, and `isAlive` reaps.
    _ = groups.filter(isAlive)
    return true
  }
}
