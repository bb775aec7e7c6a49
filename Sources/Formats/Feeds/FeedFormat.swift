import Model

/// Reads a reply that is a feed.
enum FeedFormat {
  static func read(
    _ text: PayloadText, as order: ReadingOrder, into rows: StagedRows, noting reading: inout Reading
  )
    throws
  {
    let items = try FeedRows(order: order, rows: rows)
    let first = try text.opening().first
    // A job that doesn't ask for a feed gets JSON as it is.
    if order.options.format == .feed, first == UInt8(ascii: "{") || first == UInt8(ascii: "[") {
      try JSONFeed.read(text, as: order, into: items, noting: &reading)
    } else {
      try XMLFeed.read(text, as: order, into: items, noting: &reading)
    }
    reading.warnings += items.warnings
    reading.shape = Shape(format: .feed)
  }
}
