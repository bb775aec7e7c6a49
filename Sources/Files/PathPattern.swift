import Glibc
import Model

/// One of rsync's patterns. `fnmatch` can't have both a `*` that stops at a slash and a `**` that doesn't.
struct PathPattern: Sendable {
  private enum Token: Equatable {
    case byte(UInt8)

    /// `?` or `[…]`, as a table of the bytes that it takes.
    case oneOf([Bool])
    case star
    case doubleStar
  }

  private let tokens: [Token]
  private let isAnchored: Bool
  private let isForFolders: Bool

  /// Whether it ends in `***`, which takes in the folder itself.
  private let coversFolder: Bool

  private static let slash: UInt8 = UInt8(ascii: "/")

  init(_ text: String) {
    var body: ArraySlice<UInt8> = Array(text.utf8)[...]
    isForFolders = body.count > 1 && body.last == PathPattern.slash
    if isForFolders { body.removeLast() }
    isAnchored = body.first == PathPattern.slash
    if isAnchored { body.removeFirst() }
    coversFolder = body.suffix(3).elementsEqual("***".utf8)
    tokens = PathPattern.hasWildcard(text) ? PathPattern.tokens(in: body) : body.map(Token.byte)
  }

  /// Only then is a backslash an escape.
  static func hasWildcard(_ text: String) -> Bool { text.utf8.contains(where: "*?[".utf8.contains) }

  /// For each step of a path, whether the path up to there matches. All but the last are folders.
  func matches(along steps: [[UInt8]], endsInFolder: Bool) -> [Bool] {
    // An index is in it if the tokens before that one have matched.
    var reached: [Int] = []
    if !isAnchored, tokens.first == .doubleStar {
      reached = advance(passingStars([0]), by: PathPattern.slash)
    }
    return steps.indices.map { index in
      if index == 0 || !isAnchored { reached = passingStars([0] + reached) }
      for byte in steps[index] where !reached.isEmpty { reached = advance(reached, by: byte) }
      let isMatch: Bool = reached.last == tokens.count
      reached = advance(reached, by: PathPattern.slash)
      guard endsInFolder || index < steps.count - 1 else { return isMatch && !isForFolders }
      return isMatch || (coversFolder && reached.last == tokens.count)
    }
  }

  private func advance(_ reached: [Int], by byte: UInt8) -> [Int] {
    passingStars(
      reached.compactMap { index in
        guard index < tokens.count else { return nil }
        return switch tokens[index] {
        case .byte(let wanted): byte == wanted ? index + 1 : nil
        case .oneOf(let table): table[Int(byte)] ? index + 1 : nil
        case .star: byte == PathPattern.slash ? nil : index
        case .doubleStar: index
        }
      })
  }

  /// A star may match nothing. The indexes come and go in order.
  private func passingStars(_ reached: [Int]) -> [Int] {
    var all: [Int] = []
    for index in reached {
      if index > all.last ?? -1 { all.append(index) }
      let isStar: Bool = index < tokens.count && (tokens[index] == .star || tokens[index] == .doubleStar)
      if isStar, all.last == index { all.append(index + 1) }
    }
    return all
  }

  private static func tokens(in body: ArraySlice<UInt8>) -> [Token] {
    var rest: ArraySlice<UInt8> = body
    var tokens: [Token] = []
    while let byte: UInt8 = rest.popFirst() {
      switch Unicode.Scalar(byte) {
      case "*":
        tokens.append(rest.first == byte ? .doubleStar : .star)
        rest = rest.drop { $0 == byte }
      case "?": tokens.append(oneOf("?"))
      case "[":
        let end: Int = endOfClass(in: rest)
        tokens.append(oneOf("[" + String(utf8: rest[..<end])))
        rest = rest[end...]
      case "\\": tokens.append(.byte(rest.popFirst() ?? byte))
      default: tokens.append(.byte(byte))
      }
    }
    return tokens
  }

  /// Just after its `]`, which isn't one that comes first, is escaped, or ends a name such as `[:digit:]`.
  private static func endOfClass(in text: ArraySlice<UInt8>) -> Int {
    var rest: ArraySlice<UInt8> = text.first.map("!^".utf8.contains) == true ? text.dropFirst() : text
    if rest.first == UInt8(ascii: "]") { rest.removeFirst() }
    while let byte: UInt8 = rest.popFirst(), byte != UInt8(ascii: "]") {
      if byte == UInt8(ascii: "\\") { rest = rest.dropFirst() }
      if byte == UInt8(ascii: "["), rest.first == UInt8(ascii: ":"),
        let close: Range<Int> = rest.firstRange(of: ":]".utf8)
      {
        rest = rest[close.upperBound...]
      }
    }
    return rest.startIndex
  }

  private static func oneOf(_ pattern: String) -> Token {
    .oneOf(
      (0...UInt8.max).map { $0 != slash && fnmatch(pattern, [CChar(truncatingIfNeeded: $0), 0], 0) == 0 })
  }
}
