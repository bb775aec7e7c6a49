import Model

extension Format {
  package static let xml: Format = "xml"
}

package enum XMLFormat: RecordFormat {
  package static let name: Format = .xml
  package static let hasTypes: Bool = false
  package static let picksFields: Bool = true

  package static func claim(_ input: FormatInput) -> FormatClaim? {
    input.opening.flatMap { $0.rootElement != nil && !$0.isFeed ? .evident : nil }
  }

  package static func read(_ input: FormatInput, into rows: StagedRows, noting reading: inout Reading) throws
  {
    let text: PayloadText = try input.text().text
    let order: ReadingOrder = input.order
    let known = order.knownShape
    let given = known?.records ?? order.options.records
    let layout: (records: String, isSure: Bool) =
      try given.map { ($0, true) } ?? XMLLayout.guess(XMLStream(text))
    let forms = XMLForms(known: known?.forms ?? [:]) { survey in
      let fields = XMLFields(options: order.options, forms: survey)
      try XMLReader(text, records: layout.records).forEachRecord { _ = try fields.entries(of: $0.value) }
    }
    let fields = XMLFields(options: order.options, forms: forms)
    let reader = try XMLReader(text, records: layout.records, for: order)
    defer { reading.envelope = reader.envelope }
    try reader.forEachRecord(XMLRows(order: order, fields: fields, rows: rows).add)
    reading.warnings += fields.warnings

    if layout.isSure, let path = reader.fullPath ?? known?.records {
      reading.shape = Shape(format: .xml, records: path, forms: forms.chosen)
    } else if !forms.chosen.isEmpty, !reader.mentionsError {
      // A lone record leaves the path open, but later rows must still be stored as it was.
      reading.shape = Shape(format: .xml, forms: forms.chosen)
    }
  }
}
