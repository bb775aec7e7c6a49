import Model

/// Finds the element that is a record, for a job that doesn't say: the outermost one that repeats.
enum XMLLayout {
  private struct Sighting {
    var repeats: Bool = false
    var hasFields: Bool = false
    var childNames: [String] = []
  }

  /// Enough for any real schema; a document can make up names without end.
  private static let pathLimit: Int = 10_000

  /// `isSure` is false where the reply holds too little to settle it for later replies.
  static func guess(_ stream: XMLStream) throws -> (records: String, isSure: Bool) {
    let (root, sightings): (String, [String: Sighting]) = try survey(stream)
    func lists(under path: String, needingFields: Bool) -> [String] {
      (sightings[path]?.childNames ?? []).flatMap { name -> [String] in
        let child: Sighting = sightings["\(path).\(name)"] ?? Sighting()
        let isList: Bool = child.repeats && (child.hasFields || !needingFields)
        return isList ? ["\(path).\(name)"] : lists(under: "\(path).\(name)", needingFields: needingFields)
      }
    }
    let found: [String] = lists(under: root, needingFields: true)
    guard found.count <= 1 else {
      throw FormatError(
        "several elements repeat: \(found.map { $0.excerpt() }.listed())",
        hint:
          "name the one you want, as in `records: \(found[0].excerpt())`, or `records: .` to keep it as one row"
      )
    }
    if let path: String = found.first { return (path, true) }

    // A list of one: follow the elements that hold nothing but one other.
    var path: String = root
    while let names: [String] = sightings[path]?.childNames, names.count == 1,
      let child: Sighting = sightings["\(path).\(names[0])"], child.hasFields || child.repeats
    {
      path += "." + names[0]
    }
    // A root with no children is an empty list of whatever it would hold.
    return (sightings[path]?.hasFields == true || path != root ? path : root + ".*", false)
  }

  private static func survey(_ stream: XMLStream) throws -> (root: String, sightings: [String: Sighting]) {
    var root: String = ""
    var sightings: [String: Sighting] = [:]
    var open: [(path: String, childNames: Set<String>)] = []
    while let event: XMLStream.Event = try stream.next() {
      switch event {
      case .text: continue
      case .close: open.removeLast()
      case .open(let element):
        let path: String = open.last.map { "\($0.path).\(element.name)" } ?? element.name
        defer { open.append((path, [])) }
        guard sightings[path] != nil || sightings.count < pathLimit else { continue }
        if let parent: String = open.last?.path {
          if sightings[path] == nil { sightings[parent]?.childNames.append(element.name) }
          sightings[parent]?.hasFields = true
          let isFirst: Bool = open[open.count - 1].childNames.insert(element.name).inserted
          if sightings[path] == nil { sightings[path] = Sighting() }
          if !isFirst { sightings[path]?.repeats = true }
          if !element.attributes.isEmpty { sightings[path]?.hasFields = true }
        } else {
          root = path
          sightings[path] = Sighting()
        }
      }
    }
    return (root, sightings)
  }
}
