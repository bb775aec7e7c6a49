import Bytes
import Model
import OS

extension Format {
  package static let xlsx: Format = "xlsx"
}

/// Excel's workbooks. It also claims those that it can't read, so as to say what they are.
package enum WorkbookFormat: RecordFormat {
  package static let name: Format = .xlsx
  package static let hasTypes: Bool = true
  package static let hasHeader: Bool = true
  package static let picksFields: Bool = true

  /// What Office kept its documents in before 2007, and still keeps the encrypted ones in.
  private static let compoundFile: [UInt8] = [0xd0, 0xcf, 0x11, 0xe0]

  private static let saveAgain: String = "save it as .xlsx, or convert it with a `filter`"

  package static func isDocument(withMembers names: [String]) -> Bool {
    isWorkbook(names) || otherKind(withMembers: names) != nil
  }

  package static func claim(_ input: FormatInput) -> FormatClaim? {
    let start: [UInt8] = (try? input.payload.body.prefix(4)) ?? []
    return start == compoundFile || ZipContainer.claims(start) ? .evident : nil
  }

  package static func read(_ input: FormatInput, into rows: StagedRows, noting reading: inout Reading) throws
  {
    let options: ReadingOptions = input.order.options
    let workbook: Workbook = try input.payload.memo.value {
      try checkKind(of: input)
      return try Workbook(input.payload.body, by: input.unpacking)
    }
    guard options.records == nil else {
      throw FormatError("the reply is a workbook, which `records` doesn't apply to", hint: "use `sheet`")
    }
    let sheet: Workbook.Sheet = try SheetChoice(workbook: workbook, unpacking: input.unpacking).sheet(
      options.sheet)
    do {
      let grid = Grid(by: input.unpacking)
      let cells: SheetReader = try workbook.read(sheet, into: grid, by: input.unpacking)
      guard cells.hasData else {
        throw FormatError(
          sheet.part == nil ? "it is a chart" : "it is empty", hint: "the table was left as it is")
      }
      var reader = try GridReader(grid, order: input.order, rows: rows)
      try reader.read(as: name, noting: &reading)
      let review = SheetReview(of: reader, rows: rows, order: input.order)
      reading.warnings.include(
        review.missingValues(zeroFormulas: workbook.wantsCalculation ? cells.zeroFormulas ?? [:] : [:]))
      reading.warnings.include(try review.doubtfulTypes())
    } catch let error as FormatError {
      throw error.placed(in: "sheet `\(sheet.name.excerpt())`")
    }
  }

  private static func isWorkbook(_ names: [String]) -> Bool {
    let lower: [String] = names.map { $0.lowercased() }
    return lower.contains("_rels/.rels")
      && lower.contains { $0.hasSuffix(".xml") && Path.name(of: $0).hasPrefix("workbook") }
  }

  private static func otherKind(withMembers names: [String]) -> String? {
    if names.contains("word/document.xml") { return "a Word document" }
    if names.contains("xl/workbook.bin") { return "a binary Excel workbook (.xlsb)" }
    return names.contains("mimetype") && names.contains("META-INF/manifest.xml")
      ? "an OpenDocument file, such as .ods" : nil
  }

  private static func checkKind(of input: FormatInput) throws {
    let body: any Body = input.payload.body
    let start: [UInt8] = try body.prefix(4)
    if start == compoundFile {
      guard try !isEncrypted(body, until: input.stop) else {
        throw FormatError(
          "the reply is an encrypted workbook",
          hint: "save it with no password, or decrypt it with a `filter`")
      }
      throw FormatError(
        "the reply is an old Excel workbook (.xls), which freshet doesn't read", hint: saveAgain)
    }
    guard ZipContainer.claims(start) else {
      let found: String =
        start.isEmpty ? "empty" : try FileSample(of: body, mediaType: input.payload.mediaType).description
      throw FormatError(
        "the reply is \(found), not a workbook", hint: "check the address, `format` and `sheet`")
    }
    var names: [String] = []
    try ZipContainer.forEachMember(of: body, until: input.stop) { member in
      if names.count < MemberList.limit { names.append(member.name ?? "") }
    }
    if let kind: String = otherKind(withMembers: names) {
      throw FormatError("the reply is \(kind), which freshet doesn't read", hint: saveAgain)
    }
    guard isWorkbook(names) else {
      throw FormatError(
        "the reply is a zip archive, not a workbook", hint: "have the `filter` print the file that is in it")
    }
  }

  /// Each stream's name starts an entry of 128 bytes, in UTF-16.
  private static func isEncrypted(_ body: any ByteStore, until stop: StopSignal) throws -> Bool {
    let name: [UInt8] = "EncryptedPackage".utf8.flatMap { [$0, 0] }
    var isFound = false
    try body.forEachChunk(until: stop) { chunk in
      isFound =
        isFound || stride(from: 0, to: chunk.count, by: 128).contains { chunk[$0...].starts(with: name) }
    }
    return isFound
  }
}
