import Model

/// Finds and reads the records of JSON or JSON Lines.
struct JSONRecords {
  private let text: PayloadText
  private let order: ReadingOrder
  private let isLines: Bool

  init(_ input: FormatInput, isLines: Bool) throws {
    let (text, opening) = try input.text()
    var order: ReadingOrder = input.order
    order.takesLines =
      isLines && order.options.records == nil && (order.options.format == .jsonl || !opening.isListOfRecords)
    self.order = order
    self.text = text
    self.isLines = isLines
  }

  func read(into rows: StagedRows, noting reading: inout Reading) throws {
    let guess: JSONLayout.Guess = try layout()
    reading.warnings += guess.warning.map { [$0] } ?? []
    let reader = try JSONReader(
      stream(), order: order, records: guess.shape.records, isListed: guess.shape.isListed, rows: rows)
    defer { reading.envelope = reader.envelope }
    do {
      if let names: [String] = try headerNames() { reader.nameListItems(names) }
      try reader.read()
    } catch let error as FormatError where error == .tooManyColumns {
      throw explained(error, records: guess.shape.records)
    }
    let isDoubtful: Bool = reader.hasUnnamedLists || (reader.isListed == false && rows.count == 1)
    if isDoubtful, let doubt: Warning = try doubt(about: guess.shape.records) {
      reading.warnings = reading.warnings.filter { $0.topic != doubt.topic } + [doubt]
    }
    reading.isOneRecord = reader.isListed == false
    reading.complaint = reader.complaint?.value
    if guess.isSure {
      reading.shape = Shape(
        format: guess.shape.format, records: guess.shape.records, isListed: reader.isListed)
    }
  }

  private func stream() throws -> JSONStream { JSONStream(try text.window(size: order.windowSize)) }

  private func layout() throws -> JSONLayout.Guess {
    let isWhole: Bool = isLines || order.options.arrangement == .columns
    let given: Shape =
      order.knownShape
      ?? Shape(format: isLines ? .jsonl : .json, records: order.options.records ?? (isWhole ? "." : nil))
    guard given.records == nil else { return JSONLayout.Guess(shape: given, isSure: true) }
    do {
      return try JSONLayout.guess(stream(), order: order)
    } catch let error as FormatError {
      // Records that are keyed by name may each hold a list.
      throw explained(error, records: ".")
    }
  }

  private func explained(_ error: FormatError, records: String?) -> FormatError {
    guard let keys: JSON = try? doubt(about: records)?.remedy else { return error }
    return FormatError(error.message, hint: "it seems to need \(keys.asSettings)", remedy: keys)
  }

  private func doubt(about records: String?) throws -> Warning? {
    try records.flatMap { JSONReview(try JSONOutline(stream()), order: order).doubt(aboutRecordsAt: $0) }
  }

  /// The names may come after the records, so they take a pass of their own.
  private func headerNames() throws -> [String]? {
    if case .names(let names) = order.options.header { return names }
    guard case .path(let path) = order.options.header else { return nil }
    var around = ReadingOrder(options: ReadingOptions())
    around.envelopePaths = [path]
    let reader = try JSONReader(
      stream(), order: around, records: nil, isListed: nil, rows: StagedRows(workFolder: "", stop: text.stop))
    try reader.read()
    guard let names: [String] = reader.envelope[path]?.columnNames, !names.isEmpty else {
      throw ShapeMismatch(found: "no list of names at `\(path.excerpt())`, where `header` points")
    }
    return names
  }
}

extension JSON {
  /// From a list of names, or of objects that describe a column each.
  var columnNames: [String]? {
    let names: [String] = elements.compactMap { element in
      element.scalarText ?? ["fieldName", "name", "id", "label", "title"].lazy.compactMap {
        element[$0].string
      }.first
        ?? (element == .null ? "" : nil)
    }
    return names.count == elements.count ? names : nil
  }
}
