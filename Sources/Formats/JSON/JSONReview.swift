import Model

/// Finds the table in JSON that has been read as one wide row, or as lists in `value`. It changes
/// nothing: its warning gives the keys that would.
struct JSONReview {
  private let document: JSONOutline
  private let order: ReadingOrder

  init(_ document: JSONOutline, order: ReadingOrder) {
    self.document = document
    self.order = order
  }

  private var options: ReadingOptions { order.options }

  func doubt(aboutRecordsAt path: String) -> Warning? {
    guard options.columns == nil, let records: JSONOutline = document[FieldPath(path)] else { return nil }
    if records.kind == .list { return options.header == nil ? doubt(aboutListsIn: records, at: path) : nil }
    guard options.arrangement == nil, options.records != "." else { return nil }
    // A job whose key is found there means that record, whatever it holds.
    let names: [String] = records.children.map(\.name)
    let isMeant: Bool =
      !order.keyFields.isEmpty
      && order.keyFields.allSatisfy { key in
        records.children.contains { $0.name == key && $0.value.kind == .scalar }
      }
    guard !isMeant, !names.isEmpty else { return nil }
    let tables: [(keys: JSON, size: Int)] = records.parts(at: path).compactMap { part in
      keys(toRead: part.value, at: part.path, isInside: part.path != path)
    }
    guard let table = tables.max(by: { $0.size < $1.size }) else { return nil }
    let confirmation: String = options.records == nil ? "`records: .`" : "`shape: rows`"
    return Warning(
      "the reply was stored as one row, but seems to hold \(table.size.counted("record")); set \(table.keys.asSettings) to get those, or \(confirmation) to keep the one row",
      topic: "records", remedy: table.keys)
  }

  private func doubt(aboutListsIn records: JSONOutline, at path: String) -> Warning? {
    let items: [JSONOutline] = records.children.map(\.value)
    if !order.takesLines, options.records == nil,
      let index: Int = items.firstIndex(where: { $0.kind == .list }),
      items[index].children.first?.value.kind != .scalar, items.contains(where: { $0.kind == .object }),
      records.count <= 3
    {
      let keys = JSON(["records": (path == "." ? "" : path + ".") + String(index)])
      return Warning(
        "the records seem to be a list inside the reply's list, which was stored as JSON text; set \(keys.asSettings) to get them, or `records: \(path)` to keep that",
        topic: "records", remedy: keys)
    }
    guard order.takesLines || items.allSatisfy({ $0.kind == .list }) else { return nil }
    let first: JSONOutline = order.takesLines ? records : items[0]
    let header: JSON? = header(over: first, at: path)
    // Over rows of words alone, a first row of words may as well be a record.
    let isUnsure: Bool =
      header == .bool(true) && !order.takesLines && items.allSatisfy(JSONReview.areWords)
    let advice: String =
      isUnsure
      ? "`header: true` if the first holds the names, or else `header` to a list of names,"
      : header.map { JSON(["header": $0]).asSettings } ?? "`header` to a list of names"
    let numbered: JSON = (0..<min(first.count, Limits.columns)).map { "column_\($0 + 1)" }.json
    return Warning(
      "each record is a list, which was stored as JSON text in `value`; set \(advice) to get columns, or `header: false` to keep that",
      topic: "records", remedy: isUnsure ? .null : JSON(["header": header ?? numbered]))
  }

  private func keys(toRead part: JSONOutline, at path: String, isInside: Bool) -> (keys: JSON, size: Int)? {
    let values: [JSONOutline] = part.children.map(\.value)
    guard let first: JSONOutline = values.first else { return nil }
    if part.kind == .list {
      guard values.allSatisfy({ $0.kind == .list && $0.count == first.count }) else { return nil }
      let header: JSON? = header(over: first, at: path)
      guard header != nil || JSONLayout.isUsualListName(path) else { return nil }
      let isSure: Bool = header != .bool(true) || !values.allSatisfy(JSONReview.areWords)
      return (
        JSON(["records": path]).adding(header.flatMap { isSure ? ["header": $0] : nil } ?? [:]), part.count
      )
    }
    let lists: [JSONOutline] = values.filter { $0.kind == .list }
    if lists.count > 1, lists.count * 2 > values.count, lists[0].count > 1,
      lists.allSatisfy({ $0.holdsOnlyScalars && $0.count == lists[0].count })
    {
      return (
        JSON(path == "." || path == options.records ? [:] : ["records": path]).adding(["shape": "columns"]),
        lists[0].count
      )
    }
    let fields: Set<String> = Set(first.children.map(\.name))
    let areAlike: Bool = values.allSatisfy { value in
      value.kind == .object
        && value.children.count { fields.contains($0.name) } * 2
          >= max(1, min(fields.count, value.children.count))
    }
    // Two or three parts of one record can be alike too, as its addresses are.
    let areIds: Bool = part.children.allSatisfy { $0.name.contains(where: \.isNumber) }
    let isAlone: Bool = !isInside || JSONLayout.isUsualListName(path) || document.count <= 3
    guard areAlike, isAlone ? part.count > 2 || areIds || !isInside && part.count > 1 : part.count >= 10
    else { return nil }
    let name: String =
      ["id", "key", "name"].first { name in !fields.contains { $0.folded == name.folded } } ?? "member"
    return (JSON(["records": path == "." ? "*" : path + ".*", "name_column": name]), part.count)
  }

  private static func areWords(_ list: JSONOutline) -> Bool {
    list.children.allSatisfy {
      $0.value.scalar.string.map { Double($0) == nil && Instant(iso: $0) == nil } ?? false
    }
  }

  /// The value for `header`, if the reply has the names of such a row's items.
  private func header(over row: JSONOutline, at path: String) -> JSON? {
    func isNames(_ list: JSONOutline) -> Bool {
      list.kind == .list && list.count == row.count && JSONReview.areWords(list)
        && Set(list.children.map(\.value.scalar.string)).count == row.count
    }
    let beside = document.parts(at: ".").first { part in
      let name: String = part.path.lowercased()
      let describes: Bool =
        part.value.kind == .list && part.value.count == row.count
        && part.value.children.first?.value.kind == .object
      return part.path != path && (isNames(part.value) || describes)
        && ["col", "field", "head", "names"].contains(where: name.contains)
    }
    return beside.map { JSON(["path": $0.path]) } ?? (isNames(row) ? .bool(true) : nil)
  }
}
