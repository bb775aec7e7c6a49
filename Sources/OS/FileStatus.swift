import Glibc
import Model

/// Two statuses are equal if the file is the same one and nothing has written to it between them.
package struct FileStatus: Equatable, Sendable {
  package struct Identity: Hashable, Sendable {
    let device: UInt
    let inode: UInt
  }

  package let identity: Identity
  package let size: Int
  package let isRegular: Bool
  package let isFolder: Bool
  package let isLink: Bool
  package let mode: UInt32
  let user: uid_t
  let group: gid_t

  /// Changes with any write, even one that puts the modification time back.
  package var stamp: String {
    "\(size) \(identity.inode) \(modifiedSeconds).\(modifiedNanoseconds) \(changedNanoseconds)"
  }

  /// Whether any later write is sure to change the stamp. File systems count time in ticks, some of two seconds.
  package func isSettled(at now: Instant) -> Bool {
    let tick: Int = changedNanoseconds % 1_000_000_000 == 0 ? 2000 : 50
    return Int(now.milliseconds) - changedNanoseconds / 1_000_000 > tick
  }

  private let changedNanoseconds: Int
  private let modifiedSeconds: Int
  private let modifiedNanoseconds: Int

  /// A rename or a new mode is no write.
  package static func == (left: FileStatus, right: FileStatus) -> Bool {
    (left.identity, left.size, left.modifiedSeconds, left.modifiedNanoseconds) == (
      right.identity, right.size, right.modifiedSeconds, right.modifiedNanoseconds
    )
  }

  package var modifiedAt: Instant { Instant(milliseconds: Int64(modifiedSeconds) &* 1000) }

  init(_ raw: stat) {
    identity = Identity(device: UInt(raw.st_dev), inode: UInt(raw.st_ino))
    size = Int(raw.st_size)
    isRegular = raw.st_mode & S_IFMT == S_IFREG
    isFolder = raw.st_mode & S_IFMT == S_IFDIR
    isLink = raw.st_mode & S_IFMT == S_IFLNK
    mode = raw.st_mode & 0o7777
    user = raw.st_uid
    group = raw.st_gid
    changedNanoseconds = raw.st_ctim.tv_sec &* 1_000_000_000 &+ raw.st_ctim.tv_nsec
    modifiedSeconds = raw.st_mtim.tv_sec
    modifiedNanoseconds = raw.st_mtim.tv_nsec
  }
}
