import CXML
import Model

/// libxml2's streaming reader. It loads no DTD and no external entity, and never uses the network.
final class XMLStream {
  enum Event {
    case open(XMLElement)
    case text(String)
    case close
  }

  private var reader: xmlTextReaderPtr?
  private let input: any XMLInput
  private var failure: (any Error)?
  private var closesNext: Bool = false

  static let isStarted: Void = xmlInitParser()

  convenience init(_ text: PayloadText) throws { self.init(reading: try StrictInput(text)) }

  init(reading input: any XMLInput) {
    XMLStream.isStarted
    self.input = input
    let context: UnsafeMutableRawPointer = Unmanaged.passUnretained(self).toOpaque()
    let options: UInt32 =
      XML_PARSE_NONET.rawValue | XML_PARSE_IGNORE_ENC.rawValue | XML_PARSE_BIG_LINES.rawValue
    reader = xmlReaderForIO(
      { XMLStream.from($0)?.supply($1, Int($2)) ?? -1 }, nil, context, nil, "UTF-8", Int32(options))
    freshet_xml_on_error(reader, { XMLStream.from($0)?.note($1?.pointee) }, context)
  }

  deinit { xmlFreeTextReader(reader) }

  var line: Int { max(1, xmlGetLineNo(xmlTextReaderCurrentNode(reader))) }

  /// Nil at the end of the document.
  func next() throws -> Event? {
    if closesNext {
      closesNext = false
      return .close
    }
    while true {
      let result: Int32 = xmlTextReaderRead(reader)
      if result < 0 { throw failure ?? FormatError("not valid XML") }
      if result == 0 { return nil }
      switch xmlReaderTypes(UInt32(clamping: xmlTextReaderNodeType(reader))) {
      case XML_READER_TYPE_ELEMENT: return .open(element())
      case XML_READER_TYPE_END_ELEMENT: return .close
      case XML_READER_TYPE_TEXT, XML_READER_TYPE_CDATA, XML_READER_TYPE_WHITESPACE,
        XML_READER_TYPE_SIGNIFICANT_WHITESPACE:
        return .text(value)
      case XML_READER_TYPE_ENTITY_REFERENCE: return .text(try entityText())
      default: continue
      }
    }
  }

  /// Reads the rest of an element that has just been opened.
  func complete(_ opened: XMLElement) throws -> XMLElement {
    let firstLine: Int = line
    var open: [XMLElement] = [opened]
    var size: Int = 0
    while let event: Event = try next() {
      switch event {
      case .open(let element):
        size += element.attributes.reduce(element.name.utf8.count + 64) { $0 + $1.value.utf8.count + 64 }
        open.append(element)
      case .text(let text):
        size += text.utf8.count + 16
        open[open.count - 1].content.append(.text(text))
      case .close:
        let closed: XMLElement = open.removeLast()
        if open.isEmpty { return closed }
        open[open.count - 1].content.append(.element(closed))
      }
      guard size <= Limits.recordBytes else {
        throw FormatError.recordTooLarge(line: firstLine, hint: "point `records` at the element that repeats")
      }
    }
    throw FormatError("line \(line): the XML is cut short")
  }

  private var value: String { input.restored(string(xmlTextReaderConstValue(reader))) }

  private func element() -> XMLElement {
    var element: XMLElement = XMLElement(
      name: string(xmlTextReaderConstName(reader)), namespace: string(xmlTextReaderConstNamespaceUri(reader)))
    closesNext = xmlTextReaderIsEmptyElement(reader) == 1
    while xmlTextReaderMoveToNextAttribute(reader) == 1 {
      guard xmlTextReaderIsNamespaceDecl(reader) != 1 else { continue }
      element.attributes.append((string(xmlTextReaderConstName(reader)), value))
    }
    xmlTextReaderMoveToElement(reader)
    return element
  }

  /// Only an entity that is plain text is expanded, so none can grow or reach outside the document.
  private func entityText() throws(FormatError) -> String {
    let name: UnsafePointer<xmlChar>? = xmlTextReaderConstName(reader)
    if let entity: xmlEntity = xmlGetDocEntity(xmlTextReaderCurrentNode(reader)?.pointee.doc, name)?.pointee,
      entity.etype == XML_INTERNAL_GENERAL_ENTITY, case let text = string(entity.content),
      !text.utf8.contains(where: "&<".utf8.contains)
    {
      return text
    }
    throw FormatError(
      "line \(line): the entity &\(string(name).excerpt()); is external, undefined or holds markup, so it is not read",
      hint: "if you trust the source, expand it first with `filter: xmllint --noent -`")
  }

  private func supply(_ buffer: UnsafeMutablePointer<CChar>?, _ room: Int) -> Int32 {
    do {
      return Int32(try input.read(into: UnsafeMutableRawBufferPointer(start: buffer, count: room)))
    } catch {
      failure = error
      return -1
    }
  }

  private func note(_ error: xmlError?) {
    guard let error, error.level == XML_ERR_FATAL || error.code == XML_ERR_NO_MEMORY.rawValue, failure == nil
    else { return }
    let message: String = error.message.map { String(cString: $0).excerpt(200) } ?? "unknown error"
    failure = FormatError(
      "line \(error.line): not valid XML: \(message)",
      hint: "check that the source sends all of it, or mend it with a `filter`")
  }

  private func string(_ text: UnsafePointer<xmlChar>?) -> String { text.map { String(cString: $0) } ?? "" }

  private static func from(_ context: UnsafeMutableRawPointer?) -> XMLStream? {
    context.map { Unmanaged<XMLStream>.fromOpaque($0).takeUnretainedValue() }
  }
}
