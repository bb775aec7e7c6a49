import Formats
import Model
import TestSupport
import Testing

@Suite struct XMLStars {
  private func read(_ text: String, records: String, after shape: Shape? = nil) throws -> Staged {
    try Staged(text.bytes) {
      $0.options.records = records
      $0.options.nameColumn = "code"
      $0.knownShape = shape
    }
  }

  @Test(arguments: ["r.rates.*", "rates.*", "*.rates.*", "*.*"]) func aStarIsAnyName(records: String) throws {
    let text = "<r><rates><USD>1.1</USD><GBP>0.8</GBP></rates></r>"
    let first = try read(text, records: records)
    #expect(first.texts == [["code": "USD", "value": "1.1"], ["code": "GBP", "value": "0.8"]])
    #expect(try read(text, records: records, after: first.reading.shape).texts == first.texts)
  }

  @Test func theNameIsThatOfTheLastStar() throws {
    let staged = try read("<r><a><i n='1'/><x/></a><b><i n='2'/></b></r>", records: "r.*.i")
    #expect(staged.texts == [["code": "a", "n": "1"], ["code": "b", "n": "2"]])
  }

  @Test func theNameStandsBesideChosenColumns() throws {
    var options = ReadingOptions()
    options.records = "*"
    options.nameColumn = "code"
    options.columns = [.init(name: "v", path: "n")]
    let staged = try Staged("<r><a n='1' m='2'/></r>".bytes) { $0.options = options }
    #expect(staged.texts == [["code": "a", "v": "1"]])
  }

  @Test(arguments: ["r.*", "*", "r.*.i", "*.i"]) func anEmptyHolderIsAnEmptyList(records: String) throws {
    #expect(try read("<r/>", records: records).texts == [])
  }

  @Test(
    arguments: ["r.*", "*", "r.*.i"],
    ["<r><error>quota</error></r>", "<error><text>quota</text></error>", "<error/>"])
  func anErrorIsNoRecord(records: String, text: String) {
    #expect(throws: FormatError.self) { try read(text, records: records) }
  }
}
