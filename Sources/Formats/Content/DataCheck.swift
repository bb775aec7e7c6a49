import Bytes
import Model
import OS

/// The one answer to "is this the data?", for tables, files and manifests.
package enum DataCheck {
  /// What to do with new content for a file.
  package enum Verdict {
    case sound

    /// It isn't what its name says, but nothing is lost by it. The text says what it is.
    case doubtful(String)

    /// Both its content and its type say that it is something else.
    case foreign(String)

    /// It would replace a file of another kind.
    case unlikeKept(String)
  }

  /// The text of a reply that is to hold records. Throws if it is anything else.
  static func text(of reply: Payload, options: ReadingOptions, until stop: StopSignal) throws -> (
    text: PayloadText, opening: Opening
  ) {
    try text(of: reply, as: .records, options: options, until: stop)
  }

  /// The same for a list of files.
  static func text(ofManifest reply: Payload, until stop: StopSignal) throws -> (
    text: PayloadText, opening: Opening
  ) {
    try text(of: reply, as: .manifest, options: ReadingOptions(), until: stop)
  }

  /// Judges content by the file's name, and by the kept file that it would replace. `mediaType` is
  /// nil where no server gave one.
  package static func verdict(
    on body: any ByteStore, named name: String, mediaType: String?, replacing kept: (any ByteStore)?
  ) throws -> Verdict {
    let new: FileSample = try FileSample(of: body, mediaType: mediaType)
    let old: FileSample? = try kept.map { try FileSample(of: $0, mediaType: "text/html") }
    let suffix: String? = FileKind.suffix(of: name)
    let named: FileKind? = FileKind.named(bySuffix: suffix)
    let unlikeName: String = "\(new.description), not a .\(suffix?.excerpt() ?? "") file"
    let isAnnounced: Bool = new.kind.isAnnounced(by: mediaType)
    guard let named, named.isStrict else {
      if named == nil, suffix != nil, isAnnounced, new.opening.isHTML(mediaType: nil), old?.kind != .page {
        return .foreign(unlikeName)
      }
      guard let old, new.kind != named,
        new.isExcuse(for: old, isAnnounced: isAnnounced, isFreeText: named == .text)
      else { return .sound }
      return .unlikeKept("\(new.description), unlike the kept file")
    }
    if new.kind == .page, isAnnounced { return .foreign(unlikeName) }
    let suits: Bool = named == .table ? new.isTable(after: old, mediaType: mediaType) : new.suits(named)
    if suits { return .sound }
    if let old, old.suits(named) || new.isExcuse(for: old, isAnnounced: isAnnounced, isFreeText: false) {
      return .unlikeKept(unlikeName)
    }
    // A long file that is like the kept one has only an odd name.
    if old?.kind == new.kind { return new.isWhole ? .doubtful(unlikeName) : .sound }
    // Many servers call every text plain, and a table may have one line.
    let isTypeForeign: Bool = isAnnounced && (named == .binary || mediaType != "text/plain")
    return isTypeForeign && new.isWhole ? .foreign(unlikeName) : .doubtful(unlikeName)
  }

  private enum Purpose: String {
    case records = "the reply"
    case manifest = "the manifest"
  }

  private static func text(
    of reply: Payload, as purpose: Purpose, options: ReadingOptions, until stop: StopSignal
  )
    throws -> (text: PayloadText, opening: Opening)
  {
    func notText(_ format: String) -> FormatError {
      FormatError(
        "\(purpose.rawValue) is \(format), not text",
        hint: purpose == .records
          ? "check `format`, or turn it into CSV or JSON with a `filter`" : "check the address")
    }
    let start: [UInt8] = try reply.body.prefix(Binary.signatureLength)
    if let format: String = Binary.format(of: start) { throw notText(format) }
    let pageCharset: String? =
      options.format == .html ? Opening(bytes: try reply.body.prefix(4096)).metaCharset : nil
    let charset: String? = Opening(bytes: start).declaredEncoding ?? reply.charset ?? pageCharset
    let text: PayloadText = try PayloadText(
      reply.body, encoding: options.encoding, charset: charset, stop: stop)
    let opening: Opening = Opening(bytes: try text.opening())
    guard !opening.bytes.isEmpty else {
      throw FormatError(
        "\(purpose.rawValue) is empty", hint: purpose == .records ? "the table was left as it is" : nil)
    }
    guard !Binary.isNoise(opening.bytes) else { throw notText("binary") }
    guard options.format == .xml || options.format == .html || !opening.isHTML(mediaType: reply.mediaType)
    else {
      throw FormatError(
        "\(purpose.rawValue) is an HTML page, not data: \(opening.excerpt)",
        hint: "check the address, and whether it needs a login"
          + (purpose == .records ? "; for a table on the page, set `format: html`" : ""),
        remedy: JSON(["format": "html"]))
    }
    return (text, opening)
  }
}

extension FileSample {
  /// Nearly any text is some table, so a short one is held against the table that it would replace.
  fileprivate func isTable(after old: FileSample?, mediaType: String?) -> Bool {
    guard kind == .sentence || suits(.table) else { return false }
    guard isWhole, lines.first != old?.lines.first else { return true }
    if let old, old.suits(.table), old.hasDelimiter {
      return kind == .table || (old.hasTightDelimiter ? hasTightDelimiter : hasDelimiter && kind != .sentence)
    }
    return kind != .sentence || old?.kind == .sentence || FileKind.table.isAnnounced(by: mediaType)
  }

  /// Whether this looks like an error in the place of `old`, where the name doesn't settle that.
  fileprivate func isExcuse(for old: FileSample, isAnnounced: Bool, isFreeText: Bool) -> Bool {
    guard kind != old.kind else { return false }
    guard kind.mayBeExcuse else { return old.format != nil && isWhole && kind != .binary }
    switch old.kind {
    case .binary: return true
    case .json, .xml, .page: return isAnnounced || kind == .sentence || kind == .page
    case .table where !isFreeText: return isAnnounced || isWhole || kind == .page
    case .table, .sentence, .text: return isAnnounced && kind != .sentence
    }
  }
}
