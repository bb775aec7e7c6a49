import Model

/// What a cell's number stands for. Only the way that it is shown says so.
enum NumberFormat: Equatable {
  case number
  case date(hasTime: Bool)
  case time

  /// Hours that go on past 24.
  case duration

  /// Digits with zeros before them. A `0` in it is a digit's place.
  case code([UInt8])

  /// One of those that a workbook needn't define (ECMA-376, 18.8.30), which include the Far East's and Thailand's.
  init(builtIn id: Int) {
    switch id {
    case 14...17, 27...31, 34...36, 50...58, 71...74, 81: self = .date(hasTime: false)
    case 22, 77: self = .date(hasTime: true)
    case 18...21, 32, 33, 45, 47, 75, 76, 78, 80: self = .time
    case 46, 79: self = .duration
    default: self = .number
    }
  }

  /// It goes by the first section, which is for numbers above zero.
  init(_ code: String) {
    var rest: ArraySlice<UInt8> = Array(code.utf8)[...]
    var signs: [UInt8] = []
    var shown: [UInt8] = []
    var isElapsed = false
    func take(until end: Unicode.Scalar) -> ArraySlice<UInt8> {
      let inside: ArraySlice<UInt8> = rest.prefix { $0 != UInt8(ascii: end) }
      rest = rest.dropFirst(inside.count + 1)
      return inside
    }
    while let byte: UInt8 = rest.popFirst(), byte != UInt8(ascii: ";") {
      switch Unicode.Scalar(byte) {
      case "\"": shown += take(until: "\"")
      case "\\": shown += rest.popFirst().map { [$0] } ?? []
      case "_", "*": _ = rest.popFirst()
      case "[":
        let inside: Set<UInt8> = Set(take(until: "]").map(\.lowercased))
        isElapsed = isElapsed || inside.count == 1 && inside.isSubset(of: "hms".utf8)
      default:
        signs.append(byte.lowercased)
        shown.append(byte)
      }
    }
    let letters: String = String(utf8: signs).replacing("am/pm", with: "h")
    func has(_ wanted: String) -> Bool { letters.contains(where: wanted.contains) }
    let places: Int = signs.count { $0 == UInt8(ascii: "0") }
    if isElapsed {
      self = .duration
    } else if letters.contains("general") || letters.contains("standard") {
      self = .number
    } else if has("yd") || has("m") && !has("hs") {
      // A unit such as `0 m` can stand without its quotes.
      self = has("#?") || places > 0 && !has("s") ? .number : .date(hasTime: has("hs"))
    } else if has("hs") {
      self = has("#?") || signs.first == UInt8(ascii: "0") ? .number : .time
    } else if places > 1, !has(".,%/"), shown.count(where: { $0 == UInt8(ascii: "0") }) == places,
      shown.allSatisfy({ "0-. /".utf8.contains($0) }), shown.first == UInt8(ascii: "0")
    {
      self = .code(Array(shown.reversed().drop { $0 == 32 }.reversed()))
    } else {
      self = .number
    }
  }
}
