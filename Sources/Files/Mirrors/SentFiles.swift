import Bytes
import Formats
import Model
import OS

/// The size and time that each file had when rclone copied it. A remote that keeps whole seconds, or no times,
/// can't show an edit that kept the size.
struct SentFiles {
  private let kept: KeptFiles
  private var unsaved: [String: FileRecord?]

  /// The notes that hold once their files are sent, or found to be the same.
  private var expected: [String: FileRecord?] = [:]

  private var savedAt: TimeSpan = SystemClock.steady()

  /// The files that differ from their copies.
  private(set) var edited: [String] = []

  /// Those of which only the content can tell.
  private(set) var doubted: [String] = []

  /// A tick of the coarsest file system, and some difference between two clocks.
  private static let slack: TimeSpan = .seconds(5)

  /// Ends the note of a file that another write could leave with the same time.
  private static let unsettled: String = "?"

  init(
    between ends: MirrorEnds, traits: RemoteTraits, doubtingAll: Bool, listedBy call: RcloneCall,
    adding options: [String], kept: KeptFiles
  ) throws {
    self.kept = kept
    unsaved = kept.records.mapValues { _ in nil }
    let (startedAt, isFromRemote): (Instant, Bool) = (SystemClock.now(), !MirrorTool.isLocal(ends.source))
    let route = String(SHA256.hex(of: [ends.source, ends.destination].json.text).prefix(12))
    var lines = LineSplitter()
    try call(
      "lsjson", ["--recursive", "--files-only", "--no-mimetype"] + options + ["--", ends.source],
      onOutput: { chunk in
        lines.add(chunk) { line in
          guard let entry = JSON(parsing: line.utf8.dropLast(line.hasSuffix(",") ? 1 : 0)),
            let name: String = entry["Path"].string
          else { return }
          // By its instant, since rclone writes it in the zone of the day.
          let written: String = entry["ModTime"].string ?? ""
          let time: Instant = Instant(iso: written) ?? Instant(milliseconds: 0)
          let fraction: Substring = written.drop { $0 != "." }.prefix { $0 == "." || $0.isNumber }
          let stamp: String = "\(entry["Size"].text) \(time.milliseconds) \(fraction)"
          let isRecent: Bool =
            isFromRemote && time > startedAt - SentFiles.slack && time < SystemClock.now() + SentFiles.slack
          let stray: String? =
            ends.isPush || traits.hasTimes
            ? nil : SentFiles.stamp(of: "\(ends.destination)/\(name.fromRclone)", unlessDated: time)
          let note: FileRecord = SentFiles.record(
            stamp: isRecent ? stamp + SentFiles.unsettled : stamp, route: route, stray: stray)
          let known: FileRecord? = kept.records[name]
          unsaved[name] = known == note ? .none : .some(note)
          if let known, ![stamp, stamp + SentFiles.unsettled].contains(known.stamp) {
            return noteEdit(of: name)
          }
          let isProven: Bool =
            known.map {
              $0.stamp == stamp && $0.sourceDigest == route && (stray == nil || stray == $0.source)
            }
            ?? (ends.isPush ? traits.hasTimes || traits.sharesChecksums : stray == nil)
          if doubtingAll || !isProven { doubt(name) }
        }
      })
  }

  /// A copy gets the time that its source is listed with, so one with another was written by someone else.
  private static func stamp(of path: String, unlessDated time: Instant) -> String? {
    guard let copy: FileStatus = FileSystem.status(of: path) else { return nil }
    return (time - .seconds(2)...time + .seconds(1)).contains(copy.modifiedAt) ? nil : copy.stamp
  }

  /// Its old note stands until it has been compared.
  mutating func doubt(_ name: String) {
    guard expected[name] == nil else { return }
    doubted.append(name)
    expected[name] = .some(unsaved.removeValue(forKey: name) ?? kept.records[name])
  }

  mutating func noteEdit(of name: String) {
    edited.append(name)
    expect(name)
  }

  /// Until it is confirmed, the destination may hold either version.
  mutating func expect(_ name: String) {
    if expected[name] == nil { expected[name] = .some(unsaved[name] ?? kept.records[name]) }
    unsaved[name] = SentFiles.record(stamp: "")
  }

  /// What isn't saved when a run is killed is only sent, or compared, again.
  mutating func confirm(_ name: String) throws {
    if let record: FileRecord? = expected.removeValue(forKey: name) { unsaved[name] = record }
    if SystemClock.steady() >= savedAt + .seconds(1) { try save() }
  }

  mutating func save() throws {
    try kept.save(unsaved)
    (unsaved, savedAt) = ([:], SystemClock.steady())
  }

  /// `route` stands for the two ends, and `stray` is the stamp of a local copy that has another time than its source.
  private static func record(stamp: String, route: String = "", stray: String? = nil) -> FileRecord {
    FileRecord(
      isOwned: false, source: stray ?? "", sourceDigest: route, digest: "", stamp: stamp, validators: .absent)
  }
}
