import Model

extension Format {
  package static let feed: Format = "feed"
}

/// RSS, Atom and JSON Feed.
package enum FeedFormat: RecordFormat {
  package static let name: Format = .feed
  package static let hasTypes: Bool = true
  package static let picksFields: Bool = true

  package static func claim(_ input: FormatInput) -> FormatClaim? {
    input.opening?.isFeed == true ? .evident : nil
  }

  package static func read(_ input: FormatInput, into rows: StagedRows, noting reading: inout Reading) throws
  {
    let (text, opening) = try input.text()
    let order: ReadingOrder = input.order
    let items = try FeedRows(order: order, rows: rows)
    let first: UInt8? = opening.bytes.first
    // A job that doesn't ask for a feed gets JSON as it is.
    if order.options.format == .feed, first == UInt8(ascii: "{") || first == UInt8(ascii: "[") {
      try JSONFeed.read(text, as: order, into: items, noting: &reading)
    } else {
      try XMLFeed.read(text, as: order, into: items, noting: &reading)
    }
    reading.warnings += items.warnings
    reading.shape = Shape(format: .feed)
    reading.isWindow = true
  }
}
