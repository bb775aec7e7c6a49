import Model
import OS

/// A payload as a format gets it: bytes, which are decoded only if some format asks for text.
package final class FormatInput {
  package let payload: Payload
  package let order: ReadingOrder
  package let stop: StopSignal
  let unpacking: Unpacking

  /// False while the payload is read by a format that claimed it only as a last resort.
  var isCertain: Bool = true

  /// About the encoding, once a format has taken the text.
  private(set) var warning: Warning?
  private lazy var decoded: Result<(text: PayloadText, opening: Opening), any Error> = Result {
    try DataCheck.text(of: payload, options: order.options, until: stop)
  }

  init(_ payload: Payload, order: ReadingOrder, unpacking: Unpacking, stop: StopSignal) {
    self.unpacking = unpacking
    self.payload = payload
    self.order = order
    self.stop = stop
  }

  /// The start of its text, for a claim. Nil if `text` would throw.
  var opening: Opening? { try? decoded.get().opening }

  /// Throws if the payload is empty, binary or a web page.
  func text() throws -> (text: PayloadText, opening: Opening) {
    let found: (text: PayloadText, opening: Opening) = try decoded.get()
    warning = found.text.warning
    return found
  }
}
