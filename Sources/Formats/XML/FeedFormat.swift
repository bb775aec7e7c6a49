import Model

/// Reads a reply that is a feed.
enum FeedFormat {
  static func read(
    _ text: ReplyText, as order: ReadingOrder, into rows: StagedRows, noting reading: inout Reading
  )
    throws
  {
    if order.options.columns == nil {
      for column in Feed.columns { _ = try rows.field(path: [column]) }
    }
    let reader: XMLReader = try XMLReader(text, order: order, rows: rows, hasTypes: true)
    defer { reading.envelope = reader.envelope }
    try reader.readFeed()
    reading.shape = Shape(format: .feed)
  }
}
