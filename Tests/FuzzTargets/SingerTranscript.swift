import Formats
import Model
import OS

/// All that a reader makes of a tap's output. The stream `a` is wanted, and no other.
final class SingerTranscript: SingerReceiver {
  private let staging: RecordStaging
  private var lines: [[UInt8]] = []

  static func of(_ input: [UInt8], inChunksOf size: Int) throws -> [[UInt8]] {
    let transcript = try SingerTranscript()
    let reader = SingerReader(for: transcript)
    for start in stride(from: 0, to: input.count, by: size) {
      try input[start...].prefix(size).withUnsafeBytes(reader.add)
    }
    try reader.finish()
    let cursor = try transcript.staging.finish(keeping: [
      min(1, transcript.staging.count)..<transcript.staging.count
    ]).rows.cursor()
    while try cursor.next() { transcript.lines += cursor.cells.map { [$0.kind.rawValue] + $0.bytes } }
    return transcript.lines
  }

  private init() throws {
    staging = try RecordStaging(
      as: ReadingOrder(options: ReadingOptions()), workFolder: "/tmp", stop: StopSignal())
    try staging.noteOmissions(among: ["id", "v"])
  }

  func take(_ message: SingerMessage) { lines.append(Array("\(message)".utf8)) }
  func stagings(for stream: String) -> [RecordStaging] { stream == "a" ? [staging] : [] }
  func noteRecord(of stream: String, version: String?) {
    lines.append(Array("\(stream) \(version ?? "") \(staging.count)".utf8))
  }
}
