import Model

extension Format {
  package static let json: Format = "json"
  package static let jsonl: Format = "jsonl"
}

package enum JSONFormat: RecordFormat {
  package static let name: Format = .json
  package static let hasTypes: Bool = true
  package static let picksFields: Bool = true

  package static func claim(_ input: FormatInput) -> FormatClaim? {
    guard let opening: Opening = input.opening, JSONLinesFormat.claim(input) == nil else { return nil }
    if opening.isPlainlyJSON { return .evident }
    let isNamed: Bool = input.payload.suffix == "json" || input.payload.mediaType?.contains("json") == true
    return isNamed || opening.bytes.first.map("[{".utf8.contains) == true ? .possible : nil
  }

  package static func read(_ input: FormatInput, into rows: StagedRows, noting reading: inout Reading) throws
  {
    try JSONRecords(input, isLines: false).read(into: rows, noting: &reading)
  }
}

package enum JSONLinesFormat: RecordFormat {
  package static let name: Format = .jsonl
  package static let hasTypes: Bool = true
  package static let picksFields: Bool = true
  package static let mayBeEmpty: Bool = true

  package static func claim(_ input: FormatInput) -> FormatClaim? {
    let type: String = input.payload.mediaType ?? ""
    let isNamed: Bool =
      ["jsonl", "ndjson"].contains(input.payload.suffix)
      || ["ndjson", "jsonl", "json-lines"].contains(where: type.contains)
    return isNamed && input.opening?.isListOfRecords == false ? .named : nil
  }

  package static func read(_ input: FormatInput, into rows: StagedRows, noting reading: inout Reading) throws
  {
    try JSONRecords(input, isLines: true).read(into: rows, noting: &reading)
  }
}
