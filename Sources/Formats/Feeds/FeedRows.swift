import Model

/// Turns a feed's items into staged rows.
final class FeedRows {
  private let parser: RecordParser
  private let needsID: Bool
  private let isLenient: Bool?
  private let observeDate: (String) -> Void
  private(set) var warnings: [Warning] = []

  init(order: ReadingOrder, rows: StagedRows) throws {
    if order.options.columns == nil {
      for column in FeedItem.columns { _ = try rows.field(path: [column]) }
    }
    parser = try RecordParser(order: order, rows: rows)
    needsID = order.keyFields.contains { $0.folded == "id".folded }
    isLenient = order.options.isLenient
    observeDate = order.observeItemDate
  }

  /// `feedAuthors` speak for an item that names none.
  func add(_ written: FeedItem, line: Int, feedAuthors: [String]) throws {
    var item = written
    for case let date? in [item.published, item.updated] { observeDate(date) }
    if item.id == nil, needsID { item.id = try madeUpID(for: item, line: line) }
    if item.authors.isEmpty { item.authors = feedAuthors }
    try JSONScanner.over(item.record.text.utf8) { scanner in
      scanner.line = line
      try parser.parse(&scanner, depth: 0)
    }
  }

  private func madeUpID(for item: FeedItem, line: Int) throws(FormatError) -> String {
    let fault = "line \(line): an item has no id and no link"
    guard isLenient != false else {
      throw FormatError(
        fault, hint: "choose another `key`, or set `lenient: true` to make an id from its content")
    }
    if isLenient == nil, warnings.isEmpty {
      let text =
        "\(fault), so its `id` was made from its content, and an edit will add a row; "
        + "set `lenient` to true to accept that, or to false to refuse it"
      warnings.append(Warning(text, topic: "lenient id", remedy: JSON(["lenient": true])))
    }
    return item.contentID
  }
}
