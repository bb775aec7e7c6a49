import Bytes
import Model

/// One body from a source, with what is known about it.
package struct Payload {
  package let body: any Body

  /// A file name or a URL's path.
  package var name: String
  package var mediaType: String?
  package var charset: String?

  /// Its name in the archive that it came out of.
  package var member: String?

  /// What a format has made of it, for the next table that is read from it.
  let memo: Memo = Memo()

  package init(body: any Body, name: String = "", mediaType: String? = nil, charset: String? = nil) {
    (self.body, self.name, self.mediaType, self.charset) = (body, name, mediaType, charset)
  }

  /// The same payload, once a compression is undone.
  func with(body: any Body) -> Payload {
    var plain = Payload(body: body, name: name, mediaType: mediaType, charset: charset)
    plain.member = member
    return plain
  }

  /// In lower case: `csv`, for `a.CSV.gz`.
  package var suffix: Substring? {
    name.lowercased().split(separator: ".").dropFirst().last { !["gz", "xz", "bz2", "zst"].contains($0) }
  }

  /// `orders`, for `/v1/orders.json`.
  package var likelyListName: String { String(name.split(separator: "/").last?.prefix { $0 != "." } ?? "") }
}

/// Holds one object that is costly to make.
final class Memo {
  private var kept: AnyObject?

  func value<Value: AnyObject>(_ make: () throws -> Value) rethrows -> Value {
    let value: Value = try kept as? Value ?? make()
    kept = value
    return value
  }
}

/// How to read a reply.
package struct ReadingOrder {
  package enum Interest {
    case value
    case inside
  }

  /// Past this many values, no more are taken for `interest`.
  static let envelopeLimit: Int = 200

  package var options: ReadingOptions

  /// Helps to tell a header from a title, and a record from an envelope.
  package var key: [String] = []
  package var knownShape: Shape?

  /// Makes a link in the reply absolute, starting from `base` or else from where the reply was found.
  /// It gives nil where that can't be done, as in a local file with no base.
  package var resolveLink: (_ reference: String, _ base: String?) -> String? = { _, _ in nil }

  /// Paths whose values are wanted from around the records.
  package var envelopePaths: [String] = []

  /// What else is wanted of each name around the records, if anything is.
  package var interest: ((_ name: String, _ isContainer: Bool) -> Interest?)?

  /// The last part of the source's address and the table's name, either of which may name its list.
  package var likelyListNames: [String] = []

  /// Whether it is one of many replies that may each be a single record.
  package var isOneOfMany: Bool = false

  package var probes: [Probe] = []

  /// Gets the dates of a feed's items as they are written, whether or not they are stored.
  package var observeItemDate: (String) -> Void = { _ in }

  /// The lists in each record that are other tables' records.
  package var nested: [NestedList] = []

  /// Whether JSON with nothing at `records` has no records, rather than another shape.
  package var mayLackRecords: Bool = false

  /// The bounds for a format that unpacks. Nil sets none.
  package var unpacking: Unpacking?

  /// Whether the job says that its source comes in pages, which makes an empty list a likely one.
  package var isPage: Bool = false

  /// How much text is scanned at a time. Tests make it tiny, to cut every token somewhere.
  package var windowSize: Int = TextWindow.usualSize

  /// Whether each top-level value is a record, even a list.
  var takesLines: Bool = false

  package init(options: ReadingOptions) { self.options = options }

  /// The key's names in the source, where `columns` renames them.
  var keyFields: [String] { key.map(options.path(of:)) }
}

/// Watches one path in every record, whether or not that is stored. It may see a record twice.
package struct Probe {
  package let path: String
  package let observe: (_ value: Cell, _ row: Int) -> Void

  /// Whether an XML element comes as JSON, with all that is in it, rather than as its own text.
  var wantsWhole: Bool = false

  package init(path: String, observe: @escaping (_ value: Cell, _ row: Int) -> Void) {
    (self.path, self.observe) = (path, observe)
  }
}

/// What a reply held, besides its records.
package struct Reading {
  package init() {}
  /// Nil if the reply held too little to tell.
  package var shape: Shape?
  package var envelope: [String: JSON] = [:]
  package var isOneRecord: Bool = false

  /// What an `error` beside the records says.
  package var complaint: JSON?
  package var warnings: [Warning] = []

  /// Whether it shows only the latest of its source's records, as a feed does.
  package var isWindow: Bool = false
}

/// The reply is well formed, but its records aren't where they should be.
struct ShapeMismatch: Error {
  let found: String
}
