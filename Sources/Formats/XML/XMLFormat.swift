import Model

/// Reads a reply that is XML.
enum XMLFormat {
  static func read(
    _ text: ReplyText, as order: ReadingOrder, into rows: StagedRows, noting reading: inout Reading
  )
    throws
  {
    let given: String? = order.knownShape?.records ?? order.options.records
    let layout: (records: String, isSure: Bool) =
      try given.map { ($0, true) } ?? XMLLayout.guess(XMLStream(text))
    let reader: XMLReader = try XMLReader(text, order: order, rows: rows, hasTypes: false)
    defer { reading.envelope = reader.envelope }
    try reader.read(records: layout.records)
    if layout.isSure, let path: String = reader.fullPath ?? order.knownShape?.records {
      reading.shape = Shape(format: .xml, records: path)
    }
  }
}
