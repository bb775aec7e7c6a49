import Formats
import Model
import TestSupport
import Testing

@Suite struct JSONReading {
  /// Writes a value with white space and escapes at random.
  func restyled(_ value: JSON, _ dice: inout Dice) -> String {
    let gap = dice.pick(["", "", " ", "\n\t", "\r\n"])
    switch value {
    case .string(let text):
      guard dice.chance(0.4) else { return gap + value.text }
      return gap + "\""
        + text.utf16.map { "\\u" + UInt8($0 >> 8).hex + UInt8($0 & 0xff).hex.uppercased() }.joined() + "\""
    case .array(let elements):
      return "[" + elements.map { restyled($0, &dice) }.joined(separator: ",") + gap + "]"
    case .object(let members):
      return "{"
        + members.map { restyled(.string($0.name), &dice) + gap + ":" + restyled($0.value, &dice) }.joined(
          separator: ",") + gap + "}"
    case .null, .bool, .number: return gap + value.text + gap
    }
  }

  func value(_ dice: inout Dice, depth: Int) -> JSON {
    switch dice.roll(0...(depth > 2 ? 4 : 6)) {
    case 0: dice.pick([.null, .bool(true), .bool(false)])
    case 1:
      .number(
        dice.pick(["0", "-7", "1.50", "2e-3", "-0.0", "9007199254740993", "18446744073709551615", "1E+999"]))
    case 2: .number(String(dice.roll(Int.min...Int.max)))
    case 3, 4: .string(dice.awkwardText())
    case 5: .array((0..<dice.roll(0...3)).map { _ in value(&dice, depth: depth + 1) })
    default:
      .object(
        (0..<dice.roll(0...3)).map {
          JSON.Member("k\($0)" + dice.awkwardText(), value(&dice, depth: depth + 1))
        })
    }
  }

  @Test(arguments: 1...25) func recordsSurviveExactlyWhereverTheBufferIsCut(seed: Int) throws {
    var dice = Dice(seed: seed)
    let names = ["id", "i", "id\"", "naïve", "a b"]
    let records: [JSON] = (0..<dice.roll(2...12)).map { _ in
      .object(
        names.shuffled(using: &dice).prefix(dice.roll(1...5)).map { JSON.Member($0, value(&dice, depth: 0)) })
    }
    let expected = records.map { record in
      Dictionary(
        uniqueKeysWithValues: record.members.filter { $0.value != .null }.map {
          ($0.name, ($0.value.string ?? $0.value.text).bytes)
        })
    }
    let enveloped = JSON(["before": [1, 2], "data": JSON(["items": records]), "after": "x"])
    let forms = [
      ("a.json", restyled(.array(records), &dice)), ("b.json", restyled(enveloped, &dice)),
      ("c.jsonl", records.map { restyled($0, &dice) }.joined(separator: "\n")),
    ]
    for (name, text) in forms {
      for window in [1, 2, 3, 7, dice.roll(8...200), 1 << 18] {
        #expect(
          try Staged(text.bytes, name: name, window: window).rows.map { $0.mapValues(\.bytes) } == expected)
      }
    }
  }

  @Test func everyTruncationIsRefused() {
    let text = #"{"a":[{"b":"x\u00e9\n","c":-1.5e3,"d":[true,null]},{"b":false}],"e":1}"#.bytes
    for length in 0..<text.count {
      for window in [3, 1000] {
        #expect(throws: FormatError.self) {
          try Staged(Array(text.prefix(length)), name: "a.json", window: window)
        }
      }
    }
  }

  @Test(arguments: [
    "[1,]", "[01]", "[1.]", "[.5]", "[+1]", "[-]", "[1e]", "[Nan]", "[-Inf]", "[tru]", "['a']", #"["\x"]"#,
    #"["\u12g4"]"#, "[\"a\nb\"]", #"[{"a" 1}]"#, #"[{"a":1,}]"#, "[{a:1}]", "[1 2]", "[1]]", "[1]\0", "[,1]",
  ])
  func invalidJSONIsRefusedWithItsLine(text: String) {
    let error = #expect(throws: FormatError.self) { try Staged(("\n" + text).bytes, name: "a.json") }
    #expect(error?.message.hasPrefix("line 2") == true)
  }

  @Test(arguments: [
    ("NaN", CellKind.text), ("Infinity", .text), ("-Infinity", .text),
    ("123456789012345", .integer),
    ("9007199254740992", .integer), ("9007199254740993", .wideInteger),
    ("-9223372036854775808", .wideInteger),
    ("9223372036854775808", .longNumber), ("0.1", .real), ("0.30000000000000004", .real),
    ("0.10000000000000001", .real), ("5e-324", .real),
    ("1.50000000000000000000", .real), ("1e999", .longNumber), ("1e-999", .longNumber),
    ("0.1234567890123456789012", .longNumber), ("9007199254740993.0", .longNumber), ("0e999", .real),
  ])
  func aNumberIsNumericOnlyWhereThatIsExact(number: String, kind: CellKind) throws {
    #expect(try Staged("[\(number)]".bytes).rows[0]["value"]?.kind == kind)
  }

  @Test func realsAreRoundedCorrectly() {
    var dice = Dice(seed: 3)
    for _ in 0..<20_000 {
      var text = "\(dice.pick(["", "-"]))\(dice.roll(0...9_999_999)).\(dice.roll(0...999_999_999))"
      let expected = Double(text)
      #expect(text.withUTF8(Numbers.real) == expected)
    }
  }

  @Test func halfASurrogatePairKeepsItsEscape() throws {
    #expect(
      try Staged(#"["a\ud83d\"b\ud83d\ude00", ["\udc00"]]"#.bytes).texts == [
        ["value": #"a\ud83d"b😀"#], ["value": #"["\udc00"]"#],
      ])
  }

  @Test(arguments: [
    (#"{"meta":{"n":[1]},"data":{"items":[{"a":1},{"a":2}]}}"#, 2), (#"{"id":1,"tags":["x"]}"#, 1),
    (#"{"id":1,"tags":[]}"#, 1),
    (#"{"total":0,"orders":[]}"#, 0), (#"{"title":"x","data":[]}"#, 0),
    (#"{"errors":[],"rows":[{"a":1}]}"#, 1),
    ("{\"a\":[{}]}\n{\"a\":[]}\n{}", 3), (#"[{"a":1}][{"a":2}]"#, 2), ("[]", 0),
  ])
  func recordsAreFoundUnaided(text: String, count: Int) throws {
    #expect(try Staged(text.bytes).rows.count == count)
  }

  @Test func severalListsAreNamed() {
    let error = #expect(throws: FormatError.self) { try Staged(#"{"a":[{}],"b":{"c":[{}]}}"#.bytes) }
    #expect(error?.message.contains("a and b.c") == true && error?.hint?.contains("records") == true)
  }

  @Test func valuesAroundTheRecordsAreCaptured() throws {
    let staged = try Staged(
      #"{"ok":true,"data":[{"id":7}],"page":{"next":"t","n":[4,5]},"@odata.nextLink":"u"}"#.bytes, window: 5
    ) {
      $0.envelopePaths = ["ok", "page.next", "page.n.1", "data.0.id", "@odata.nextLink", "absent"]
    }
    #expect(
      staged.reading.envelope == [
        "ok": true.json, "page.next": "t".json, "page.n.1": 5.json, "data.0.id": 7.json,
        "@odata.nextLink": "u".json,
      ])
  }

  @Test(arguments: ["[", "{\"a\":"]) func deepNestingIsRefused(opener: String) throws {
    let error = #expect(throws: FormatError.self) {
      try Staged(String(repeating: opener, count: 100_000).bytes)
    }
    #expect(error?.message.contains("nested more than 512") == true)
    #expect(
      try Staged((String(repeating: "[", count: 512) + String(repeating: "]", count: 512)).bytes).rows.count
        == 1)
  }
}
