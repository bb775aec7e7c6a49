import Bytes
import Fetch
import Formats
import HTTP
import Model
import OS

/// Receives one file beside its destination, hashing it on the way. If it is cut off, it stays
/// there with a note of what it is the start of, and a later attempt asks only for the rest.
final class Download: BodySink {
  /// The server's answer to a request for the rest doesn't continue what is here.
  struct Mismatch: Error {}

  /// What makes a partial file safe to add to.
  private struct Promise {
    /// A strong ETag, or a date that is old enough to be one.
    let validator: String
    let total: Int?
  }

  let staged: StagedFile
  private let notePath: String
  private let source: String
  private let stop: StopSignal
  private var hasher: FileHasher
  private var promise: Promise?
  private var isNoted: Bool = false

  /// Whether it was put together from more than one reply.
  private(set) var isPieced: Bool = false

  var size: Int { hasher.size }

  /// `source` tells this download from one of another URL to the same place.
  init(to destination: String, beside place: String, source: String, access: Access, stop: StopSignal) throws
  {
    self.source = source
    self.stop = stop
    notePath = StagedFile.path(for: place, purpose: "resume")
    staged = try StagedFile(
      for: destination, at: StagedFile.path(for: place, purpose: "part"), resuming: true, access: access)
    hasher = try FileHasher(of: staged.file)
    guard staged.wasLeftOver else { return }
    let note: JSON =
      (try? FileSystem.readBytes(notePath, limit: 1 << 16)).flatMap { JSON(parsing: $0) } ?? .null
    isNoted = true
    promise =
      note["source"].string == source
      ? note["validator"].string.map { Promise(validator: $0, total: note["total"].integer) } : nil
    if promise == nil { try restart() }
  }

  deinit { if isNoted, !staged.isKept { FileSystem.remove(notePath) } }

  static func hasPart(for destination: String) -> Bool {
    FileSystem.exists(StagedFile.path(for: destination, purpose: "part"))
  }

  static func discardPart(for destination: String) {
    for purpose in ["resume", "part"] {
      FileSystem.remove(StagedFile.path(for: destination, purpose: purpose))
    }
  }

  /// Ranges count the bytes on the wire, so those must be the file's own.
  var requestHeaders: [Header] {
    [Header("Accept-Encoding", "identity")]
      + (promise.flatMap {
        size > 0 ? [Header("Range", "bytes=\(size)-"), Header("If-Range", $0.validator)] : nil
      } ?? [])
  }

  func begin(_ response: Response) throws {
    guard response.status == 206 else {
      try restart()
      // Without a `Date`, nothing shows that the file's date is old enough to trust.
      let date: String? = response["Date"] == nil ? nil : response.settledDate
      let validator: String? = response["ETag"].map { $0.hasPrefix("\"") ? $0 : nil } ?? date
      promise =
        response.isDecoded ? nil : validator.map { Promise(validator: $0, total: response.contentLength) }

      return
    }
    let numbers: [Int?] = (response["Content-Range"] ?? "").trimmingPrefix("bytes ").split {
      $0 == "-" || $0 == "/"
    }.map { Int($0) }
    guard let promise, numbers.count == 3, numbers[0] == size, let total: Int = numbers[2], total > 0,
      numbers[1] == total - 1, promise.total ?? total == total,
      response[promise.validator.hasPrefix("\"") ? "ETag" : "Last-Modified"] ?? promise.validator
        == promise.validator, !response.isDecoded
    else { throw Mismatch() }
    self.promise = Promise(validator: promise.validator, total: total)
    isPieced = true
  }

  func receive(_ bytes: UnsafeRawBufferPointer) throws {
    // A file that comes in one piece needs no note.
    if !isNoted, let promise, size + bytes.count != promise.total {
      FileSystem.remove(notePath)
      // Set first, so that a note that a full disk cuts short is cleared away too.
      isNoted = true
      try File(creating: notePath).write(
        JSON(["source": source, "validator": promise.validator, "total": promise.total]).text)
    }
    try staged.file.write(bytes)
    hasher.add(bytes)
  }

  func restart() throws {
    // The note goes first: it must never vouch for bytes of another version.
    if isNoted { FileSystem.remove(notePath) }
    promise = nil
    isNoted = false
    isPieced = false
    guard size > 0 else { return }
    try staged.file.truncate(to: 0)
    hasher = try FileHasher(of: staged.file)
  }

  /// Returns the digest.
  func finish() throws -> String {
    guard promise?.total ?? size == size else { throw Mismatch() }
    return try hasher.finishAsHex()
  }

  /// Leaves what has arrived for the next run, if that can build on it. A cancelled run leaves nothing.
  func suspend() {
    if isNoted, promise != nil, size > 0, stop.reason != .cancelled { staged.keep() }
  }
}
