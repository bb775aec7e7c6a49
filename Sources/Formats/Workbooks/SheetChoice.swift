import Model

/// Finds the sheet that a job means.
struct SheetChoice {
  let workbook: Workbook
  let unpacking: Unpacking

  func sheet(_ wanted: ReadingOptions.Sheet?) throws -> Workbook.Sheet {
    switch wanted {
    case nil: return try onlyOneWithData()
    case .named(let name): return try sheet(named: name) ?? missing("`\(name.excerpt())`", near: name)
    case .numbered(let number):
      let named: Workbook.Sheet? = sheet(named: String(number))
      guard number <= workbook.sheets.count else { return try named ?? missing("\(number)", near: "") }
      let placed: Workbook.Sheet = workbook.sheets[number - 1]
      guard named == nil || named?.name == placed.name else {
        throw FormatError(
          "`sheet: \(number)` could be the sheet of that name, or `\(placed.name.excerpt())`, which is in that place",
          hint: "write the name of the one you want in quotes")
      }
      return placed
    }
  }

  /// To Excel, names that differ in case are one. A space at the end of a name doesn't show on its tab.
  private func sheet(named name: String) -> Workbook.Sheet? {
    let alike: [Workbook.Sheet] = workbook.sheets.filter {
      $0.name.trimmed.lowercased() == name.trimmed.lowercased()
    }
    return alike.count == 1 ? alike[0] : alike.first { $0.name == name }
  }

  /// It is not remembered, so that a second sheet of data is noticed. A hidden one counts only if no other has any.
  private func onlyOneWithData() throws -> Workbook.Sheet {
    if workbook.sheets.count == 1 { return workbook.sheets[0] }
    func withData(isVisible: Bool) throws -> [Workbook.Sheet] {
      try workbook.sheets.filter {
        try $0.isVisible == isVisible && workbook.read($0, into: nil, by: unpacking).hasData
      }
    }
    var found: [Workbook.Sheet] = try withData(isVisible: true)
    if found.isEmpty { found = try withData(isVisible: false) }
    guard found.count > 1 else { return found.first ?? workbook.sheets[0] }
    var error = FormatError(
      "\(found.count) sheets of the workbook hold data: \(listing(found))",
      hint: "name one in `sheet`, or several in `tables`")
    error.choices = found.map { JSON.Member($0.name, JSON(["sheet": $0.name])) }
    throw error
  }

  private func missing(_ words: String, near name: String) throws -> Workbook.Sheet {
    throw FormatError(
      "the workbook has no sheet \(words); it has \(listing(workbook.sheets))",
      hint: workbook.sheets.map(\.name).nearest(to: name).flatMap {
        name.isEmpty ? nil : "did you mean `\($0.excerpt())`?"
      } ?? "check `sheet`")
  }

  private func listing(_ sheets: [Workbook.Sheet]) -> String {
    sheets.map { "`\($0.name.excerpt())`" }.listed(limit: 20)
  }
}
