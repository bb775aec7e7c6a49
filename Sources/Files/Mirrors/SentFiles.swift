import Formats
import Model

/// The size and exact time that each file of a push had when it was sent. A remote that keeps whole seconds, or
/// no times, can't show an edit that kept the size.
struct SentFiles {
  private let kept: KeptFiles
  private var unsaved: [String: FileRecord?]

  /// Those that are yet to be sent.
  private var expected: [String: FileRecord?] = [:]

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
          let record = FileRecord(
            isOwned: true, source: "", sourceDigest: "", digest: "", stamp: stamp, validators: .absent)
          unsaved[name] = known == stamp ? .none : .some(record)
        }
      })
    self.unsaved = unsaved
    self.edited = edited
  }

  mutating func expect(_ name: String) {
    if let record: FileRecord? = unsaved.removeValue(forKey: name) { expected[name] = record }
  }

  mutating func confirm(_ name: String) {
    if let record: FileRecord? = expected.removeValue(forKey: name) { unsaved[name] = record }
  }

  mutating func save() throws {
    try kept.save(unsaved)
    unsaved = [:]
  }
}
