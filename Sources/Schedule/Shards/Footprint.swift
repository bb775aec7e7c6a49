import Model

/// What a job writes and reads on its own machine, as far as the config tells. The disk isn't asked, since every
/// machine must come to the same answer.
///
/// A path is absolute, or starts with the `${NAME}` that the config starts it with.
struct Footprint {
  /// The files whose paths start and end so.
  struct Selection: Hashable {
    let head: [UInt8]
    let tail: [UInt8]

    /// Whether they may lie in folders below the head's.
    let isDeep: Bool

    /// For a path that starts with the head.
    func meets(_ path: [UInt8], isFolder: Bool) -> Bool {
      guard !isFolder else { return isDeep }
      let rest: ArraySlice<UInt8> = path.dropFirst(head.count)
      return rest.suffix(tail.count).elementsEqual(tail) && (isDeep || !rest.contains(UInt8(ascii: "/")))
    }
  }

  /// Its destination with its variables filled in, and also as written, since a source's are filled in only at a run.
  private(set) var writes: [String] = []
  let writesFolder: Bool

  /// Each file or folder that it reads or, for a pattern, the folder that holds all of its matches.
  private(set) var reads: [String] = []
  private(set) var selections: [Selection] = []

  init(of job: Job, writtenPlace: String?, in folder: String) {
    writesFolder =
      switch job.work {
      case .table, .file, .command: false
      case .manifest, .archive, .mirror, .checkout: true
      }
    if let destination: String = job.work.destination {
      let written: String? = writtenPlace.flatMap {
        $0.contains("${") || $0.hasPrefix("~/") ? Footprint.path($0, from: folder) : nil
      }
      writes = [Footprint.normalized(destination)] + [written].compactMap { $0 }
    }
    for case .file(let path) in job.templates.flatMap(\.parts) {
      reads.append(Footprint.path(path, from: folder))
    }
    let http: HTTPOptions? = job.work.http
    reads += [http?.caFile, http?.clientCertificate, http?.clientKey].compactMap {
      $0.map(Footprint.normalized)
    }
    for location in job.work.locations {
      guard let text: String = Footprint.localText(of: location, isTree: job.work.readsTree) else { continue }
      // A wildcard's sign in the config's own folder is none.
      let path: String = Footprint.path(text.replacing("*", with: "\0"), from: folder)
      add(source: Array(path.utf8), isTree: job.work.readsTree)
    }
  }

  /// Without `.`, `..` and empty steps.
  static func normalized(_ path: String) -> String {
    var steps: [String] = []
    for step in path.utf8.split(separator: UInt8(ascii: "/")).map({ String(utf8: $0) }) where step != "." {
      if step == "..", let last: String = steps.last, last != ".." {
        steps.removeLast()
      } else {
        steps.append(step)
      }
    }
    return (path.utf8.first == UInt8(ascii: "/") ? "/" : "") + steps.joined(separator: "/")
  }

  /// A NUL stands for a wildcard.
  private mutating func add(source path: [UInt8], isTree: Bool) {
    let slash = UInt8(ascii: "/")
    guard let first: Int = path.firstIndex(of: 0), let last: Int = path.lastIndex(of: 0) else {
      reads.append(String(utf8: path))
      if isTree {
        selections.append(Selection(head: path == [slash] ? path : path + [slash], tail: [], isDeep: true))
      }
      return
    }
    let head = Array(path[..<first])
    reads.append(String(utf8: head[..<(head.lastIndex(of: slash) ?? 0)]))
    selections.append(
      Selection(
        head: head, tail: isTree ? [] : Array(path[(last + 1)...]),
        isDeep: isTree || path[first...].contains(slash) || path.contains([0, 0])))
  }

  private static func path(_ text: String, from folder: String) -> String {
    normalized(["/", "~/", "${"].contains(where: text.hasPrefix) ? text : folder + "/" + text)
  }

  /// With `*` for each date and wildcard. Nil for a source on another machine.
  private static func localText(of location: Template, isTree: Bool) -> String? {
    let text: String = location.parts.map { part in
      switch part {
      case .literal(let text): text
      case .variable(let name): "${\(name)}"
      case .file(let path): "${\(path.signature)}"
      case .date(let format, _): format.contains("/") ? "*/*" : "*"
      }
    }.joined()
    guard text.urlScheme == "file" || text.urlScheme == nil && (!isTree || MirrorTool.isLocal(text)) else {
      return nil
    }
    let path: String =
      text.urlScheme == nil ? text : String(text.dropFirst("file://".count).trimmingPrefix("localhost"))
    guard !isTree, let first: String.Index = path.firstIndex(where: "?[".contains),
      let last: String.Index = path.lastIndex(where: "?]".contains), first <= last
    else { return path }
    let between: String = path[first...last].contains("/") ? "*/*" : "*"
    return String(path[..<first]) + between + path[last...].dropFirst()
  }
}
