import CLinux
import Glibc
import Model

package enum FileSystem {
  /// Nil if there is nothing at the path.
  package static func status(of path: String, following followsLink: Bool = true) -> FileStatus? {
    var raw: stat = stat()
    return (followsLink ? stat(path, &raw) : lstat(path, &raw)) == 0 ? FileStatus(raw) : nil
  }

  package static func exists(_ path: String) -> Bool { status(of: path) != nil }

  /// Unlike `exists`, it doesn't take what it isn't allowed to see for absent.
  package static func isThere(_ path: String) throws(SystemError) -> Bool {
    if exists(path) { return true }
    guard errno == ENOENT else { throw SystemError("read \(path)") }
    return false
  }

  /// With symbolic links and `..` resolved, as far as the path exists.
  package static func realPath(_ path: String) -> String {
    guard let resolved: UnsafeMutablePointer<CChar> = realpath(path, nil) else {
      let parent: String = Path.parent(of: path)
      return parent == path ? path : Path.resolve("./" + Path.name(of: path), from: realPath(parent))
    }
    defer { free(resolved) }
    return String(cString: resolved)
  }

  /// Every symbolic link that is followed on the way to a path, and last where that leads, be it there or not.
  static func steps(to path: String) -> [String] {
    var links: [String] = []
    var reached: String = "/"
    var rest: [String] = path.utf8.split(separator: 47).reversed().map { String(utf8: $0) }
    while let name: String = rest.popLast() {
      let next: String = name == ".." ? Path.parent(of: reached) : Path.resolve("./" + name, from: reached)
      // The kernel gives up at 40 links too.
      guard links.count < 40, let target: String.UTF8View = target(ofLink: next)?.utf8 else {
        reached = next
        continue
      }
      links.append(next)
      rest += target.split(separator: 47).reversed().map { String(utf8: $0) }
      if target.first == 47 { reached = "/" }
    }
    return links + [reached]
  }

  /// Makes a folder, and those above it.
  package static func makeFolder(_ path: String, private isPrivate: Bool = false) throws(SystemError) {
    if status(of: path)?.isFolder == true { return }
    if path != Path.parent(of: path) { try makeFolder(Path.parent(of: path)) }
    if mkdir(path, isPrivate ? 0o700 : 0o777) == 0 { return }
    let code: Int32 = errno
    guard status(of: path)?.isFolder == true else { throw SystemError("make the folder \(path)", code: code) }
  }

  /// For small files, such as a config or a secret.
  package static func readBytes(_ path: String, limit: Int = 16 << 20) throws(SystemError) -> [UInt8] {
    let file: File = try File(reading: path)
    let buffer: UnsafeMutableRawBufferPointer = .allocate(byteCount: 16_384, alignment: 1)
    defer { buffer.deallocate() }
    var bytes: [UInt8] = []
    while case let count = try file.read(into: buffer), count > 0 {
      bytes += buffer.prefix(count)
      guard bytes.count <= limit else { throw SystemError("read \(path)", code: EFBIG) }
    }
    return bytes
  }

  /// Also true of a link that leads nowhere.
  static func isListed(_ path: String) throws(SystemError) -> Bool {
    if status(of: path, following: false) != nil { return true }
    guard errno == ENOENT || errno == ENOTDIR else { throw SystemError("read \(path)") }
    return false
  }

  package static func names(in folder: String) -> [String] { (try? list(folder)) ?? [] }

  /// Empty if there is no such folder.
  static func list(_ folder: String) throws(SystemError) -> [String] {
    guard let stream: OpaquePointer = opendir(folder) else {
      guard errno == ENOENT || errno == ENOTDIR else { throw SystemError("read \(folder)") }
      return []
    }
    defer { closedir(stream) }
    var names: [String] = []
    errno = 0
    while let entry: UnsafeMutablePointer<dirent> = readdir(stream) {
      guard let name: UnsafePointer<CChar> = entry.pointer(to: \.d_name.0).map({ UnsafePointer($0) }) else {
        break
      }
      names.append(String(cString: name))
      errno = 0
    }
    guard errno == 0 else { throw SystemError("read \(folder)") }
    return names.filter { $0 != "." && $0 != ".." }
  }

  /// The files at any depth, by their paths from the folder. Symbolic links are not followed.
  package static func files(under folder: String) -> [String] {
    names(in: folder).flatMap { name in
      status(of: "\(folder)/\(name)", following: false)?.isFolder == true
        ? files(under: "\(folder)/\(name)").map { "\(name)/\($0)" } : [name]
    }
  }

  /// Whether one path is the other or lies inside it, wherever their links lead.
  package static func overlap(_ first: String, _ second: String) -> Bool {
    Path.isInside(realPath(first), realPath(second)) || Path.isInside(realPath(second), realPath(first))
  }

  /// Whether the file system there is one that is known to keep times to the nanosecond.
  package static func keepsNanoseconds(at path: String) -> Bool {
    exists(path) || path == "/"
      ? freshet_keeps_nanoseconds(path) != 0 : keepsNanoseconds(at: Path.parent(of: path))
  }

  /// Puts a finished and flushed file in another's place, in one step. Without a mode it takes that one's.
  package static func replace(_ path: String, with staged: String, mode: UInt32? = nil) throws(SystemError) {
    if let kept: UInt32 = mode ?? status(of: path)?.mode, chmod(staged, kept) != 0, mode != nil {
      throw SystemError("set the mode of \(path)")
    }
    try put(staged, at: path)
  }

  /// Puts a file or a link in another's place just as it is, in one step.
  package static func put(_ staged: String, at path: String) throws(SystemError) {
    guard rename(staged, path) == 0 else { throw SystemError("replace \(path)") }
  }

  package static func makeLink(at path: String, to target: String) throws(SystemError) {
    guard symlink(target, path) == 0 else { throw SystemError("make the link \(path)") }
  }

  /// Nil unless there is a symbolic link at the path.
  package static func target(ofLink path: String) -> String? {
    var buffer: [CChar] = Array(repeating: 0, count: Int(PATH_MAX))
    let size: Int = readlink(path, &buffer, buffer.count)
    return size > 0 ? String(utf8: buffer.prefix(size).map { UInt8(truncatingIfNeeded: $0) }) : nil
  }

  /// Replaces or makes a file in one step, and the folders above it.
  package static func write(_ text: String, to path: String) throws(SystemError) {
    guard status(of: path)?.isRegular != false else { throw SystemError("write \(path)", code: EEXIST) }
    try makeFolder(Path.parent(of: path))
    let staged: StagedFile = try StagedFile(for: realPath(path))
    try staged.file.write(text)
    try staged.commit()
  }

  /// Flushes all that is written on the file systems of these folders. Returns false, having done
  /// nothing, unless they are local ones, on which that is known to work.
  package static func syncFileSystems(of folders: Set<String>) throws(SystemError) -> Bool {
    guard folders.allSatisfy(keepsNanoseconds) else { return false }
    var devices: Set<UInt> = []
    for folder in folders where devices.insert(status(of: folder)?.identity.device ?? 0).inserted {
      let file: File = try File(reading: folder)
      guard withExtendedLifetime(file, { freshet_sync_file_system($0.descriptor) }) == 0 else {
        throw SystemError("write to \(folder)")
      }
    }
    return true
  }

  /// Makes the renames in a folder durable. Not every file system can.
  package static func syncFolder(_ folder: String) { try? File(reading: folder).sync() }

  package static func move(_ path: String, to newPath: String) throws(SystemError) {
    guard freshet_rename_as_new(path, newPath) == 0 else { throw SystemError("create \(newPath)") }
  }

  package static func remove(_ path: String) { unlink(path) }

  package static func remove(_ name: String, andEmptyFoldersUpTo root: String) throws(SystemError) {
    var path: String = "\(root)/\(name)"
    guard unlink(path) == 0 || errno == ENOENT else { throw SystemError("remove \(path)") }
    repeat {
      path = Path.parent(of: path)
    } while path != root && Path.isInside(path, root) && rmdir(path) == 0
  }

  /// Removes the chosen files of a folder that nothing has written to for that long.
  package static func removeFiles(
    in folder: String, olderThan age: TimeSpan, where isChosen: (_ name: String) -> Bool
  ) {
    for path in names(in: folder).filter(isChosen).map({ "\(folder)/\($0)" })
    where status(of: path, following: false).map({ SystemClock.now() - $0.modifiedAt > age }) == true {
      remove(path)
    }
  }

  /// Lets `body` add or remove names in a folder, even a read-only one, and then puts its mode and times back.
  package static func leavingNoMark(on folder: String, _ body: () throws -> Void) rethrows {
    var old: stat = stat()
    guard stat(folder, &old) == 0 else { return try body() }
    chmod(folder, old.st_mode & 0o7777 | S_IWUSR)
    defer {
      chmod(folder, old.st_mode & 0o7777)
      utimensat(AT_FDCWD, folder, [old.st_atim, old.st_mtim], 0)
    }
    try body()
  }

  package static func removeTree(_ path: String) {
    guard status(of: path, following: false)?.isFolder == true else { return remove(path) }
    for name in names(in: path) { removeTree("\(path)/\(name)") }
    rmdir(path)
  }
}
