import Bytes
import Model
import OS

/// A list of files, in any of the forms that people publish.
package enum Manifest {
  package struct Entry: Equatable, Sendable {
    /// Nil where only a URL is given.
    package let name: String?

    /// Nil where the name is also the way to the file.
    package let url: String?
    package let sha256: String?
  }

  /// It is held in memory, and so is a plan for each entry.
  package static let sizeLimit: Int = 32 << 20
  private static let entryLimit: Int = 200_000

  package static let tooLarge: FormatError = FormatError(
    "the manifest is larger than \(sizeLimit.asByteSize), or has more than \(entryLimit.grouped) entries",
    hint: "split it among several jobs, or mirror the folder with rsync or rclone")

  package static func read(_ reply: Payload, until stop: StopSignal) throws -> [Entry] {
    guard reply.body.size <= sizeLimit else { throw tooLarge }

    guard try reply.body.prefix(6) != Array("bplist".utf8) else {
      throw FormatError(
        "the manifest is a binary property list", hint: "convert it to XML, as `plistutil` does")
    }
    let (text, opening): (PayloadText, Opening) = try DataCheck.text(ofManifest: reply, until: stop)
    if opening.rootElement != nil { return try entries(in: propertyList(XMLStream(text))) }
    if opening.bytes[0] == UInt8(ascii: "{") || opening.bytes[0] == UInt8(ascii: "[") {
      let stream: JSONStream = JSONStream(try text.whole())
      let document: JSON = try stream.step { try $0.tree(depth: 0) }
      try stream.requireEnd()
      return try entries(in: document)
    }
    let whole: String = try withExtendedLifetime(text.whole()) { String(utf8: $0.text) }
    guard whole.utf8.count(where: { $0 == 10 }) <= entryLimit else { throw tooLarge }
    return try entries(inLines: whole.lines)
  }

  private static func entries(in document: JSON) throws(FormatError) -> [Entry] {
    guard document.members.count + document.elements.count <= entryLimit else { throw tooLarge }
    let listed: [(name: String?, value: JSON)] =
      document.members.map { ($0.name, $0.value) } + document.elements.map { (nil, $0) }
    var entries: [Entry] = []
    for (index, item) in listed.enumerated() {
      let entry: Entry = Entry(
        name: item.name ?? item.value["name"].string, url: item.value.string ?? item.value["url"].string,
        sha256: item.value["sha256"].string?.lowercased())
      guard entry.url != nil || (entry.name != nil && (item.name == nil || entry.sha256 != nil)),
        entry.sha256?.isSHA256 != false
      else {
        throw FormatError(
          "entry \(index + 1) of the manifest names no file: \((item.name.map { JSON.object([JSON.Member($0, item.value)]) } ?? item.value).text.excerpt(120))",
          hint: "an entry is a name and its URL, or {name, url, sha256} with a digest of 64 hex digits")
      }
      guard !["directory", "dir"].contains(item.value["type"].string) else {
        throw FormatError(
          "entry \(index + 1) of the manifest is a folder, `\((entry.name ?? "").excerpt())`",
          hint: "a manifest lists files; mirror a tree of folders with rclone")
      }
      entries.append(entry)
    }
    return entries
  }

  /// The lines of `sha256sum`, in its own form or BSD's, or one URL a line.
  private static func entries(inLines lines: [String]) throws(FormatError) -> [Entry] {
    let content: [(offset: Int, element: String)] = lines.enumerated().filter {
      !$0.element.trimmed.isEmpty && !$0.element.hasPrefix("#")
    }
    let sums: [Entry?] = content.map { sum(in: $0.element) }
    guard sums.contains(where: { $0 != nil }) else {
      return content.map { Entry(name: nil, url: $0.element.trimmed, sha256: nil) }
    }
    // A signed list wraps its sums in other text.
    if let odd: Int = sums.firstIndex(of: nil), !lines[0].hasPrefix("-----BEGIN PGP") {
      throw FormatError(
        "line \(content[odd].offset + 1) of the manifest is not a digest and a name: `\(content[odd].element.excerpt())`"
      )
    }
    return sums.compactMap { $0 }
  }

  private static func sum(in written: String) -> Entry? {
    // A leading backslash says that the name has escapes in it.
    let isEscaped: Bool = written.hasPrefix("\\")
    let line: [UInt8] = Array(written.utf8.dropFirst(isEscaped ? 1 : 0))
    var digest: String = String(utf8: line.prefix(64))
    var name: String = String(utf8: line.dropFirst(65).trimmingPrefix([32]).trimmingPrefix([42]))
    if line.starts(with: "SHA256 (".utf8), line.dropLast(64).reversed().starts(with: ") = ".utf8.reversed()) {
      (digest, name) = (String(utf8: line.suffix(64)), String(utf8: line.dropFirst(8).dropLast(68)))
    } else if line.count > 64, !line[64].isSpace {
      return nil
    }
    if isEscaped {
      name = name.split(separator: #"\\"#, omittingEmptySubsequences: false).map {
        $0.replacing(#"\n"#, with: "\n")
      }.joined(separator: "\\")
    }
    return digest.isSHA256 ? Entry(name: name, url: nil, sha256: digest.lowercased()) : nil
  }

  private static func propertyList(_ stream: XMLStream) throws -> JSON {
    func value(of element: XMLElement) -> JSON {
      let children: [XMLElement] = element.children
      switch element.name {
      case "array": return .array(children.map(value))
      case "dict":
        return .object(
          stride(from: 1, to: children.count, by: 2).map {
            JSON.Member(children[$0 - 1].text, value(of: children[$0]))
          })
      default: return element.name == "string" ? .string(element.text) : .null
      }
    }
    guard case .open(let root) = try stream.next(), root.name == "plist",
      let top: XMLElement = try stream.complete(root).children.first,
      top.name == "dict" || top.name == "array"
    else { throw FormatError("the manifest is XML, but not a property list with a dictionary or an array") }
    return value(of: top)
  }
}
