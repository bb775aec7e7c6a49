import Model

/// What an element or an attribute stands for in a record.
enum XMLValue {
  typealias Member = (name: String, value: XMLValue)

  /// An attribute, or an element with no more than text. Text that is mixed with elements is markup.
  case bare(String?)
  case attributed(String?, attributes: [Member])

  /// An element's attributes and children.
  case group([Member])

  /// Children that share a name.
  case list([XMLValue])

  /// An attribute's name gets an `@` where a child has it too, and in a record always, so that it
  /// stays the same field whatever children the record has.
  init(_ element: XMLElement, isRecord: Bool = false) {
    func attributes(beside isTaken: (String) -> Bool) -> [Member] {
      element.attributes.map { (isRecord || isTaken($0.name) ? "@" + $0.name : $0.name, .bare($0.value)) }
    }
    let children = element.children
    guard !children.isEmpty, element.ownText.utf8.allSatisfy(\.isSpace) else {
      let text = element.content.isEmpty ? nil : element.text
      let attributes = attributes { $0 == "text" && text != nil }
      self = attributes.isEmpty ? .bare(text) : .attributed(text, attributes: attributes)
      return
    }
    var names: [String] = []
    var values: [String: [XMLValue]] = [:]
    for child in children {
      if values[child.name] == nil { names.append(child.name) }
      values[child.name, default: []].append(XMLValue(child))
    }
    let members: [Member] = names.map { name in
      let namesakes = values[name] ?? []
      return (name, namesakes.count == 1 ? namesakes[0] : .list(namesakes))
    }
    self = .group(attributes { values[$0] != nil } + members)
  }

  /// Nil for an empty element, a group or a list.
  var ownText: String? {
    switch self {
    case .bare(let text), .attributed(let text, _): text
    case .group, .list: nil
    }
  }

  /// Those of an element that has no more than text besides.
  var attributes: [Member] { if case .attributed(_, let attributes) = self { attributes } else { [] } }

  /// What a path can lead on to.
  var members: [Member] {
    switch self {
    case .bare, .attributed: attributes + (ownText.map { [("text", .bare($0))] } ?? [])
    case .group(let members): members
    case .list(let values): values.enumerated().map { (String($0), $1) }
    }
  }

  /// As a cell holds it: text, or else JSON.
  var cellText: String? { if case .bare(let text) = self { text } else { json.text } }

  private var json: JSON {
    switch self {
    case .bare(let text): text.json
    case .attributed, .group: .object(members.map { JSON.Member($0.name, $0.value.json) })
    case .list(let values): .array(values.map(\.json))
    }
  }

  /// A name with dots of its own wins over a path, and a child over an attribute.
  static func find(_ path: FieldPath, among members: [Member]) -> XMLValue? {
    var deeper: XMLValue?
    for member in members.reversed() {
      let name = member.name.utf8
      let isMarked = name.first == UInt8(ascii: "@")
      guard let rest = path.entering(name) ?? (isMarked ? path.entering(name.dropFirst()) : nil) else {
        // The name that an attribute's column has.
        let attribute = member.value.attributes.first {
          path.entering("\(member.name)_\($0.name)".utf8)?.hasArrived == true
        }
        deeper = deeper ?? attribute?.value
        continue
      }
      if rest.hasArrived { return member.value }
      deeper = find(rest, among: member.value.members) ?? deeper
    }
    return deeper
  }
}
