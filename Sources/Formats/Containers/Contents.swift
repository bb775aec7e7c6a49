import Bytes
import Model
import OS

/// What a payload holds under all its containers. Nothing is unpacked until it is asked for, and then only once.
package final class Contents {
  private enum Kind {
    case plain
    case compressed(Contents)
    case archive(any Container.Type, MemberList)
  }

  private let payload: Payload
  private let reader: PayloadReader
  private let unpacking: Unpacking
  private let depth: Int

  /// Every `member` that will be asked for, so that one pass can unpack them all.
  private let expected: [String]

  private var known: Kind?
  private var members: [Int: Contents] = [:]

  /// An archive can hold itself.
  private static let depthLimit: Int = 5

  package convenience init(
    of payload: Payload, expecting members: [String] = [], reader: PayloadReader, by unpacking: Unpacking
  ) {
    self.init(payload, expected: members, reader: reader, unpacking: unpacking, depth: 0)
  }

  private init(
    _ payload: Payload, expected: [String], reader: PayloadReader, unpacking: Unpacking, depth: Int
  ) {
    self.payload = payload
    self.expected = expected
    self.reader = reader
    self.unpacking = unpacking
    self.depth = depth
  }

  /// The files among which `member` has to choose; empty if it needn't.
  package func names() throws -> [String] {
    switch try kind() {
    case .plain: return []
    case .compressed(let inner): return try inner.names()
    case .archive(let container, let list):
      guard list.files.count == 1 else { return list.files.map { list.names[$0] } }
      return try unpack(list.files, of: list, in: container).flatMap { try $0.names() }
    }
  }

  /// What `member` means, in the order of their names. Without it there is one.
  package func payloads(of member: String?) throws -> [Payload] {
    switch try kind() {
    case .plain:
      guard let member else { return [payload] }
      throw FormatError(
        "the reply is \(try FileSample(of: payload.body, mediaType: payload.mediaType).description), not an archive that could hold `\(member.excerpt())`",
        hint: "check the address, or remove `member`")
    case .compressed(let inner): return try inner.payloads(of: member)
    case .archive(let container, let list):
      if let member, list.files.count == 1, list.matches(of: member).isEmpty,
        let only: Contents = try unpack(list.files, of: list, in: container).first, try only.isArchive()
      {
        return try only.payloads(of: member)
      }
      let chosen: [Contents] = try unpack(list.choose(member), of: list, in: container)
      return try chosen.flatMap { inner in
        do {
          return try inner.payloads(of: nil)
        } catch let error as FormatError where member != nil {
          throw error.placed(in: inner.payload.member)
        }
      }
    }
  }

  package func only() throws -> Payload { try payloads(of: nil)[0] }

  /// Lends each member of an archive in its order there, but for folders and what a desktop has slipped in.
  package func forEachMember(_ take: (MemberHeader, _ read: (Member.Sink) throws -> Void) throws -> Void)
    throws
  {
    switch try kind() {
    case .plain:
      throw FormatError(
        "the reply is \(try FileSample(of: payload.body, mediaType: payload.mediaType).description), not an archive to unpack",
        hint: "check the address, and whether it needs a login; `unpack` takes zip, tar and 7z")
    case .compressed(let inner): try inner.forEachMember(take)
    case .archive(let container, _):
      let layer: Unpacking.Layer = .container(depth: depth)
      try container.forEachMember(of: payload.body, until: unpacking.stop) { member in
        var isRead: Bool = false
        if let name: String = member.name, !MemberList.isLitter(name) {
          try take(member.header ?? MemberHeader(path: name, kind: .file, mode: 0o666)) { sink in
            isRead = true
            try unpacking.read(member, at: layer, sink)
          }
        }
        if container.isSolid, !isRead { try unpacking.count(member.size, at: layer) }
      }
    }
  }

  /// Whether there is no byte, or no file, under its containers.
  package func holdsNothing() throws -> Bool {
    switch try kind() {
    case .plain: payload.body.size == 0
    case .compressed(let inner): try inner.holdsNothing()
    case .archive(_, let list): list.files.isEmpty
    }
  }

  private func isArchive() throws -> Bool {
    switch try kind() {
    case .plain: false
    case .compressed(let inner): try inner.isArchive()
    case .archive: true
    }
  }

  private func kind() throws -> Kind {
    let kind: Kind = try known ?? open()
    known = kind
    return kind
  }

  private func open() throws -> Kind {
    guard let container: any Container.Type = try reader.container(of: payload) else { return .plain }
    guard depth < Contents.depthLimit else {
      throw FormatError(
        "the reply is packed more than \(Contents.depthLimit) times over", hint: "unpack it with a `filter`")
    }
    var names: [String] = []
    var compressed: Contents?
    try container.forEachMember(of: payload.body, until: unpacking.stop) { member in
      guard let name: String = member.name else {
        compressed = inner(payload.with(body: try unpacking.body(of: member, at: .container(depth: depth))))
        return
      }
      guard names.count < MemberList.limit, name.utf8.count <= 4096 else {
        throw FormatError(
          "the archive has more than \(MemberList.limit.grouped) members, or a name of over 4,096 bytes",
          hint: "take out what you want with a `filter`")
      }
      names.append(name)
    }
    if let compressed { return .compressed(compressed) }
    return reader.isDocument(withMembers: names) ? .plain : .archive(container, MemberList(names))
  }

  private func unpack(_ chosen: [Int], of list: MemberList, in container: any Container.Type) throws
    -> [Contents]
  {
    if chosen.contains(where: { members[$0] == nil }) {
      let wanted: Set<Int> = Set(chosen + expected.flatMap(list.matches)).subtracting(members.keys)
      let last: Int = wanted.max() ?? 0
      let layer: Unpacking.Layer = .container(depth: depth)
      var index: Int = 0
      try container.forEachMember(of: payload.body, until: unpacking.stop) { member in
        defer { index += 1 }
        if wanted.contains(index) {
          var file = Payload(body: try unpacking.body(of: member, at: layer), name: list.names[index])
          file.member = list.files.count == 1 ? payload.member ?? file.name : file.name
          members[index] = inner(file)
        } else if container.isSolid, index < last {
          try unpacking.count(member.size, at: layer)
        }
      }
    }
    return try chosen.map { index in
      guard let member: Contents = members[index] else {
        throw FormatError("the archive changed while it was read")
      }
      return member
    }
  }

  private func inner(_ payload: Payload) -> Contents {
    Contents(payload, expected: expected, reader: reader, unpacking: unpacking, depth: depth + 1)
  }
}
