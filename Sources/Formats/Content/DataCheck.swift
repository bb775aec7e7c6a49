import Bytes
import Model
import OS

/// The one answer to "is this the data?", for tables, files and manifests.
package enum DataCheck {
  /// The text of a reply that is to hold records. Throws if it is anything else.
  static func text(of reply: Reply, options: ReadingOptions, until stop: StopSignal) throws -> (
    text: ReplyText, opening: Opening
  ) {
    let start: [UInt8] = try reply.body.prefix(256)
    if let kind: String = Opening.binaryKind(of: start) {
      throw FormatError("the reply is \(kind), not text", hint: "turn it into CSV or JSON with a `filter`")
    }
    let charset: String? = Opening(bytes: start).declaredEncoding ?? reply.charset
    let text: ReplyText = try ReplyText(reply.body, encoding: options.encoding, charset: charset, stop: stop)
    let opening: Opening = Opening(bytes: try text.opening())
    guard !opening.bytes.isEmpty else {
      throw FormatError("the reply is empty", hint: "the table was left as it is")
    }
    guard options.format == .xml || !opening.isHTML(mediaType: reply.mediaType) else {
      throw FormatError(
        "the reply is an HTML page, not data: \(opening.excerpt)",
        hint: "check the address, and whether it needs a login")
    }
    return (text, opening)
  }
}
