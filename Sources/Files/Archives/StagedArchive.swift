import Bytes
import Formats
import Model
import OS
import Running

/// An archive's members, each checked and written to the staging folder. Nothing lands until all are, so a
/// damaged or hostile archive changes nothing.
struct StagedArchive {
  enum Content {
    case file(Arrival, Target)
    case link(to: String)
  }

  private(set) var members: [(name: String, content: Content)] = []
  private var indexes: [String: Int] = [:]

  /// Of hard links, which take no room in the archive.
  private var copiedSize: Int = 0
  private let folder: ListedFolder
  private let staging: Staging
  private let strip: Int
  private let access: Access
  private let run: RunContext

  init(
    _ contents: Contents, for folder: ListedFolder, in staging: Staging, strip: Int, access: Access,
    run: RunContext
  ) throws {
    self.folder = folder
    self.staging = staging
    self.strip = strip
    self.access = access
    self.run = run
    try contents.forEachMember { header, read in
      do {
        try add(header, read)
      } catch let failure as Failure where failure.stage == .validate {
        let isPlain: Bool = (try? ListedFolder.checkName(header.path)) != nil
        throw failure.about("the archive's \(isPlain ? name(of: header.path) : header.path)")
      }
    }
    for (name, _) in members {
      guard let blocker: String = ListedFolder.ancestors(of: name).first(where: has) else { continue }
      throw StagedArchive.refusal("it lies under \(blocker.excerpt(200)), which is a link or a file").about(
        "the archive's \(name)")
    }
  }

  func has(_ name: String) -> Bool { indexes[name] != nil }

  private func name(of path: String) -> String {
    ListedFolder.steps(of: path).dropFirst(strip).joined(separator: "/")
  }

  private mutating func add(_ header: MemberHeader, _ read: (Member.Sink) throws -> Void) throws {
    let name: String = name(of: header.path)
    guard !folder.isExcluded(name.isEmpty ? header.path : name) else { return }
    try ListedFolder.checkName(header.path)
    guard !name.isEmpty else {
      return warn(
        "\(header.path.excerpt(200)) is left out, since `strip` leaves it no name; lower that, or `exclude` it",
        "strip")
    }
    if name.unicodeScalars.contains("\u{fffd}") {
      warn(
        "\(name.excerpt(200)) has a name that is not UTF-8, so it lands under another; `exclude` it", "name")
    }
    guard ListedFolder.steps(of: name).allSatisfy({ $0.utf8.count <= 255 }) else {
      throw StagedArchive.refusal("its name is longer than a file's can be")
    }
    let content: Content =
      switch header.kind {
      case .file: try stage(name, mode: mode(of: header), read)
      case .symbolicLink(let target): try link(name, to: target)
      case .hardLink(let path): try copy(of: self.name(of: path), as: name, mode: mode(of: header))
      case .special: throw StagedArchive.refusal("it is a device, a pipe or a socket")
      }
    run.advance { $0.items += 1 }
    guard let earlier: Int = indexes[name] else {
      indexes[name] = members.count
      return members.append((name, content))
    }
    switch (members[earlier].content, content) {
    case (.file(let old, _), .file(let new, _)) where old.digest == new.digest: break
    case (.link(let old), .link(let new)) where old == new: break
    default: throw StagedArchive.refusal("an earlier member is \(name.excerpt(200)) too, with other content")
    }
  }

  /// Its own bits, as tar gives them to a user, but never setuid, nor writable by others. Folders are made with
  /// the usual mode, so it is closed to those whom the archive's kept out.
  private func mode(of header: MemberHeader) -> UInt32 {
    let open: UInt32 = header.folderModes.dropFirst(strip).reduce(0o011, &)
    return access.mode ?? header.mode & 0o755 & (0o700 | open * 7) & ~Access.mask | 0o600
  }

  private func stage(_ name: String, mode: UInt32, _ read: (Member.Sink) throws -> Void) throws -> Content {
    var target = Target(name: name, path: "\(folder.path)/\(name)", access: access)
    target.access.mode = mode
    if members.isEmpty { try staging.make() }
    let staged = try StagedFile(
      for: target.path, at: "\(staging.path)/\(members.count)", access: target.access)
    let hasher = SHA256()
    var size: Int = 0
    try read { chunk in
      try staged.file.write(chunk)
      hasher.add(chunk)
      size += chunk.count
    }
    staged.close()
    let arrival = Arrival(staged: staged, digest: hasher.finishAsHex(), size: size, validators: .absent)
    // The archive's own checks vouch for it, whatever it holds.
    target.sha256 = arrival.digest
    return .file(arrival, target)
  }

  private mutating func copy(of original: String, as name: String, mode: UInt32) throws -> Content {
    switch indexes[original].map({ members[$0].content }) {
    case .link(let target): return try link(name, to: target)
    case .file(let arrival, _):
      copiedSize += arrival.size
      try run.checkSize(copiedSize)
      return try stage(name, mode: mode) {
        try LocalFile(path: arrival.staged.path).forEachChunk(until: run.stop, $0)
      }
    case nil:
      throw StagedArchive.refusal("it is a hard link to \(original.excerpt(200)), which is not unpacked")
    }
  }

  /// With `..` only at its start, a link can't go up from where another link has led.
  private func link(_ name: String, to target: String) throws -> Content {
    let steps: [String] = ListedFolder.steps(of: target)
    let up: Int = steps.prefix { $0 == ".." }.count
    let home: ArraySlice<String> = ListedFolder.steps(of: name).dropLast()
    guard !target.isEmpty, target.utf8.first != 47, up <= home.count, !steps.dropFirst(up).contains("..")
    else {
      throw StagedArchive.refusal("it is a link to \(target.excerpt(200)), which may lead out of the folder")
    }
    if members.isEmpty { try staging.make() }
    return .link(to: target)
  }

  private func warn(_ text: String, _ topic: String) { run.warn(Warning(text, topic: topic, about: .read)) }

  private static func refusal(_ message: String) -> Failure {
    Failure(.validate, .data, message, hint: "nothing was unpacked; to take the rest, `exclude` it")
  }
}
