import Bytes
import HTTP
import Model

/// One URL, file or command that a run reads. To a user it is a source.
package struct Part: Sendable {
  /// The entry of the job that it comes from.
  let source: Source

  /// Tells it from the job's other parts. It may hold secrets.
  let address: String

  /// With placeholders in place of secrets.
  let name: String
  var lastingAddress: LastingAddress?

  /// For the match of a local pattern: what changes with any write to the file. Empty if the file is so
  /// new that a write might not show.
  var stamp: String?

  /// The row of `each` whose values go into the request's body or headers.
  var row: ParentRow?

  /// Set if it must not be read.
  var fault: Failure?

  /// The rows of `each` that lead here.
  var parents: [[Stored]] = [[]]

  /// Whether, within one job, nothing but credentials can differ between two parts of this name.
  var isToldByName: Bool = false

  init(of source: Source, address: String, name: String) {
    self.source = source
    self.address = address
    self.name = name.withoutPassword
  }

  /// The same for two parts that would ask the same.
  var request: String { address + (row.map { "\n" + $0.requestValues.json.text } ?? "") }

  func isUntouched(since saved: PartMemory) -> Bool {
    stamp?.isEmpty == false && stamp == saved.validators.etag
  }

  /// What its state is stored under. Whatever changes its rows changes this.
  var id: String { digest(of: address) }

  /// The id that stays when its credentials are replaced.
  var lastingId: String { digest(of: lastingAddress?.text ?? address) }

  private func digest(of address: String) -> String {
    String(SHA256.hex(of: address + parents.json.text).prefix(32))
  }
}
