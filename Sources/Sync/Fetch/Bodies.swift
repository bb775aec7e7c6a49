import Bytes
import Dispatch
import Formats
import HTTP
import Model
import OS
import SQLite

/// Opening, hashing and unpacking what a source holds.
enum Bodies {
  /// Nil unless it is a path, or a `file://` URL.
  static func localPath(_ location: String, from folder: String) -> String? {
    guard let scheme: String = location.urlScheme else { return Path.resolve(location, from: folder) }
    return scheme == "file"
      ? Path.resolve(
        String(location.dropFirst("file://".count).trimmingPrefix("localhost")).percentDecoded, from: folder)
      : nil
  }

  /// Reads a local file, again if something wrote to it meanwhile.
  static func readingSteadily<Value>(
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

  static func open(_ location: String, in run: RunContext) throws -> LocalFile {
    guard let path: String = localPath(location, from: run.workplace.folder) else {
      throw Failure(
        .fetch, .config, "\(location.excerpt(200)) can't be read", hint: "use http, https or a local path")
    }
    // Such a copy would lack the latest commits. And if the database is one of freshet's, closing the
    // file would drop SQLite's locks on it for the whole process, and other programs could corrupt it.
    guard !Database.isInUse(path) else {
      throw Failure(
        .fetch, .config, "\(path) belongs to a SQLite database that is in use",
        hint: "copy it with `run: sqlite3 FILE \".backup COPY\"`")
    }
    let file = try LocalFile(path: path)
    guard file.status.isRegular else {
      throw Failure(
        .fetch, .config, "\(path) is not a regular file",
        hint: "to read a pipe or many files, use `run` with `cat`")
    }
    try run.checkSize(file.size)
    run.advance { $0.bytes += file.size }
    return file
  }

  /// Returns a body's digest and, unless that is `old`, what `read` makes of the body. A large body is
  /// hashed on another core meanwhile, and `read` is stopped if it turns out to be needless.
  static func digesting<Value>(
    _ body: any Body, skipping old: String?, overlaps: Bool, in run: RunContext,
    _ read: (RunContext) throws -> Value
  ) throws -> (String, Value?) {
    guard overlaps, body.size > 4 << 20 else {
      let digest: String = try SHA256.hex(of: body, until: run.stop)
      return (digest, digest == old ? nil : try read(run))
    }
    let branch: RunContext = run.branch()
    let hashed: Locked<Result<String, any Error>> = Locked(.success(""))
    let queue = DispatchQueue(label: "freshet.digest")
    // Both threads only read the body, each at its own offsets.
    nonisolated(unsafe) let shared: any Body = body
    queue.async {
      let digest: Result<String, any Error> = Result { try SHA256.hex(of: shared, until: run.stop) }
      hashed.withLock { $0 = digest }
      if old != nil, (try? digest.get()) == old { branch.stop.raise(.cancelled) }
    }
    let value: Result<Value, any Error> = Result { try read(branch) }
    let digest: String = try queue.sync { try hashed.withLock { try $0.get() } }
    return (digest, digest == old ? nil : try value.get())
  }

  static func decompressed(_ body: any Body, in run: RunContext) throws -> any Body {
    try Implementations.standard.payloadReader.content(of: Payload(body: body), by: run.unpacking).body
  }
}
