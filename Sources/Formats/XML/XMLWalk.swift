import Model

/// One pass over a document's elements, which keeps the wanted values from around the records.
final class XMLWalk {
  let stream: XMLStream
  private let envelopePaths: [ElementPath]
  private(set) var envelope: [String: JSON] = [:]

  init(_ stream: XMLStream, envelopePaths: [String] = []) {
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
        for path in wanted(at: names) {
          envelope[path] = .string(((envelope[path]?.string ?? "") + text.prefix(1 << 16)).trimmed)
        }
      case .open(let element):
        names.append(element.name)
        for attribute in element.attributes where !envelopePaths.isEmpty {
          for path in wanted(at: names + [attribute.name]) { envelope[path] = .string(attribute.value) }
        }
        for path in wanted(at: names) { envelope[path] = .string("") }
        if try take(names, element) { names.removeLast() }
      }
    }
  }

  private func wanted(at names: [String]) -> [String] {
    envelopePaths.filter { $0.match(names) != nil }.map(\.text)
  }
}
