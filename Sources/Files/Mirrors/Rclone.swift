import Bytes
import Fetch
import Formats
import Model
import OS
import Running

/// Mirrors with rclone. Before version 1.63 it writes straight over a local file, so it is told to
/// copy into a staging folder, from which each file is renamed into place once it is whole.
final class Rclone: MirrorProgram {
  private let source: String
  private let rules: FileRules
  private let bounds: MirrorBounds
  private let kept: KeptFiles
  private let run: RunContext

  /// The names from the dry run, one a line.
  private let toCopy: Spool
  private let toDelete: Spool

  /// All that freshet learns is from the log, so the user's settings must not quieten or divert that.
  private static let environment: [String: String?] = [
    "LOG_FILE", "LOG_LEVEL", "LOG_FORMAT", "LOG_SYSTEMD", "SYSLOG", "QUIET", "VERBOSE", "PROGRESS",
  ].reduce(into: ["LC_ALL": "C"]) { $0["RCLONE_" + $1] = .some(nil) }

  init(source: String, rules: FileRules, bounds: MirrorBounds, kept: KeptFiles, run: RunContext) {
    self.source = source
    self.rules = rules
    self.bounds = bounds
    self.kept = kept
    self.run = run
    toCopy = run.makeSpool()
    toDelete = run.makeSpool()
  }

  private var staging: String { Staging(mirror: rules.destination).path }

  /// With its usual tries, rclone is silent for many minutes about a server that is down. A remote that
  /// limits its rate needs them, so only a failure that has another cause gets them all.
  func forecast(comparingContents: Bool) throws -> Forecast {
    guard !MirrorTool.isLocal(source) else {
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

  private func forecast(comparingContents: Bool, adding options: [String]) throws -> Forecast {
    var forecast = Forecast()
    func note(_ name: String, in list: Spool) throws {
      try Array((name + "\n").utf8).withUnsafeBytes { try list.append($0) }
    }
    // A source with no checksums would be compared by size alone, so the usual comparison is made too.
    let ways: [[String]] =
      comparingContents && !FileSystem.names(in: rules.destination).isEmpty ? [[], ["--checksum"]] : [[]]
    var listed: Set<Int> = []
    for way in ways {
      try call(
        [rules.deletion.deletesMissing && way.isEmpty ? "sync" : "copy", "--dry-run"] + options + way
          + bounds.exclusions.rcloneOptions + [
            "--", source, rules.destination,
          ]
      ) { entry in
        guard let name: String = entry["object"].string, let action: String = entry["skipped"].string,
          !bounds.exclusions.excludes(name),
          ways.count == 1 || listed.insert(Array(name.utf8).hashValue).inserted
        else { return }
        // The log can't carry such a name, so rclone can't be told it.
        guard !name.unicodeScalars.contains("\u{fffd}") else {
          return run.warn(
            Warning(
              "\(name.excerpt(200)) is left out, since its name is not UTF-8; `exclude` it, or use `via: rsync`",
              topic: "name " + name, about: .read))
        }
        if action == "copy" || action == "update modification time" { try note(name, in: toCopy) }
        if action == "delete" { try note(name, in: toDelete) }
        if action == "delete" { forecast.add(.removed, name) }
        if action == "copy" {
          forecast.add(FileSystem.exists("\(rules.destination)/\(name)") ? .updated : .added, name)
        }
      }
    }
    forecast.isChange = !forecast.changes.isEmpty
    forecast.hasWork = toCopy.size + toDelete.size > 0
    if forecast.changes.removed > 0 { forecast.before = try bounds.fileCount() }
    return forecast
  }

  func apply() throws -> Bool {
    // Removals come first, since a file may be in a new folder's way.
    if toDelete.size > 0 {
      try call(["delete", "--verbose", "--files-from-raw=-", "--", rules.destination], input: toDelete) {
        entry in
        guard entry["msg"].string == "Deleted", let name: String = entry["object"].string else { return }
        kept.count(.removed, name)
        try? FileSystem.remove(name, andEmptyFoldersUpTo: rules.destination)
      }
    }
    if toCopy.size > 0 {
      try call(["copy", "--verbose", "--files-from-raw=-", "--", source, staging], input: toCopy) { entry in
        if entry["msg"].string?.contains("Copied (") == true, let name: String = entry["object"].string {
          try land(name)
        }
      }
      // rclone logs some characters of a name as look-alikes, so those files are still here.
      for name in FileSystem.files(under: staging) { try land(name) }
    }
    return !run.changes.isEmpty
  }

  private func land(_ name: String) throws {
    let (staged, path): (String, String) = ("\(staging)/\(name)", "\(rules.destination)/\(name)")
    guard !name.split(separator: "/").contains(".."), let file: LocalFile = try? LocalFile(path: staged)
    else { return }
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
  }

  /// Hands each entry of rclone's log to `take`.
  private func call(
    _ arguments: [String], input: Spool? = nil, take: (JSON) throws -> Void
  ) throws {
    var lines = LineSplitter()
    var errors = ToolErrors()
    // A failed run is retried by the backoff, which also counts afresh.
    let options: [String] =
      [
        "--use-json-log", "--stats=0", "--retries=1", "--timeout=60s", "--ask-password=false",
      ] + run.job.bandwidthOptions
    let ending: Subprocess.Ending = try CommandRun.start(
      .program(["rclone"] + options + arguments), stage: .fetch, input: input, adding: Rclone.environment,
      in: run
    ) { channel, chunk in
      guard channel == .errors else { return }
      try lines.add(chunk) { line in
        let entry = JSON(parsing: line.utf8) ?? JSON(["level": "error", "msg": line])
        guard ["error", "critical", "fatal"].contains(entry["level"].string) else { return try take(entry) }
        let text: String = [entry["object"].string, entry["msg"].string].compactMap { $0 }.joined(
          separator: ": ")
        errors.add(text)
        Array((text + "\n").utf8).withUnsafeBytes(run.output.append)
      }
    }
    guard let fault: String = ending.fault else { return }
    throw errors.failure(of: .rclone, fault: fault, kind: .command)
  }
}
