import CXML
import Glibc
import Model

/// libxml2's push parser, for the parts of a workbook. A subclass gets each tag and text as bytes, which is
/// several times as fast as `XMLStream`. Names come without their prefixes.
class XMLEvents {
  struct Name {
    fileprivate let start: UnsafePointer<UInt8>

    @inline(__always) static func == (name: Name, text: StaticString) -> Bool {
      for index in 0...text.utf8CodeUnitCount where name.start[index] != text.utf8Start[index] {
        return false
      }
      return true
    }

    @inline(__always) static func ~= (text: StaticString, name: Name) -> Bool { name == text }
  }

  struct Attributes {
    fileprivate let list: UnsafeMutablePointer<UnsafePointer<UInt8>?>?
    fileprivate let count: Int

    @inline(__always) subscript(name: StaticString) -> UnsafeBufferPointer<UInt8>? {
      guard let list else { return nil }
      for index in 0..<count {
        if let own = list[index &* 5], Name(start: own) == name, let start = list[index &* 5 &+ 3],
          let end = list[index &* 5 &+ 4]
        {
          return UnsafeBufferPointer(start: start, count: end - start)
        }
      }
      return nil
    }

    func text(_ name: StaticString) -> String? { self[name].map { String(utf8: $0) } }
    func isTrue(_ name: StaticString) -> Bool { ["1", "true"].contains(text(name)) }
  }

  /// Set by a subclass that has all it wants.
  final var isDone: Bool = false

  private var context: xmlParserCtxtPtr?
  private var failure: (any Error)?
  private var depth: Int = 0

  /// How much has been fed since the last tag or text.
  private var silence: Int = 0

  /// The parser's time for a tag grows with the square of its attributes.
  private static let tagLimit: Int = 256 << 10
  private static let pieceSize: Int = 32 << 10
  private static let depthLimit: Int = 256

  init() {
    XMLStream.isStarted
    var sax = xmlSAXHandler()
    sax.startElementNs = { owner, name, _, _, _, _, count, _, list in
      XMLEvents.with(owner) { try $0.enter(name, Attributes(list: list, count: Int(count))) }
    }
    sax.endElementNs = { owner, name, _, _ in XMLEvents.with(owner) { try $0.leave(name) } }
    sax.characters = { owner, start, count in
      XMLEvents.with(owner) { try $0.take(UnsafeBufferPointer(start: start, count: Int(count))) }
    }
    sax.cdataBlock = sax.characters
    sax.ignorableWhitespace = sax.characters
    // With no DTD there are no entities but XML's own, so it is safe to have those replaced.
    sax.internalSubset = { owner, _, _, _ in
      XMLEvents.with(owner) { _ in throw XMLEvents.damage("it has a DTD") }
    }
    freshet_sax_on_error(&sax) { owner, error in
      guard let error: xmlError = error?.pointee, error.level == XML_ERR_FATAL else { return }
      let cause: String = error.message.map { String(cString: $0).excerpt(200) } ?? ""
      XMLEvents.with(owner, stopping: false) { _ in throw XMLEvents.damage("not valid XML: \(cause)") }
    }
    context = xmlCreatePushParserCtxt(&sax, Unmanaged.passUnretained(self).toOpaque(), nil, 0, nil)
    xmlCtxtUseOptions(context, Int32(XML_PARSE_NONET.rawValue | XML_PARSE_NOENT.rawValue))
  }

  deinit { xmlFreeParserCtxt(context) }

  func open(_ name: Name, _ attributes: Attributes) throws {}
  func text(_ bytes: UnsafeBufferPointer<UInt8>) throws {}
  func close(_ name: Name) throws {}

  static func damage(_ cause: String) -> FormatError {
    FormatError(
      "the workbook is damaged (\(cause))", hint: "open it in a spreadsheet program, and save it again")
  }

  final func feed(_ bytes: UnsafeRawBufferPointer) throws {
    for offset in stride(from: 0, to: bytes.count, by: XMLEvents.pieceSize) where !isDone {
      let piece = UnsafeRawBufferPointer(rebasing: bytes[offset...].prefix(XMLEvents.pieceSize))
      silence += piece.count
      guard silence <= XMLEvents.tagLimit else {
        throw XMLEvents.damage("a tag is larger than \(XMLEvents.tagLimit.asByteSize)")
      }
      try parse(piece, isLast: false)
    }
  }

  final func finish() throws {
    if !isDone { try parse(UnsafeRawBufferPointer(start: nil, count: 0), isLast: true) }
  }

  private func parse(_ piece: UnsafeRawBufferPointer, isLast: Bool) throws {
    xmlParseChunk(
      context, piece.baseAddress?.assumingMemoryBound(to: CChar.self), Int32(piece.count), isLast ? 1 : 0)
    if let failure { throw failure }
    guard isDone || context?.pointee.wellFormed == 1 && context?.pointee.disableSAX == 0 else {
      throw XMLEvents.damage("not valid XML")
    }
  }

  @inline(__always) private func enter(_ name: UnsafePointer<UInt8>?, _ attributes: Attributes) throws {
    depth &+= 1
    silence = 0
    guard depth <= XMLEvents.depthLimit else {
      throw XMLEvents.damage("it is nested more than \(XMLEvents.depthLimit) deep")
    }
    if let name { try open(Name(start: name), attributes) }
  }

  @inline(__always) private func leave(_ name: UnsafePointer<UInt8>?) throws {
    depth &-= 1
    if let name { try close(Name(start: name)) }
  }

  @inline(__always) private func take(_ bytes: UnsafeBufferPointer<UInt8>) throws {
    silence = 0
    try text(bytes)
  }

  @inline(__always) private static func with(
    _ owner: UnsafeMutableRawPointer?, stopping: Bool = true, _ body: (XMLEvents) throws -> Void
  ) {
    guard let owner else { return }
    Unmanaged<XMLEvents>.fromOpaque(owner)._withUnsafeGuaranteedRef { events in
      guard events.failure == nil, !events.isDone else { return }
      do {
        try body(events)
      } catch {
        events.failure = error
        if stopping { xmlStopParser(events.context) }
      }
    }
  }
}

/// For a small part, of which only some tags are wanted.
final class XMLTags: XMLEvents {
  private let take: (Name, Attributes) throws -> Void
  private var count: Int = 0

  /// Excel allows 65,490 styles, each of a few tags.
  private static let limit: Int = 2_000_000

  init(_ take: @escaping (Name, Attributes) throws -> Void) { self.take = take }

  override func open(_ name: Name, _ attributes: Attributes) throws {
    count += 1
    guard count <= XMLTags.limit else {
      throw XMLEvents.damage("a part has over \(XMLTags.limit.grouped) tags")
    }
    try take(name, attributes)
  }
}
