import Model
import OS

extension StateFolder {
  /// Lets a group read the run log and ask what is running, or takes that back. Modes that were set by hand,
  /// and not by this, are left alone.
  func share(with group: Group?) throws(Refusal) {
    do {
      try setModes(for: group)
    } catch {
      throw Refusal("`state_group`: \(error)", hint: "the user that freshet runs as must be in that group")
    }
  }

  private func setModes(for group: Group?) throws(SystemError) {
    let note: String = path + "/" + Territory.groupNoteName
    guard group != nil || FileSystem.exists(note), let mode: UInt32 = FileSystem.status(of: path)?.mode else {
      return
    }
    if !FileSystem.exists(note) { _ = try File(updating: note) }
    for name in ["work", Territory.secretsName] {
      try FileSystem.makeFolder("\(path)/\(name)", private: true)
      try Access(mode: 0o700).apply(to: "\(path)/\(name)")
    }
    // With the folder's setgid bit, SQLite's new companions get the group too.
    let folder: UInt32 = group != nil ? mode | 0o2050 : mode & ~(mode & 0o007 == 0 ? 0o2070 : 0o2000)
    try Access(mode: folder, group: group).apply(to: path)
    for file in ["", "-wal", "-shm"].map({ runLog.path + $0 }) + [shardNote] {
      try Access(mode: group == nil ? 0o600 : 0o640, group: group).apply(to: file)
    }
    for isResident in [true, false] {
      try Access(mode: group == nil ? 0o600 : 0o660, group: group).apply(to: socket(ofResident: isResident))
    }
    if group == nil { FileSystem.remove(note) }
  }
}
