import Bytes
import HTTP
import Model
import OS
import Running

/// Opening the files on this machine that a job reads.
package enum LocalFiles {
  /// Nil unless it is a path, or a `file://` URL.
  package static func path(of location: String, from folder: String) -> String? {
    guard let scheme: String = location.urlScheme else { return Path.resolve(location, from: folder) }
    return scheme == "file"
      ? Path.resolve(
        String(location.dropFirst("file://".count).trimmingPrefix("localhost")).percentDecoded, from: folder)
      : nil
  }

  /// Nil unless the location is a path with a wildcard in it.
  package static func pattern(_ location: String, from folder: String) -> FilePattern? {
    FilePattern.hasWildcard(location)
      ? path(of: location, from: FilePattern.escaping(folder)).map(FilePattern.init) : nil
  }

  /// A file whose name is the pattern's very text wins.
  package static func pattern(_ location: String, unlessFileIsAt literal: String, from folder: String)
    -> FilePattern?
  {
    pattern(location, from: folder).flatMap {
      path(of: literal, from: folder).map(FileSystem.exists) == true ? nil : $0
    }
  }

  /// Office leaves a file such as `~$a.xlsx` beside each that it has open.
  package static func matches(of pattern: FilePattern, until stop: StopSignal) throws -> [String] {
    try pattern.files(until: stop).filter { !Path.name(of: $0).hasPrefix("~$") }
  }

  /// Reads a local file, again if something wrote to it meanwhile.
  package static func readingSteadily<Value>(
    _ location: String, in run: RunContext, _ read: (LocalFile) throws -> Value
  ) throws -> Value {
    for _ in 1...3 {
      let file: LocalFile = try open(location, in: run)
      let attempt: Result<Value, any Error> = Result { try read(file) }
      if !file.hasChanged { return try attempt.get() }
      try run.stop.sleep(TimeSpan(milliseconds: 200))
    }
    throw Failure(
      .fetch, .data, "\(location) kept changing while it was read",
      hint: "have its writer make a new file and rename that into place")
  }

  package static func open(_ location: String, in run: RunContext) throws -> LocalFile {
    guard let path: String = path(of: location, from: run.environment.folder) else {
      throw Failure(
        .fetch, .config, "\(location.excerpt(200)) can't be read", hint: "use http, https or a local path")
    }
    // Such a copy would lack the latest commits. And if the database is one of freshet's, closing the
    // file would drop SQLite's locks on it for the whole process, and other programs could corrupt it.
    guard !OpenDatabases.isInUse(path) else {
      throw Failure(
        .fetch, .config, "\(path) belongs to a SQLite database that is in use",
        hint: "copy it with `run: sqlite3 FILE \".backup COPY\"`")
    }
    let file = try LocalFile(path: path)
    guard file.status.isRegular else {
      throw Failure(
        .fetch, .config, "\(path) is not a regular file",
        hint: file.status.isFolder
          ? "for a table of the files in it, use a pattern such as \(location.excerpt(200))/*.csv"
          : "to read a pipe, use `run` with `cat`")
    }
    try run.checkSize(file.size)
    run.advance { $0.bytes += file.size }
    return file
  }
}
