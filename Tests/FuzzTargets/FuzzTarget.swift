import Bytes
import Config
import Formats
import HTTP
import Model
import OS
import Postgres
import Running
import Sync
import Tables

/// A reader of other people's bytes. Each may refuse its input, but must neither trap nor hang, and
/// what it accepts must hold together. libFuzzer drives these, and so does a seeded test.
package enum FuzzTarget: String, CaseIterable, Sendable {
  case json
  case csv
  case xml
  case html
  case workbook
  case marks
  case pattern
  case config
  case duration
  case cron
  case window
  case link
  case manifest
  case env
  case singer
  case query

  private static let seasons = Zone { .minutes($0.minute / 262_800 % 2 == 0 ? 0 : 60) }

  /// Returns what is wrong, if anything is.
  package func check(_ input: [UInt8]) -> String? {
    let text = String(utf8: input)
    switch self {
    case .json:
      _ = input.withUnsafeBufferPointer(TypeLimits.fitsJSONB)
      return checkRecords(input)
    case .csv, .xml: return checkRecords(input)
    case .html: return checkGrid(input, as: .html)
    case .workbook: return checkGrid(StoredZip.workbook(of: input), as: .xlsx)
    case .marks:
      let marks = RequestMarks(columns: ["a", "n"], values: [#"x"}\{n}"#.stored, .integer(5)])
      guard let filled = try? marks.filling(body: text, type: "application/json") else { return nil }
      return JSON(parsing: input) == nil || JSON(parsing: filled.utf8) != nil ? nil : "a value has broken out"
    case .pattern:
      let name = String(text.prefix(200)).filter { $0 != "\0" }
      _ = FilePattern(name).matches("a/.b/c1.csv") && FilePattern(name).mayLead(through: "a")
      let exact = FilePattern.escaping(name)
      return !FilePattern.hasWildcard(exact) && FilePattern(exact).matches(name)
        ? nil : "a name isn't escaped"
    case .config:
      guard let config = try? Config.parse(input, path: "/nowhere/freshet.yaml") else { return nil }
      return Set(config.jobs.map(\.name)).count == config.jobs.count ? nil : "two jobs have one name"
    case .duration:
      _ = (
        ClosedRange<TimeSpan>(parsing: text)?.written, Instant(iso: text)?.iso, Instant(httpDate: text)?.iso
      )
      _ = DateOffset(parsing: text)?.applied(to: Instant(minute: 29_000_000), in: Zone { _ in .zero })
      guard let span = TimeSpan(parsing: text) else { return nil }
      return TimeSpan(parsing: span.description) == span ? nil : "\(span.brief) doesn't read back"
    case .cron:
      guard let cron = try? Cron(parsing: text) else { return nil }
      let now = Instant(minute: input.reduce(0) { ($0 * 31 + Int($1)) % 60_000_000 })
      return cron.next(after: now, in: Self.seasons) ?? now > now && cron.longestGap > .zero
        ? nil : "no next slot"
    case .window:
      guard let window = try? Window(parsing: text.lines) else { return nil }
      let now = Instant(minute: input.reduce(0) { ($0 * 31 + Int($1)) % 60_000_000 })
      let opening = window.opening(from: now, in: Self.seasons)
      return opening >= now && window.isOpen(at: opening, in: Self.seasons) ? nil : "it doesn't open"
    case .link:
      let url = URL(LinkHeader.next(in: text) ?? text, relativeTo: URL("https://example.com/a/b?c=d"))
      return url?.setting([("page", text)]).text.isWebAddress == false ? "it leaves the web" : nil
    case .manifest:
      let entries = (try? Manifest.read(Payload(body: Self.spool(input)), until: Self.stop)) ?? []
      return entries.allSatisfy { $0.sha256?.isSHA256 != false } ? nil : "a digest is malformed"
    case .singer:
      let whole = try? SingerTranscript.of(input, inChunksOf: max(1, input.count))
      return (try? SingerTranscript.of(input, inChunksOf: 1 + input.count % 13)) == whole
        ? nil : "the messages depend on where the output is cut"
    case .query:
      let marks = QueryMarks(in: text)
      _ = (marks.numbered, marks.allowsForNull)
      return marks.pieces.joined(separator: QueryMarks.mark).utf8.elementsEqual(text.utf8)
        ? nil : "the query is changed"
    case .env:
      guard let variables = try? EnvFile.parse(text, path: ".env") else { return nil }
      // A CR before a line's end would be taken for part of that.
      let plain = variables.filter { !$0.value.utf8.contains(13) }
      let quoted = plain.map { name, value in
        "\(name)='" + String(utf8: value.utf8.flatMap { $0 == 39 ? Array(#"'\''"#.utf8) : [$0] }) + "'\n"
      }
      return (try? EnvFile.parse(quoted.joined(), path: ".env")) == plain ? nil : "a value doesn't read back"
    }
  }

  private static let stop = StopSignal()

  private static func spool(_ bytes: [UInt8]) throws -> Spool {
    let spool = Spool(in: "/tmp")
    try bytes.withUnsafeBytes { try spool.append($0) }
    return spool
  }

  /// The records must be the same wherever the buffer is cut. The input's length picks the job's keys.
  private func checkRecords(_ input: [UInt8]) -> String? {
    var order = ReadingOrder(options: ReadingOptions())
    let variant = input.count % 10
    let formats: [Format?] = self == .json ? [.json, .jsonl] : self == .csv ? [.csv, .csv] : [.xml, .feed]
    order.options.format = variant == 0 ? nil : formats[variant < 6 ? variant % 2 : 0]
    order.options.flattens = variant == 2
    if variant == 3 {
      order.options.columns = [.init(name: "a", path: "a"), .init(name: "b", path: "b.0.c")]
    }
    if variant == 4 { (order.options.records, order.envelopePaths) = ("data", ["next", "data.0.a"]) }
    if variant == 5 { (order.key, order.options.header, order.options.decimal) = (["a"], .absent, 44) }
    if variant == 6 {
      (order.options.records, order.options.nameColumn, order.options.quote) = ("*", "k", .backslash)
    }
    if variant == 7 {
      (order.options.comment, order.options.footer, order.options.header) = (.character(35), 1, .firstRow)
    }
    if variant == 8 { (order.options.arrangement, order.options.thousands) = (.columns, .character(32)) }
    if variant == 9 { (order.options.header, order.options.records) = (.path("columns"), "rows") }
    let whole = try? Self.records(input, order)
    order.windowSize = 16 + input.count % 13
    return (try? Self.records(input, order)) == whole ? nil : "the records depend on where the buffer is cut"
  }

  /// The length picks the job's keys here too.
  private func checkGrid(_ input: [UInt8], as format: Format) -> String? {
    var order = ReadingOrder(options: ReadingOptions())
    order.options.format = format
    let variant = input.count % 6
    if variant == 1 { (order.options.header, order.options.skip) = (.names(["a", "b", "c"]), 1) }
    if variant == 2 { (order.options.header, order.options.comment) = (.absent, .character(35)) }
    if variant == 3 { (order.key, order.options.footer) = (["a"], 1) }
    if variant == 4 { order.options.columns = [.init(name: "x", path: "b")] }
    if variant == 5, format == .html { order.options.records = "2" }
    let first = try? Self.records(input, order)
    return (try? Self.records(input, order)) == first ? nil : "two reads differ"
  }

  private static func records(_ input: [UInt8], _ order: ReadingOrder) throws -> [[UInt8]] {
    let rows = try Implementations.standard.payloadReader.read(
      Payload(body: spool(input)), as: order, into: StagedRows(workFolder: "/tmp", stop: stop), until: stop
    ).rows
    var cells = rows.fields.map { Array($0.name.utf8) }
    let cursor = try rows.cursor()
    while try cursor.next() { cells += cursor.cells.map { [$0.kind.rawValue] + $0.bytes } }
    return cells
  }
}
