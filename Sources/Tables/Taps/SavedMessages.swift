import Bytes
import Formats
import Model
import OS
import Running

/// What a tap has sent that hasn't landed, kept in the work folder so that the next run goes on from its last
/// STATE. As a rule it is only a short cut: whatever can't be trusted in it is asked for again. But a tap that
/// follows a log lets the database forget what it has sent, so then it stays until it lands or a full read does.
///
/// The file's first line says which reading it belongs to. Then comes each run's output, after a mark. For a log
/// that line always stays, as the proof that no run has read past the stored state.
package final class SavedMessages {
  /// Finds how much of a file is worth keeping.
  private final class Survey: SingerReceiver {
    weak var reader: SingerReader?
    var state: String?
    var size: Int = 0
    var advancedAt: Instant?
    private var attempt: (state: String?, began: Instant?)

    init(from state: String?) { self.state = state }

    func take(_ message: SingerMessage) {
      if let began: Instant = SavedMessages.time(ofMark: message) { attempt = (state, began) }
      // From the state that it began with, the tap will send the same again.
      guard case .state(let text) = message, text != attempt.state ?? "{}", let reader else { return }
      state = text
      size = reader.size + reader.lineSize
      advancedAt = attempt.began
    }

    func stagings(for stream: String) -> [RecordStaging] { [] }
    func noteRecord(of stream: String, version: String?) {}
  }

  private let path: String
  private let database: String
  private var owner: String
  private var header: String?
  private let run: RunContext
  private var file: File?

  /// Of what earlier runs left, after the header.
  private var keptSize: Int = 0
  private var outputStart: Int = 0

  /// Whether the reading that it belongs to began with no state, and when.
  let isFull: Bool
  let beganAt: Instant
  private var followsLog: Bool

  private static let markType: String = "FRESHET_RUN"

  /// Takes up an unfinished reading that began where `stored` stands, unless a fuller one is needed.
  init(after stored: TapState, of table: TableJob, isFullDue isDue: Bool, at now: Instant, in run: RunContext)
    throws
  {
    self.run = run
    path = "\(run.environment.workFolder)/.freshet-\(run.job.name.signature).messages"
    database = table.database
    owner = SavedMessages.owner(after: stored, in: database, of: run)
    let old: LocalFile? = try? LocalFile(path: path)
    let line: [UInt8] = try old.map(SavedMessages.firstLine) ?? []
    let found: JSON = JSON(parsing: line) ?? .null
    let first: JSON = found["owner"].string == owner ? found : .null
    followsLog = found["log"].isTrue || stored.followsLog
    // Deletions from a log come only to a tap that has its state.
    let startsOver: Bool = run.options.isFull || run.options.allowsDelete && !followsLog
    // As after a restored backup, an edit that was undone, or the loss of the state folder.
    let mayHaveGap: Bool = followsLog && (first == .null || first["full"].isTrue)
    let isFull: Bool = isDue || startsOver || mayHaveGap
    if let old, !startsOver, followsLog || !run.options.isDry, first["full"].isTrue || !isFull,
      let began: Instant = first["began"].string.flatMap({ Instant(iso: $0) }), old.size > line.count
    {
      let survey = Survey(from: first["full"].isTrue ? nil : stored.state)
      try SavedMessages.look(
        through: ByteRange(of: old, range: line.count + 1..<old.size), with: survey, until: run.stop)
      // A state that the tap can no longer go on from must not hold the job for ever.
      if let advancedAt: Instant = survey.advancedAt,
        followsLog || now - advancedAt < SavedPages.shelfLife + run.job.timeout
      {
        header = String(utf8: line) + "\n"
        keptSize = survey.size
        self.isFull = first["full"].isTrue
        beganAt = began
        return
      }
    }
    self.isFull = isFull
    beganAt = now
  }

  private static func owner(after stored: TapState, in database: String, of run: RunContext) -> String {
    SHA256.hex(
      of: [stored.signature, database, run.job.name, stored.state, String(stored.commits)].json.text)
  }

  private static func firstLine(of file: LocalFile) throws -> [UInt8] {
    try file.prefix(1024).prefix { $0 != 10 }
  }

  /// Whether a file in the work folder is one that must stay however old it is.
  package static func isOfALog(at path: String) -> Bool {
    path.hasSuffix(".messages")
      && (try? JSON(parsing: firstLine(of: LocalFile(path: path))))?["log"].isTrue == true
  }

  /// Set if the message stands before one run's output.
  static func time(ofMark message: SingerMessage) -> Instant? {
    guard case .other(let line) = message, line["type"].string == markType else { return nil }
    return line["at"].string.flatMap { Instant(iso: $0) }
  }

  /// Hands over what earlier runs left, and drops it if it is at fault.
  func replay(to receiver: any SingerReceiver) throws {
    guard let start: Int = header?.utf8.count else { return }
    do {
      guard keptSize < run.job.maxSize else {
        throw Failure(
          .fetch, .data,
          "the tap hasn't got through after \(keptSize.asByteSize), which is all that `max_size` lets be kept, so that is dropped",
          hint: "mend what stops it, or raise `max_size` or `timeout`")
      }
      let reader = SingerReader(for: receiver)
      try ByteRange(of: LocalFile(path: path), range: start..<start + keptSize).forEachChunk(
        until: run.stop, reader.add)
    } catch let error where error is FormatError || error is Failure {
      if followsLog, !run.options.isDry { try FileSystem.write(newHeader(isFull: true), to: path) }
      giveUp()
      throw error
    }
  }

  /// Cuts off what isn't worth keeping, and starts this run's output.
  func begin(at now: Instant, followsLog isKnown: Bool) throws {
    followsLog = followsLog || isKnown
    // A log moves on in a dry run too.
    guard !run.options.isDry || followsLog && !run.options.isFull else { return }
    try FileSystem.makeFolder(run.environment.workFolder, private: true)
    let file = try File(updating: path)
    self.file = file
    try file.truncate(to: header.map { $0.utf8.count + keptSize } ?? 0)
    try file.write(
      (header == nil ? newHeader(isFull: isFull) : "")
        + JSON(["type": SavedMessages.markType, "at": now]).text + "\n")
    outputStart = try file.status().size
    if followsLog { try file.sync() }
  }

  private func newHeader(isFull: Bool) -> String {
    JSON(["owner": owner, "full": isFull, "began": beganAt, "log": followsLog]).text + "\n"
  }

  func append(_ chunk: UnsafeRawBufferPointer) throws { try file?.write(chunk) }

  /// Keeps only so much of this run's output.
  func cut(to size: Int) { try? file?.truncate(to: outputStart + size) }

  /// For messages that don't fit their tables, and would fail every run that went on from them.
  func giveUp() { if !followsLog, !run.options.isDry { FileSystem.remove(path) } }

  /// Call it once the messages have landed. If it fails, the next read is a full one.
  func settle(at landed: TapState) {
    guard !run.options.isDry else { return }
    followsLog = landed.followsLog
    guard followsLog else { return giveUp() }
    owner = SavedMessages.owner(after: landed, in: database, of: run)
    try? FileSystem.write(newHeader(isFull: false), to: path)
  }

  /// As far as it is whole.
  private static func look(through messages: any ByteStore, with survey: Survey, until stop: StopSignal)
    throws
  {
    let reader = SingerReader(for: survey)
    survey.reader = reader
    do {
      try messages.forEachChunk(until: stop, reader.add)
    } catch is FormatError {}
  }
}
