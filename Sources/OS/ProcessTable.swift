import Glibc
import Model

/// A process, told apart from a later one that is given the same id.
package struct ProcessIdentity: Equatable, Sendable {
  package let pid: Int

  /// The boot, and the clock tick at which it started.
  package let birth: String

  package init(pid: Int, birth: String) {
    self.pid = pid
    self.birth = birth
  }

  package init?(pid: Int) {
    guard let entry: ProcessTable.Entry = ProcessTable.Entry(pid: pid) else { return nil }
    self.init(pid: pid, birth: "\(ProcessTable.boot) \(entry.startTick)")
  }
}

/// What `/proc` says of the machine's processes.
package enum ProcessTable {
  struct Entry {
    let pid: Int
    let group: pid_t
    let startTick: String
    let isZombie: Bool

    init?(pid: Int) {
      // The name, in brackets, may hold anything; the fields after it are numbered in proc(5).
      guard let text: [UInt8] = try? FileSystem.readBytes("/proc/\(pid)/stat"),
        let nameEnd: Int = text.lastIndex(of: UInt8(ascii: ")"))
      else { return nil }
      let fields: [String] = text[(nameEnd + 1)...].split(separator: 32).map { String(utf8: $0) }
      guard fields.count > 19, let group: pid_t = pid_t(fields[2]) else { return nil }
      self.pid = pid
      self.group = group
      startTick = fields[19]
      isZombie = fields[0] == "Z"
    }
  }

  static let boot: String = String(utf8: (try? FileSystem.readBytes("/proc/sys/kernel/random/boot_id")) ?? [])
    .trimmed

  /// Ends what a dead freshet left running: the groups of the given leaders, and those of processes
  /// whose environment holds one of the marks (`NAME=value`), which finds any that were never recorded.
  package static func endLeftovers(of leaders: [ProcessIdentity], orMarked marks: [String]) {
    let wanted: Set<[UInt8]> = Set(marks.map { Array($0.utf8) })
    var groups: Set<pid_t> = Set(
      leaders.filter { ProcessIdentity(pid: $0.pid) == $0 }.map { pid_t(truncatingIfNeeded: $0.pid) })
    for entry in living() {
      let environment: [UInt8] = (try? FileSystem.readBytes("/proc/\(entry.pid)/environ")) ?? []
      if environment.split(separator: 0).contains(where: { wanted.contains(Array($0)) }) {
        groups.insert(entry.group)
      }
    }
    _ = ProcessGroup.end(
      groups.filter { $0 > 1 && $0 != getpgrp() }, isAlive: hasLiving,
      wait: { SystemClock.sleep(TimeSpan(milliseconds: 10)) })
  }

  /// Whether a program whose name starts so has its working folder at or under this real path.
  package static func isRunning(_ program: String, in folder: String) -> Bool {
    living().contains { entry in
      (try? FileSystem.readBytes("/proc/\(entry.pid)/comm"))?.starts(with: program.utf8) == true
        && FileSystem.target(ofLink: "/proc/\(entry.pid)/cwd").map { Path.isInside($0, folder) } == true
    }
  }

  /// A zombie still answers `kill`, so only the table can tell.
  static func hasLiving(inGroup group: pid_t) -> Bool {
    kill(-group, 0) == 0 && living().contains { $0.group == group }
  }

  private static func living() -> [Entry] {
    FileSystem.names(in: "/proc").compactMap { Int($0).flatMap(Entry.init) }.filter { !$0.isZombie }
  }
}
