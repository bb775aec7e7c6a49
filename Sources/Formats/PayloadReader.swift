import Bytes
import Model
import OS

/// The way in: works out a reply's encoding, format and layout, and hands it to that format's reader.
package struct PayloadReader {
  private let text: PayloadText
  private let opening: Opening
  private let rows: StagedRows
  private let order: ReadingOrder
  private var reading: Reading = Reading()

  package static func read(
    _ reply: Payload, as order: ReadingOrder, into rows: StagedRows, until stop: StopSignal
  ) throws -> Reading {
    let (text, opening): (PayloadText, Opening) = try DataCheck.text(
      of: reply, options: order.options, until: stop)
    var reader: PayloadReader = PayloadReader(text: text, opening: opening, rows: rows, order: order)
    try reader.read(reply)
    return reader.reading
  }

  private init(text: PayloadText, opening: Opening, rows: StagedRows, order: ReadingOrder) {
    (self.text, self.opening, self.rows, self.order) = (text, opening, rows, order)
    reading.warnings = text.warning.map { [$0] } ?? []
  }

  private mutating func read(_ reply: Payload) throws {
    let detected: Format? = opening.format(name: reply.name, mediaType: reply.mediaType)
    let format: Format? = order.options.format ?? order.knownShape?.format ?? detected
    do {
      switch format {
      case .json, .jsonl:
        try JSONFormat(text, opening: opening, order: order, isLines: format == .jsonl).read(
          into: rows, noting: &reading)
      case .csv, nil:
        try CSVFormat.read(
          text, opening: opening, as: order, isCertain: format != nil, into: rows, noting: &reading)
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

}
