import Model

/// The start of each part of a document, and each part's size. It is small however large that is.
struct JSONOutline {
  enum Kind {
    case scalar
    case list
    case object
  }

  private(set) var kind: Kind = .scalar
  private(set) var scalar: JSON = .null

  /// The first few. Those of a list are named by their index.
  private(set) var children: [(name: String, value: JSONOutline)] = []
  private(set) var count: Int = 0
  private(set) var holdsOnlyScalars: Bool = true

  private static let deepest: Int = 6

  init(_ stream: JSONStream) throws {
    var room: Int = 20_000
    try self.init(stream, depth: 0, room: &room)
  }

  private init(_ stream: JSONStream, depth: Int, room: inout Int) throws {
    let first: UInt8? = try stream.peek()
    guard first == UInt8(ascii: "{") || first == UInt8(ascii: "[") else {
      scalar = try stream.step { try $0.tree(depth: depth) }.mappingStrings { String($0.prefix(200)) }
      return
    }
    kind = first == UInt8(ascii: "{") ? .object : .list
    if kind == .object {
      try stream.forEachMember(depth: depth) {
        try add(String(utf8: $0), from: stream, depth: depth, room: &room)
      }
    } else {
      try stream.forEachElement(depth: depth) { try add(String($0), from: stream, depth: depth, room: &room) }
    }
  }

  private mutating func add(
    _ name: @autoclosure () -> String, from stream: JSONStream, depth: Int, room: inout Int
  ) throws {
    let next: UInt8? = try stream.peek()
    holdsOnlyScalars = holdsOnlyScalars && next != UInt8(ascii: "{") && next != UInt8(ascii: "[")
    count += 1
    // A list of scalars may be a header, which is wanted whole.
    let limit: Int = kind == .object ? 100 : holdsOnlyScalars && scalarsAreText ? Limits.columns : 3
    // The top always has room, so that what follows a large part is still seen.
    guard count <= limit, count == children.count + 1, depth < JSONOutline.deepest, room > 0 || depth < 2
    else {
      return try stream.skipValue(depth: depth + 1)
    }
    room -= 1
    children.append((name(), try JSONOutline(stream, depth: depth + 1, room: &room)))
  }

  private var scalarsAreText: Bool { children.last.map { $0.value.scalar.string != nil } ?? true }

  subscript(path: FieldPath) -> JSONOutline? {
    if path.hasArrived { return self }
    return children.lazy.compactMap { child in
      (path.entering(child.name.utf8) ?? path.afterWildcard).flatMap { child.value[$0] }
    }.first
  }

  /// It and all the objects' members inside it, the outermost first, each with its path.
  func parts(at path: String) -> [(path: String, value: JSONOutline)] {
    var parts: [(path: String, value: JSONOutline)] = [(path, self)]
    var index: Int = 0
    while index < parts.count {
      let (path, value) = parts[index]
      if value.kind == .object {
        parts += value.children.map { (path == "." ? $0.name : "\(path).\($0.name)", $0.value) }
      }
      index += 1
    }
    return parts
  }
}
