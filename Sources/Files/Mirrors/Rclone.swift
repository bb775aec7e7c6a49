import Bytes
import Formats
import Model
import OS
import Running

/// Mirrors with rclone. Before version 1.63 it writes straight over a local file, so it is told to
/// copy into a staging folder, from which each file is renamed into place once it is whole. A push goes
/// straight to its remote.
final class Rclone: MirrorProgram {
  private let ends: MirrorEnds
  private let rules: FileRules
  private let bounds: MirrorBounds
  private let kept: KeptFiles
  private let run: RunContext
  private let call: RcloneCall

  /// The names from the dry run, one a line.
  private let toCopy: Spool
  private let toDelete: Spool
  private var planned: Changes = Changes()

  /// For a push: the hashes of the names that the remote has.
  private var remoteNames: Set<Int> = []

  /// For a remote whose times are coarse.
  private var sent: SentFiles?

  init(_ ends: MirrorEnds, rules: FileRules, bounds: MirrorBounds, kept: KeptFiles, run: RunContext) {
    self.ends = ends
    self.rules = rules
    self.bounds = bounds
    self.kept = kept
    self.run = run
    call = RcloneCall(arguments: rules.arguments, run: run)
    toCopy = run.makeSpool()
    toDelete = run.makeSpool()
  }

  private var staging: String { Staging(in: ends.destination).path }

  /// With its usual tries, rclone is silent for many minutes about a server that is down. A remote that
  /// limits its rate needs them, so only a failure that has another cause gets them all.
  func forecast(comparingContents: Bool) throws -> Forecast {
    guard ends.isPush || !MirrorTool.isLocal(ends.source) else {
      return try forecast(comparingContents: comparingContents, adding: [])
    }
    do {
      return try forecast(comparingContents: comparingContents, adding: ["--low-level-retries=2"])
    } catch let failure as Failure where failure.kind == .command {
      toCopy.removeAll()
      toDelete.removeAll()
      return try forecast(comparingContents: comparingContents, adding: [])
    }
  }

  private func forecast(comparingContents: Bool, adding given: [String]) throws -> Forecast {
    var forecast = Forecast()
    let options: [String] = given + bounds.exclusions.rcloneOptions
    if ends.isPush { try listRemote(adding: options) }
    var listed: Set<Int> = []
    func dryRun(
      _ verb: String, _ words: [String], keptTo names: Spool? = nil, take other: ((JSON) -> Void)? = nil
    )
      throws
    {
      try call(
        verb, ["--dry-run"] + words + ["--", ends.source, ends.destination], input: names,
        take: { try other?($0) ?? take($0, into: &forecast, unless: &listed) })
    }
    let traits = try RemoteTraits(of: ends, askedBy: call, adding: given)
    if !traits.hasExactTimes, try !traits.areOverruled(in: call) {
      // To download everything is too much for each `refresh`, so only `--full` does.
      sent = try SentFiles(
        between: ends, traits: traits, doubtingAll: run.options.isFull && !traits.sharesChecksums,
        listedBy: call,
        adding: options, kept: kept)
    }
    let isEmpty: Bool = ends.isPush ? remoteNames.isEmpty : FileSystem.names(in: ends.destination).isEmpty
    // A source with no checksums would be compared by size alone, so the usual way always comes first.
    try dryRun(rules.deletion.deletesMissing ? "sync" : "copy", options)
    if comparingContents, !isEmpty { try dryRun("copy", options + ["--checksum"]) }
    if sent != nil, ends.isPush, !traits.hasTimes, !isEmpty {
      // A copy that came before its source was written is old, unless a clock is wrong.
      try dryRun("copy", options + ["--update"]) { [self] entry in
        if entry["skipped"].string == "copy", let name: String = entry["object"].string { sent?.doubt(name) }
      }
    }
    func unlisted(_ names: [String]?) -> [String] {
      (names ?? []).filter { !listed.contains($0.bytesHash) && !bounds.exclusions.excludes($0) }
    }
    try compareContents(of: unlisted(sent?.doubted).filter(\.canBeToldToRclone), adding: given)
    if case let edited = unlisted(sent?.edited), !edited.isEmpty {
      try dryRun("copy", given + ["--ignore-times", "--files-from-raw=-"], keptTo: try list(of: edited))
    }
    forecast.isChange = !forecast.changes.isEmpty
    forecast.hasWork = toCopy.size + toDelete.size > 0
    if ends.isPush {
      forecast.before = remoteNames.count
    } else if forecast.changes.removed > 0 {
      forecast.before = try bounds.fileCount()
    }
    planned = forecast.changes
    try sent?.save()
    return forecast
  }

  /// Takes an entry of a dry run's log.
  private func take(_ entry: JSON, into forecast: inout Forecast, unless listed: inout Set<Int>) throws {
    guard let name: String = entry["object"].string, !bounds.exclusions.excludes(name) else { return }
    if ends.isPush, entry["msg"].string?.hasPrefix("Can't follow symlink") == true {
      warn(
        "\(name.excerpt(200)) is left out, since it is a symbolic link; put -L or --skip-links in `args`",
        "links")
    }
    guard let action: String = entry["skipped"].string,
      ["delete", "copy", "update modification time"].contains(action), listed.insert(name.bytesHash).inserted
    else { return }
    guard name.canBeToldToRclone else {
      return warn(
        "\(name.excerpt(200)) is left out, since its name is not UTF-8; `exclude` it, or use `via: rsync`",
        "name " + name)
    }
    if action == "delete" {
      try note(name, in: toDelete)
      forecast.add(.removed, name)
    } else {
      try note(name, in: toCopy)
      sent?.expect(name)
      if action == "copy" || ends.isPush { forecast.add(isThere(name) ? .updated : .added, name) }
    }
  }

  private func note(_ name: String, in list: Spool) throws {
    try Array((name + "\n").utf8).withUnsafeBytes { try list.append($0) }
  }

  private func list(of names: [String]) throws -> Spool {
    let list: Spool = run.makeSpool()
    for name in names { try note(name, in: list) }
    return list
  }

  private func compareContents(of names: [String], adding given: [String]) throws {
    guard !names.isEmpty else { return }
    var lines = LineSplitter()
    var judged: Int = 0
    do {
      try call(
        "check",
        given + [
          "--download", "--one-way", "--combined=-", "--files-from-raw=-", "--", ends.source,
          ends.destination,
        ],
        input: try list(of: names),
        onOutput: { chunk in
          try lines.add(chunk) { line in
            guard let verdict: UInt8 = line.utf8.first, "=*+".utf8.contains(verdict) else { return }
            let name = String(utf8: Array(line.utf8.dropFirst(2)))
            judged += 1
            try verdict == UInt8(ascii: "=") ? sent?.confirm(name) : sent?.noteEdit(of: name)
          }
        })
    } catch let failure as Failure where failure.kind == .command && judged == names.count {
      // For rclone, a difference is a failure too.
    }
  }

  private func listRemote(adding options: [String]) throws {
    var lines = LineSplitter()
    try call(
      "lsf", ["--recursive", "--files-only"] + options + ["--", ends.destination], allowsAbsence: true,
      onOutput: { chunk in
        lines.add(chunk) { if !bounds.exclusions.excludes($0) { remoteNames.insert($0.bytesHash) } }
      })
  }

  private func isThere(_ name: String) -> Bool {
    ends.isPush
      ? remoteNames.contains(name.bytesHash) : FileSystem.exists("\(ends.destination)/\(name.fromRclone)")
  }

  private func warn(_ text: String, _ topic: String) { run.warn(Warning(text, topic: topic, about: .read)) }

  func apply() throws -> Bool {
    defer { try? sent?.save() }
    let listed: [String] = ["--verbose", "--files-from-raw=-", "--"]
    var emptied: Set<String> = []
    // Removals come first, since a file may be in a new folder's way.
    if toDelete.size > 0 {
      try call(
        "delete", listed + [ends.destination], input: toDelete,
        take: { entry in
          guard entry["msg"].string == "Deleted", let name: String = entry["object"].string else { return }
          kept.count(.removed, name)
          guard ends.isPush else {
            return (try? FileSystem.remove(name, andEmptyFoldersUpTo: ends.destination)) ?? ()
          }
          emptied.formUnion(
            ListedFolder.ancestors(of: name).filter {
              FileSystem.status(of: "\(ends.source)/\($0)")?.isRegular == true
            })
        })
    }
    for name in emptied {
      let slash: String = ends.destination.hasSuffix(":") ? "" : "/"
      try call("rmdirs", ["--", ends.destination + slash + name], allowsAbsence: true)
    }
    if toCopy.size > 0 {
      // Which files differ is settled, perhaps by their checksums.
      let words: [String] =
        ["--ignore-times"] + listed + [ends.source, ends.isPush ? ends.destination : staging]
      try call(
        "copy", words, input: toCopy,
        take: { entry in
          guard entry["msg"].string?.contains("Copied (") == true, let name: String = entry["object"].string
          else { return }
          guard ends.isPush else {
            if try land(name.fromRclone) { try sent?.confirm(name) }
            return
          }
          kept.count(isThere(name) ? .updated : .added, name)
          try sent?.confirm(name)
          run.advance { $0.items += 1 }
        })
    }
    if !ends.isPush {
      // A file whose name rclone logs in some other way is still here.
      for name in FileSystem.files(under: staging) { try land(name) }
    } else if let left: String = planned.less(run.changes).words {
      throw Failure(
        .persist, .data, "rclone didn't do all that it had found to do (\(left))",
        hint: "files may have left the source meanwhile; if it lasts, `freshet sync --dry-run` names them")
    }
    return !run.changes.isEmpty
  }

  /// Returns whether there was such a file.
  @discardableResult private func land(_ name: String) throws -> Bool {
    let (staged, path): (String, String) = ("\(staging)/\(name)", "\(ends.destination)/\(name)")
    guard !name.split(separator: "/").contains(".."), let file: LocalFile = try? LocalFile(path: staged)
    else { return false }
    try run.stage(.persist) {
      try bounds.checkMayWrite(name)
      let old: LocalFile? = try? LocalFile(path: path)
      // A file whose time alone has changed is taken for the sake of its time, but isn't counted.
      let isSame: Bool =
        try old.map {
          try $0.size == file.size
            && SHA256.hex(of: $0, until: run.stop) == SHA256.hex(of: file, until: run.stop)
        } ?? false
      try FileSystem.makeFolder(Path.parent(of: path))
      try file.asInput().sync()
      try FileSystem.replace(path, with: staged)
      if !isSame { kept.count(old == nil ? .added : .updated, name) }
      run.advance {
        $0.items = $0.items + 1
        $0.bytes = $0.bytes + file.size
      }
    }
    return true
  }
}
