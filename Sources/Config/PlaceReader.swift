import Model
import OS

/// Reads the keys that name a place on this machine for a job to write. Nearly any text is a valid
/// file name, so what was meant as something else is refused here, or it would quietly become one.
enum PlaceReader {
  static let usualDatabase: String = "data.db"
  private static let otherDatabases: Set<String> = [
    "duckdb", "ddb", "mdb", "accdb", "parquet", "xlsx", "csv",
  ]

  /// Those of libpq, ODBC and .NET.
  private static let connectionKeywords: Set<String> = [
    "host", "hostaddr", "server", "port", "dbname", "database", "user", "username", "uid", "password", "pwd",
    "service", "sslmode", "driver", "dsn",
  ]

  /// The path is returned even with a problem, so that the rest of the job is still checked.
  static func path(_ entry: Entry, from folder: String) -> String? {
    guard let text: String = entry.text() else { return nil }
    let asLocal: String = "for a local name, start it with ./"
    checkPlaceholders(in: entry)
    if entry.key == "database", isRemote(entry) || isConnectionString(text) {
      entry.complain(
        "must be the path of a SQLite file, or a postgresql:// URL",
        fix: "for another database, copy from that file with a `run` job; \(asLocal)")
    } else if isRemote(entry) {
      entry.complain(
        "must be a path on this machine",
        fix: "to send files elsewhere, push their folder with `from` and `folder`; \(asLocal)")
    }
    return Path.resolve(text, from: folder)
  }

  static func checkPlaceholders(in entry: Entry) {
    guard let template: Template = entry.template() else { return }
    if template.description.hasPrefix("$"), !template.description.hasPrefix("${") {
      entry.complain("can't have a placeholder without braces", fix: "write it like ${HOME}/data")
    }
    for part in template.parts {
      if case .file = part, entry.key == "database" {
        entry.complain(
          "can have a ${file:…} placeholder only for a postgresql:// URL",
          fix: "check that the file is there, and holds one")
      } else if case .file = part {
        entry.complain("can't have a ${file:…} placeholder", fix: "use a variable, or a symbolic link")
      } else if case .date = part, entry.key != "file" {
        entry.complain("can't have a date placeholder", fix: "only `file` can")
      }
    }
  }

  /// Pasted from a crontab, it would be one name that each run overwrites.
  static func checkHasNoShellDate(_ entry: Entry) {
    let parts: [Template.Part] = entry.node.scalar.flatMap { try? Template(parsing: $0) }?.parts ?? []
    for case .literal(let text) in parts where ["$(", "`", "%F", "%Y"].contains(where: text.contains) {
      entry.complain("is a name, which no shell expands", fix: "write a date like ${date:%F}")
    }
  }

  static func isRemote(_ entry: Entry) -> Bool {
    let parts: [Template.Part] = entry.node.scalar.flatMap { try? Template(parsing: $0) }?.parts ?? []
    return isRemote(parts.map { if case .literal(let text) = $0 { text } else { "00" } }.joined())
  }

  /// As `host=db user=me`. A path may start so too, as `host=web1/data.db` does.
  static func isConnectionString(_ text: String) -> Bool {
    guard !text.hasPrefix("./"), !text.hasPrefix("/") else { return false }
    let lowered: String = text.lowercased().replacing(" =", with: "=")
    let keys: [String] = lowered.split(whereSeparator: "; ".contains).compactMap {
      String($0).cut(at: "=")?.before
    }
    let isLikeAPath: Bool =
      lowered.contains("/") && !lowered.contains("=/")
      || [".db", ".sqlite", ".sqlite3"].contains(where: lowered.hasSuffix)
    return keys.contains(where: connectionKeywords.contains) && (keys.count > 1 || !isLikeAPath)
  }

  /// For a `file` that `path` has read. Nil unless it has a date.
  static func datedFile(_ entry: Entry, from folder: String) -> DatedFile? {
    guard let text: String = entry.node.scalar, let template: Template = try? Template(parsing: text),
      template.parts.contains(where: { if case .date = $0 { true } else { false } }),
      let start: String = text.cut(at: "${date")?.before
    else { return nil }
    let fixed: Substring = start.lastIndex(of: "/").map { start[...$0] } ?? ""
    return (try? Template(parsing: String(text.dropFirst(fixed.count)))).map {
      DatedFile(folder: Path.resolve(String(fixed), from: folder), name: $0)
    }
  }

  /// Nil unless it is a `database` on one.
  static func server(_ entry: Entry) -> Template? {
    entry.namesServer || entry.node.scalar?.isPostgresAddress == true ? entry.template() : nil
  }

  static func database(_ entry: Entry?, from folder: String) -> String {
    guard let entry, let path: String = path(entry, from: folder) else {
      return Path.resolve(usualDatabase, from: folder)
    }
    if let suffix: String = Path.name(of: path).split(separator: ".").dropFirst().last?.lowercased(),
      otherDatabases.contains(suffix), !isSQLite(path)
    {
      entry.complain("would be a SQLite file, not a .\(suffix) one", fix: "end its name in .db or .sqlite")
    }
    return path
  }

  /// For the `from` of a job that keeps one file, which neither rsync nor rclone serves.
  static func checkIsNotRemote(_ source: Entry, holding location: Template, from folder: String) {
    let start: String = location.parts.map { if case .literal(let text) = $0 { text } else { "/" } }.joined()
    guard location.description.urlScheme == nil, isRemote(start),
      !FileSystem.exists(Path.resolve(location.description, from: folder))
    else { return }
    source.complain(
      "names another machine, which works only with `folder`",
      fix: "mirror its folder, or fetch it with `run`; for a local name, start it with ./")
  }

  /// As `host:path` or a URL. A colon in a time of day, or before a space, is part of a name.
  private static func isRemote(_ text: String) -> Bool {
    guard !MirrorTool.isLocal(text), let parts: (before: String, after: String) = text.cut(at: ":") else {
      return false
    }
    let isTime: Bool =
      parts.before.utf8.last?.isDigit == true && parts.after.utf8.prefix(while: \.isDigit).count == 2
    return !isTime && !parts.after.hasPrefix(" ")
  }

  /// A database with a log may be open in this process, and to close it as a file would drop SQLite's locks.
  private static func isSQLite(_ path: String) -> Bool {
    let real: String = FileSystem.realPath(path)
    guard let status: FileStatus = FileSystem.status(of: real), status.isRegular else { return false }
    guard status.size > 0, !FileSystem.exists(real + "-wal"), !FileSystem.exists(real + "-journal") else {
      return true
    }
    var start: [UInt8] = Array(repeating: 0, count: 16)
    _ = try? start.withUnsafeMutableBytes { try File(reading: real).read(into: $0) }
    return start.elementsEqual("SQLite format 3\0".utf8)
  }
}
