import Fetch
import Model
import OS
import Running

/// Mirrors with rsync, which renames each file into place itself.
final class Rsync: MirrorProgram {
  /// What rsync's itemized lines add up to.
  private struct Tally {
    var forecast: Forecast = Forecast()

    /// Folders too, since rsync's own limit counts those.
    var deletions: Int = 0

    /// The files that are in a new folder's way, which rsync removes without a word.
    var displaced: [String] = []
  }

  private let ends: MirrorEnds
  private let rules: FileRules
  private let bounds: MirrorBounds
  private let kept: KeptFiles
  private let run: RunContext
  private var comparesContents: Bool = false
  private var planned: Tally = Tally()

  private static let networkCodes: Set<Int> = [5, 10, 12, 30, 35, 255]

  init(_ ends: MirrorEnds, rules: FileRules, bounds: MirrorBounds, kept: KeptFiles, run: RunContext) {
    self.ends = ends
    self.rules = rules
    self.bounds = bounds
    self.kept = kept
    self.run = run
  }

  func forecast(comparingContents: Bool) throws -> Forecast {
    // With nothing there to compare, checksums would only read the source twice.
    comparesContents = comparingContents && (ends.isPush || !FileSystem.names(in: ends.destination).isEmpty)
    planned = try dryRun()
    return planned.forecast
  }

  func apply() throws -> Bool {
    let limit: [String] = rules.deletion.deletesMissing ? ["--max-delete=\(planned.deletions)"] : []
    let staging: [String] = ends.isPush ? [] : ["--temp-dir=" + Staging(in: ends.destination).path]
    var reported = Tally()
    let hitLimit: Bool
    do {
      hitLimit = try call(staging + limit, isReal: true, into: &reported)
    } catch {
      if run.stop.reason == nil { recount(reported) }
      throw error
    }
    for name in planned.displaced { kept.count(.removed, name) }
    guard !hitLimit else {
      throw Failure(
        .persist, .guard, "more files left the source while it was being mirrored, and were not removed",
        hint: "the next run counts them again")
    }
    return reported.forecast.isChange
  }

  /// rsync lists a file when it is sent, so after an error only another look can tell which were written.
  private func recount(_ reported: Tally) {
    guard reported.forecast.hasWork, let left: Tally = try? dryRun() else { return }
    kept.count(only: reported.forecast.withoutCopies(in: left.forecast, of: planned.forecast))
    let stillThere: Set<String> = Set(left.displaced)
    for name in planned.displaced where !stillThere.contains(name) { kept.count(.removed, name) }
  }

  private func dryRun() throws -> Tally {
    var tally = Tally()
    var displaced: [String] = []
    var makesFolders: Bool = false
    // Given twice, the option lists the unchanged files too.
    try call(["--dry-run", "--itemize-changes", "--itemize-changes"], isReal: false, into: &tally) { name in
      makesFolders = true
      let path: String = Path.resolve("./" + name, from: ends.destination)
      if !ends.isPush, FileSystem.status(of: path, following: false)?.isFolder == false {
        displaced.append(name)
      }
    }
    if ends.isPush, makesFolders {
      // With this option, a folder is listed as new only if something else has its name.
      var existing = Tally()
      try call(["--dry-run", "--existing"], isReal: false, into: &existing) { displaced.append($0) }
    }
    for name in displaced { tally.forecast.add(.removed, name) }
    tally.forecast.before += displaced.count
    tally.displaced = displaced
    return tally
  }

  private func arguments(adding extra: [String], isReal: Bool) -> [String] {
    var options: [String] =
      [
        "--recursive", "--links", "--perms", "--times", "--no-motd", "--8-bit-output",
        "--out-format=%i %l %b %n",
      ] + extra
    if rules.deletion.deletesMissing { options.append("--delete-delay") }
    // The other side says nothing while it hashes a large file, which would pass for a dead connection.
    options +=
      comparesContents && !extra.contains("--existing") ? ["--checksum", "--timeout=1800"] : ["--timeout=60"]
    // By default rsync misses an edit that keeps the size and falls within the same second.
    if ends.isPush || FileSystem.keepsNanoseconds(at: ends.destination) {
      options.append("--modify-window=-1")
    }
    options += rules.arguments + bounds.exclusions.rsyncOptions + run.job.bandwidthOptions
    // A dry run makes no folder, and rsync can pretend only that the last one is there.
    let isReachable: Bool = isReal || ends.isPush || FileSystem.exists(Path.parent(of: ends.destination))
    let destination: String =
      isReachable ? ends.destination : Path.parent(of: run.environment.workFolder) + "/absent"
    return ["rsync"] + options + ["--"]
      + [ends.source, destination].map { $0.hasSuffix("/") || $0.hasSuffix(":") ? $0 : $0 + "/" }
  }

  /// Returns whether the limit on deletions held any back, where nothing else went wrong.
  @discardableResult private func call(
    _ extra: [String], isReal: Bool, into tally: inout Tally, onNewFolder: (String) -> Void = { _ in }
  ) throws -> Bool {
    var lines = LineSplitter()
    var errorLines = LineSplitter()
    var errors = ToolErrors(ownStarts: ["rsync", "@ERROR"])
    var hitLimit: Bool = false
    let ending: Subprocess.Ending = try CommandRun.start(
      .program(arguments(adding: extra, isReal: isReal)), stage: .fetch, adding: ["LC_ALL": "C"], in: run
    ) { channel, chunk in
      guard channel == .errors else {
        return lines.add(chunk) { take($0, into: &tally, isReal: isReal, onNewFolder) }
      }
      run.output.append(chunk)
      errorLines.add(chunk) { line in
        let isOfLimit: Bool = line.hasPrefix("Deletions stopped due to --max-delete")
        hitLimit = hitLimit || isOfLimit
        if !isOfLimit, !line.hasPrefix("file has vanished") { errors.add(line) }
      }
    }
    if ending.code == 24 { run.remark("some files vanished from the source while it was being mirrored") }
    // A dry run that couldn't read everything removes nothing, and the rest is still worth copying.
    let isPartial: Bool =
      !isReal && ending.code == 23 && (tally.forecast.isChange || planned.forecast.isChange)
      && !run.options.isDry
    guard let fault: String = ending.fault, ending.code != 24, ending.code != 25, !isPartial else {
      // The exit code for files that vanished hides the one for the limit.
      return hitLimit || ending.code == 25
    }
    throw errors.failure(
      of: "rsync", fault: fault, kind: Rsync.networkCodes.contains(ending.code ?? 0) ? .network : .command)
  }

  /// A line is eleven flags, a size, the bytes sent and a name. The first flag says what happened, the second
  /// to what. Asking for the bytes makes rsync print a file's line after it is sent, and not before.
  private func take(_ line: String, into tally: inout Tally, isReal: Bool, _ onNewFolder: (String) -> Void) {
    let flags: [UInt8] = Array(line.utf8.prefix(12))
    guard flags.count == 12, flags[11] == 32,
      let size: (before: String, after: String) = line.dropFirst(12).cut(at: " "),
      let path: String = size.after.cut(at: " ").map({ Rsync.unescaped($0.after) })
    else { return }
    var action: Change.Action?
    if line.hasPrefix("*deleting") {
      tally.deletions += 1
      action = line.hasSuffix("/") ? nil : .removed
    } else if "<>ch".utf8.contains(flags[0]), "fdL".utf8.contains(flags[1]) {
      if flags[1] != UInt8(ascii: "d") {
        action = flags[2] == UInt8(ascii: "+") ? .added : .updated
      } else if path != "./" {
        onNewFolder(String(path.dropLast()))
      }
    } else {
      guard flags[0] == UInt8(ascii: ".") else { return }
      tally.forecast.before += flags[1] == UInt8(ascii: "d") ? 0 : 1
      tally.forecast.hasWork = tally.forecast.hasWork || flags[2] != 32
      return
    }
    tally.forecast.hasWork = true
    tally.forecast.isChange = tally.forecast.isChange || path != "./"
    guard let action else { return }
    let name: String = path.hasSuffix("/") ? String(path.dropLast()) : path
    tally.forecast.add(action, name)
    tally.forecast.before += action == .added ? 0 : 1
    guard isReal else { return }
    kept.count(action, name)
    let bytes: Int = "<>".utf8.contains(flags[0]) ? Int(size.before.filter(\.isNumber)) ?? 0 : 0
    run.advance {
      $0.items = $0.items + (action == .removed ? 0 : 1)
      $0.bytes = $0.bytes + min(bytes, 1 << 50)
    }
  }

  /// rsync writes a control character as `\#012`.
  private static func unescaped(_ name: String) -> String {
    let parts: [Substring] = name.split(separator: "\\#", omittingEmptySubsequences: false)
    return parts.dropFirst().reduce(String(parts[0])) { text, part in
      guard part.count >= 3, let byte = UInt8(part.prefix(3), radix: 8) else { return text + "\\#" + part }
      return text + String(utf8: [byte]) + part.dropFirst(3)
    }
  }
}
