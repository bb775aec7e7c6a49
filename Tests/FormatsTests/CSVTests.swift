import Formats
import Model
import TestSupport
import Testing

@Suite struct CSVReading {
  @Test func aNULIsNoDelimiter() {
    let text = "sep=\0\n" + String(repeating: "some words\n", count: 20)
    let error = #expect(throws: FormatError.self) { try Staged(text.bytes, name: "a.csv") }
    #expect(error?.message.contains("NUL") == true)
  }

  @Test(arguments: 1...25) func recordsSurviveExactlyWhereverTheBufferIsCut(seed: Int) throws {
    var dice = Dice(seed: seed)
    let (delimiter, ending) = (dice.pick([",", ";", "\t", "|"]), dice.pick(["\n", "\r\n", "\r"]))
    let names = ["id", "b", "c"]
    let records = (0..<dice.roll(1...15)).map {
      ["r\($0)", dice.chance(0.2) ? "" : dice.awkwardText(), dice.chance(0.2) ? "" : dice.awkwardText()]
    }
    let lines = ([names] + records).map { cells in
      cells.map { cell in
        let needsQuotes = cell.utf8.contains { (delimiter + "\"\r\n").utf8.contains($0) } || dice.chance(0.2)
        return needsQuotes
          ? "\"" + String(utf8: cell.utf8.flatMap { $0 == 34 ? [34, 34] : [$0] }) + "\"" : cell
      }.joined(separator: delimiter)
    }
    let text = lines.joined(separator: ending) + dice.pick(["", ending, ending + ending])
    let expected = records.map {
      Dictionary(uniqueKeysWithValues: zip(names, $0.map(\.bytes)).filter { !$1.isEmpty })
    }
    for window in [1, 2, 3, 7, dice.roll(8...200), 1 << 18] {
      #expect(
        try Staged(text.bytes, name: "a.csv", window: window).rows.map { $0.mapValues(\.bytes) } == expected)
    }
  }

  @Test(arguments: [
    ("0", CellKind.plainInteger), ("-12", .plainInteger), ("1.5", .plainReal), ("0.250", .plainReal),
    ("1e-05", .plainReal), ("1.5E7", .plainReal),
    ("00601", .plainText), ("0E8", .plainText), ("12e3", .plainText), ("+4420", .plainText),
    ("-0", .plainText), ("1.", .plainText), (".5", .plainReal), ("-.18", .plainReal), (".", .plainText),
    (".e-5", .plainText),
    ("NA", .plainText), ("NULL", .plainText), ("  1 ", .plainInteger), ("1 2", .plainText), ("-", .plainText),
    ("1.2.3", .plainText),
    ("2024-01-01", .plainText),
    ("12345678901234567890", .plainText), ("9007199254740993", .plainWideInteger),
    ("3.14159265358979323846", .plainText),
  ])
  func onlyPlainNumbersAreNumbers(cell: String, kind: CellKind) throws {
    #expect(try Staged("a,b\n\(cell),x".bytes).rows[0]["a"]?.kind == kind)
  }

  @Test(arguments: [
    ("a,b\n1,2\n\n3,4,5\n", "line 4 has 3 cells"), ("a,b\n\"x\ny\",2\n3,\"open\n5,6\n", "line 4: a quote"),
    ("a,b\n1,\"open\n2,\"x\"\n", "line 2: a quote"), ("a,b\n1,2,3\n", "line 2 has 3 cells"),
    ("a,b;c\n1,2;3\n", "`delimiter`"),
    ("name\nSmith, John\nDoe, Jane\n", "`skip: 1`"),
  ])
  func whatCannotBeReadSafelyIsRefused(text: String, wording: String) {
    let error = #expect(throws: FormatError.self) { try Staged(text.bytes, name: "a.csv") }
    let complaint = "\(error?.message ?? "") \(error?.hint ?? "")"
    #expect(complaint.contains(wording))
  }

  @Test func aQuoteInsideACellIsText() throws {
    #expect(
      try Staged("a\tb\n\"Weird Al\" Yankovic\t5\" disk\n".bytes).texts == [
        ["a": "\"Weird Al\" Yankovic", "b": "5\" disk"]
      ])
  }

  @Test func strayBytesInUTF8AreMendedOneByOne() throws {
    let staged = try Staged("a,b\nZoë Müller,caf".bytes + [0xe9, 10])
    #expect(staged.texts == [["a": "Zoë Müller", "b": "café"]] && staged.reading.warnings.count == 1)
  }

  @Test func windows1252ThatLooksLikeUTF8InOnePlaceIsStillWindows1252() throws {
    #expect(
      try Staged("a,b\n".bytes + [0x84, 0x67, 0xdf, 0x93, 44, 0x80, 0x81]).texts == [
        ["a": "„gß“", "b": "€\u{81}"]
      ])
  }

  @Test(arguments: [131_066, 131_067, 131_068, 131_069, 131_070, 131_071])
  func aCharacterAcrossTwoChunksIsValid(padding: Int) throws {
    let staged = try Staged(("a\n" + String(repeating: "x", count: padding) + "😀\n").bytes)
    #expect(staged.reading.warnings.isEmpty && staged.texts[0]["a"]?.last == "😀")
  }
}
