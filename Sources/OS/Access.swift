import Glibc
import Model

package struct Group: Equatable, Sendable {
  package let name: String
  let id: gid_t

  /// By its name or number. Nil if there is no such name.
  package init?(named name: String) {
    var entry = group()
    guard
      let id: gid_t = lookUp(name, in: &entry, by: getgrnam_r) ? entry.gr_gid : Access.number(name)
    else { return nil }
    self.name = name
    self.id = id
  }
}

/// The mode and owner that a file is to have. What is nil is left as it comes.
package struct Access: Sendable {
  package var mode: UInt32?
  private var user: uid_t?
  private var group: gid_t?

  /// The bits that this process leaves out of a new file's mode. `umask` can't ask without setting it for all threads.
  package static let mask: UInt32 =
    String(utf8: (try? FileSystem.readBytes("/proc/self/status")) ?? []).lines.first {
      $0.hasPrefix("Umask:")
    }
    .flatMap { UInt32($0.dropFirst("Umask:".count).trimmed, radix: 8) } ?? 0o022

  package init(mode: UInt32? = nil, group: Group? = nil) {
    self.mode = mode
    self.group = group?.id
  }

  package init(_ rule: AccessRule) throws(Failure) {
    self.init(mode: rule.mode, group: rule.group.flatMap(Group.init(named:)))
    var entry = passwd()
    user = rule.user.flatMap { lookUp($0, in: &entry, by: getpwnam_r) ? entry.pw_uid : Access.number($0) }
    for case (let noun, let name?, nil) in [("user", rule.user, user), ("group", rule.group, group)] {
      throw Failure(
        .persist, .config, "there is no \(noun) \(name.excerpt()) on this machine", hint: "check `owner`")
    }
  }

  package func fits(_ status: FileStatus) -> Bool {
    mode ?? status.mode == status.mode && user ?? status.user == status.user
      && group ?? status.group == status.group
  }

  /// By path, since closing a descriptor for a database would drop SQLite's locks on it.
  package func apply(to path: String) throws(SystemError) {
    guard let status: FileStatus = FileSystem.status(of: path), !fits(status) else { return }
    guard chown(path, user ?? .max, group ?? .max) == 0, mode.map({ chmod(path, $0) }) ?? 0 == 0 else {
      throw SystemError("set the mode and owner of \(path)")
    }
  }

  func setOwner(of file: File) throws(Failure) {
    guard user != nil || group != nil, fchown(file.descriptor, user ?? .max, group ?? .max) != 0 else {
      return
    }
    throw Failure(
      .persist, .storage, SystemError("set the `owner` of \(file.name)").description,
      hint: "only root can give a file to another user, or to a group that it isn't in")
  }

  fileprivate static func number(_ text: String) -> UInt32? { UInt32(text).flatMap { $0 == .max ? nil : $0 } }
}

/// Whether the name is known. Only the entry's numbers outlast the call.
private func lookUp<Entry>(
  _ name: String, in entry: inout Entry,
  by call: (
    UnsafePointer<CChar>, UnsafeMutablePointer<Entry>, UnsafeMutablePointer<CChar>, Int,
    UnsafeMutablePointer<UnsafeMutablePointer<Entry>?>
  ) -> Int32
) -> Bool {
  // A group's entry lists all of its members.
  let size: Int = 1 << 20
  let buffer: UnsafeMutablePointer<CChar> = .allocate(capacity: size)
  defer { buffer.deallocate() }
  var found: UnsafeMutablePointer<Entry>?
  return call(name, &entry, buffer, size, &found) == 0 && found != nil
}
