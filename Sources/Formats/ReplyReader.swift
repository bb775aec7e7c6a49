import Bytes
import Model
import OS

/// The way in: works out a reply's encoding, format and layout, and hands it to that format's reader.
package struct ReplyReader {
  private let text: ReplyText
  private let opening: Opening
  private let rows: StagedRows
  private var order: ReadingOrder
  private var reading: Reading = Reading()

  package static func read(
    _ reply: Reply, as order: ReadingOrder, into rows: StagedRows, until stop: StopSignal
  ) throws -> Reading {
    let (text, opening): (ReplyText, Opening) = try DataCheck.text(
      of: reply, options: order.options, until: stop)
    var reader: ReplyReader = ReplyReader(text: text, opening: opening, rows: rows, order: order)
    try reader.read(reply)
    return reader.reading
  }

  private init(text: ReplyText, opening: Opening, rows: StagedRows, order: ReadingOrder) {
    (self.text, self.opening, self.rows, self.order) = (text, opening, rows, order)
    reading.warnings = text.warning.map { [Warning($0, topic: "encoding")] } ?? []
  }

  private mutating func read(_ reply: Reply) throws {
    let detected: Format? = opening.format(name: reply.name, mediaType: reply.mediaType)
    let format: Format? = order.options.format ?? order.knownShape?.format ?? detected
    do {
      switch format {
      case .json, .jsonl: try readJSON(takesLines: format == .jsonl)
      case .csv, nil: try readCSV(isCertain: format != nil)
      case .xml: try XMLFormat.read(text, as: order, into: rows, noting: &reading)
      case .feed: try FeedFormat.read(text, as: order, into: rows, noting: &reading)
      }
    } catch let mismatch as ShapeMismatch {
      let isRemembered: Bool = order.knownShape != nil && order.options.records == nil
      reading.mismatch = FormatError(
        "the reply has \(mismatch.found); it begins \(opening.excerpt)",
        hint: isRemembered
          ? "earlier replies had another shape; if the source has changed for good, set `records` or `format`"
          : "check `records` and `format`")
    }
  }

  private mutating func readJSON(takesLines: Bool) throws {
    let given: Shape =
      order.knownShape
      ?? Shape(
        format: takesLines ? .jsonl : .json, records: order.options.records ?? (takesLines ? "." : nil))
    let guess: JSONLayout.Guess =
      given.records == nil
      ? try JSONLayout.guess(JSONStream(text.window(size: order.windowSize)), order: order)
      : JSONLayout.Guess(shape: given, isSure: true)
    let shape: Shape = guess.shape
    reading.warnings += guess.warning.map { [Warning($0, topic: "records")] } ?? []

    let isOneList: Bool = opening.bytes.first == UInt8(ascii: "[") && opening.isPlainlyJSON
    order.takesLines =
      takesLines && order.options.records == nil && (order.options.format == .jsonl || !isOneList)
    let reader: JSONReader = try JSONReader(
      text.window(size: order.windowSize), order: order, records: shape.records,
      isListed: shape.isListed, rows: rows)
    defer { reading.envelope = reader.envelope }
    try reader.read()
    if guess.isSure {
      reading.shape = Shape(format: shape.format, records: shape.records, isListed: reader.isListed)
    }
  }

  private mutating func readCSV(isCertain: Bool) throws {
    if opening.isPlainlyJSON, order.options.header == .firstRow {
      throw ShapeMismatch(found: "JSON where CSV should be")
    }
    let dialect: CSVDialect = try CSVDialect(of: text, order: order)
    let before: Int = rows.count
    let headings: [String] = try CSVReader(
      text.window(size: order.windowSize), dialect: dialect, order: order, rows: rows
    ).read()
    guard isCertain || headings.count > 1 || rows.count > before else {
      throw FormatError(
        "the reply is one line of text, not data: \(opening.excerpt)",
        hint: "if it is a table with no rows, set `format: csv`")
    }
    reading.warnings += dialect.warning.map { [Warning($0, topic: "skip")] } ?? []
    if isCertain || rows.count > before { reading.shape = Shape(format: .csv) }
  }
}
