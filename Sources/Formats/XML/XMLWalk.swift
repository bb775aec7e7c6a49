import Model

/// One pass over a document's elements, which keeps the wanted values from around the records.
final class XMLWalk {
  let stream: XMLStream
  private let envelopePaths: [ElementPath]
  private let interest: ((String, Bool) -> ReadingOrder.Interest?)?
  private(set) var envelope: [String: JSON] = [:]

  /// Whether the root element has text of its own.
  private(set) var hasRootText: Bool = false

  init(
    _ stream: XMLStream, envelopePaths: [String] = [],
    interest: ((String, Bool) -> ReadingOrder.Interest?)? = nil
  ) {
    self.interest = interest
    self.stream = stream
    self.envelopePaths = envelopePaths.map(ElementPath.init)
  }

  /// `names` leads from the root to the opened element. `take` returns whether it has consumed that.
  func forEachElement(_ take: (_ names: [String], _ opened: XMLElement) throws -> Bool) throws {
    var names: [String] = []
    while let event = try stream.next() {
      switch event {
      case .close: names.removeLast()
      case .text(let text):
        hasRootText = hasRootText || (names.count == 1 && !text.utf8.allSatisfy(\.isSpace))
        for path in wanted(at: names) {
          envelope[path] = .string(((envelope[path]?.string ?? "") + text.prefix(1 << 16)).trimmed)
        }
      case .open(let element):
        names.append(element.name)
        for attribute in element.attributes where !envelopePaths.isEmpty || names.count == 1 {
          for path in wanted(at: names + [attribute.name]) { envelope[path] = .string(attribute.value) }
        }
        for path in wanted(at: names) { envelope[path] = .string("") }
        if try take(names, element) { names.removeLast() }
      }
    }
  }

  private func wanted(at names: [String]) -> [String] {
    let asked: [String] = envelopePaths.filter { $0.match(names) != nil }.map(\.text)
    return asked.isEmpty && isOfInterest(names) ? [names.dropFirst().joined(separator: ".")] : asked
  }

  /// Only near the top: the root's own attributes and children, and what the order wants inside those.
  private func isOfInterest(_ names: [String]) -> Bool {
    guard let interest, (2...3).contains(names.count), envelope.count < ReadingOrder.envelopeLimit else {
      return false
    }
    return interest(names[names.count - 1], false) == .value
      && (names.count == 2 || interest(names[1], true) == .inside)
  }
}
