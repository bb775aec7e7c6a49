import Formats
import Model
import OS

/// The size and exact time that each file had when rclone copied it. A remote that keeps whole seconds, or
/// no times, can't show an edit that kept the size.
struct SentFiles {
  private let kept: KeptFiles
  private var unsaved: [String: FileRecord?]

  /// Those that are yet to be sent.
  private var expected: [String: FileRecord?] = [:]

  private var savedAt: TimeSpan = SystemClock.steady()

  /// The files that have changed since they were sent.
  private(set) var edited: [String] = []

  init(of source: String, listedBy call: RcloneCall, adding options: [String], kept: KeptFiles) throws {
    self.kept = kept
    var unsaved: [String: FileRecord?] = kept.records.mapValues { _ in nil }
    var edited: [String] = []
    var lines = LineSplitter()
    try call(
      "lsjson", ["--recursive", "--files-only", "--no-mimetype"] + options + ["--", source],
      onOutput: { chunk in
        lines.add(chunk) { line in
          guard let entry = JSON(parsing: line.utf8.dropLast(line.hasSuffix(",") ? 1 : 0)),
            let name: String = entry["Path"].string
          else { return }
          // By its instant, since rclone writes it in the zone of the day.
          let time: String = entry["ModTime"].string ?? ""
          let fraction: Substring = time.drop { $0 != "." }.prefix { $0 == "." || $0.isNumber }
          let stamp: String = "\(entry["Size"].text) \(Instant(iso: time)?.milliseconds ?? 0) \(fraction)"
          let known: String? = kept.records[name]?.stamp
          if known != nil, known != stamp { edited.append(name) }
          unsaved[name] = known == stamp ? .none : .some(SentFiles.record(stamp: stamp))
        }
      })
    self.unsaved = unsaved
    self.edited = edited
  }

  /// Until it is confirmed, the destination may hold either version.
  mutating func expect(_ name: String) {
    expected[name] = .some(unsaved[name] ?? kept.records[name])
    unsaved[name] = SentFiles.record(stamp: "")
  }

  /// What isn't saved when a run is killed is only sent again.
  mutating func confirm(_ name: String) throws {
    if let record: FileRecord? = expected.removeValue(forKey: name) { unsaved[name] = record }
    if SystemClock.steady() >= savedAt + .seconds(1) { try save() }
  }

  mutating func save() throws {
    try kept.save(unsaved)
    (unsaved, savedAt) = ([:], SystemClock.steady())
  }

  private static func record(stamp: String) -> FileRecord {
    FileRecord(isOwned: false, source: "", sourceDigest: "", digest: "", stamp: stamp, validators: .absent)
  }
}
