/// A value that owns its text.
package enum Stored: Hashable, Sendable {
  case null
  case integer(Int64)
  case real(Double)
  case text(String)
  case blob([UInt8])

  package init(_ value: Value) {
    switch value {
    case .null: self = .null
    case .blob(let bytes): self = .blob(Array(bytes))
    case .integer(let number): self = .integer(number)
    case .real(let number): self = .real(number)
    case .text(let bytes): self = .text(String(utf8: bytes))
    }
  }

  /// Text is compared by its bytes, as SQLite does. To Swift, two Unicode forms of a letter are equal.
  package static func == (left: Stored, right: Stored) -> Bool {
    switch (left, right) {
    case (.null, .null): true
    case (.integer(let left), .integer(let right)): left == right
    case (.real(let left), .real(let right)): left == right
    case (.text(let left), .text(let right)): left.utf8.elementsEqual(right.utf8)
    case (.blob(let left), .blob(let right)): left == right
    default: false
    }
  }

  package var text: String? { if case .text(let text) = self { text } else { nil } }
  package var integer: Int? { if case .integer(let number) = self { Int(number) } else { nil } }
  package var blob: [UInt8]? { if case .blob(let bytes) = self { bytes } else { nil } }
  package var isTrue: Bool { (integer ?? 0) != 0 }
  package var instant: Instant? { text.flatMap { Instant(iso: $0) } }

  /// From a number of seconds.
  package var span: TimeSpan? {
    if case .real(let seconds) = self {
      TimeSpan(seconds: seconds)
    } else {
      integer.map { TimeSpan(seconds: Double($0)) }
    }
  }
}

extension Stored: JSONConvertible {
  /// For a message, with a blob as SQL writes one.
  package var shown: JSON { blob.map { .string("x'\($0.prefix(500).map(\.hex).joined())'") } ?? json }

  package var json: JSON {
    switch self {
    case .null, .blob: .null
    case .integer(let number): Int(number).json
    case .real(let number): number.json
    case .text(let text): text.json
    }
  }
}

package protocol Storable {
  var stored: Stored { get }
}

extension Stored: Storable { package var stored: Stored { self } }
extension String: Storable { package var stored: Stored { .text(self) } }
extension Int: Storable { package var stored: Stored { .integer(Int64(self)) } }
extension Int64: Storable { package var stored: Stored { .integer(self) } }
extension Bool: Storable { package var stored: Stored { .integer(self ? 1 : 0) } }
extension Instant: Storable { package var stored: Stored { .text(iso) } }
extension TimeSpan: Storable { package var stored: Stored { .real(seconds) } }
extension Optional: Storable where Wrapped: Storable { package var stored: Stored { self?.stored ?? .null } }
