import CLinux
import Glibc
import Model

/// A file that is written beside its destination and then takes its place in one step, so that a
/// reader sees the old one or the new one, whole. It is removed unless it is committed or kept.
package final class StagedFile {
  package let path: String
  package private(set) var isKept: Bool = false
  private let destination: String

  /// Nil takes that of the file that it replaces.
  private let mode: UInt32?
  private var opened: File?
  private var isCommitted: Bool = false

  /// Whether an earlier attempt had left one.
  package let wasLeftOver: Bool

  private static let flags: Int32 = O_RDWR | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC

  /// The same for every attempt, so that the next one clears up after a crash or carries on.
  package static func path(for destination: String, purpose: String) -> String {
    "\(Path.parent(of: destination))/.freshet-\(Path.name(of: destination).signature).\(purpose)"
  }

  /// With `resuming`, it goes on after what an earlier attempt left. Without a `place`, it is beside its destination.
  package init(
    for destination: String, at place: String? = nil, resuming: Bool = false, mode: UInt32? = nil
  ) throws(SystemError) {
    self.destination = destination
    self.mode = mode
    path = place ?? StagedFile.path(for: destination, purpose: "new")
    opened = try? File(
      taking: open(path, StagedFile.flags | O_EXCL, mode == nil ? 0o666 : 0o600),
      name: "a new copy of \(destination)")
    wasLeftOver = opened == nil
    if wasLeftOver, !resuming { unlink(path) }
    let file: File = try self.file
    // From the start, so that a private file's new content is never open to others.
    let old: FileStatus? = FileSystem.status(of: destination).flatMap { $0.isRegular ? $0 : nil }
    if let old {
      _ = fchown(file.descriptor, old.user, old.group)
      // Without it, the group would get all that the list gave to anyone.
      freshet_copy_acl(destination, file.descriptor)
    }
    if let mode: UInt32 = mode ?? old?.mode { fchmod(file.descriptor, mode & 0o777 | S_IRUSR | S_IWUSR) }
  }

  package convenience init(
    for destination: String, at place: String, resuming: Bool = false, access: Access
  ) throws {
    try self.init(for: destination, at: place, resuming: resuming, mode: access.mode)
    try access.setOwner(of: file)
  }

  deinit { if !isKept, !isCommitted { unlink(path) } }

  /// Writes go to its end.
  package var file: File {
    get throws(SystemError) {
      if let opened { return opened }
      let file: File = try File(
        taking: open(path, StagedFile.flags, 0o666), name: "a new copy of \(destination)", action: "create")
      opened = file
      return file
    }
  }

  /// Frees its descriptor until it is needed again.
  package func close() { opened = nil }

  /// Leaves it for a later attempt to resume.
  package func keep() { isKept = true }

  /// Without `syncingFolder`, a power cut may bring the old file back until the caller syncs that.
  package func commit(isFlushed: Bool = false, syncingFolder: Bool = true) throws(SystemError) {
    if !isFlushed { try file.sync() }
    try FileSystem.replace(destination, with: path, mode: mode)
    isCommitted = true
    if syncingFolder { FileSystem.syncFolder(Path.parent(of: destination)) }
  }

  /// Fails rather than replace a file that has appeared meanwhile.
  package func commitAsNew() throws(SystemError) {
    try file.sync()
    try FileSystem.move(path, to: destination)
    isCommitted = true
    FileSystem.syncFolder(Path.parent(of: destination))
  }
}
