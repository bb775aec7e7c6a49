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

  /// What its state is stored under. Whatever changes its rows changes this.
  var id: String { digest(of: address) }

  /// The id that stays when its credentials are replaced.
  var lastingId: String { digest(of: lastingAddress?.text ?? "") }

  private func digest(of address: String) -> String {
    String(SHA256.hex(of: address + parents.json.text).prefix(32))
  }
}
