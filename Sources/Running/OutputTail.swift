import Model
import OS

/// The end of what a run's commands printed.
package final class OutputTail: Sendable {
  static let size: Int = 16 << 10

  /// More is held than is kept, so that a secret that straddles the cut is still recognised.
  private static let held: Int = 4 * size
  private let bytes: Locked<[UInt8]> = Locked([])

  package init() {}

  package func append(_ chunk: UnsafeRawBufferPointer) {
    bytes.withLock { bytes in
      if bytes.count + chunk.count > 2 * OutputTail.held {
        bytes.removeFirst(max(0, bytes.count - OutputTail.held))
      }
      bytes.append(contentsOf: chunk)
    }
  }

  /// Nil if nothing was printed.
  func text(redactor: Redactor) -> String? {
    let tail: [UInt8] = bytes.withLock { Array($0.suffix(OutputTail.size + redactor.longestEcho)) }
    guard !tail.isEmpty else { return nil }
    // Stray bytes grow when they are mended, and a NUL would end the text in the sqlite3 shell.
    let text = String(
      utf8: redactor.redact(tail, from: tail.count - OutputTail.size).map { $0 == 0 ? 0xff : $0 })
    return String(utf8: text.utf8.suffix(OutputTail.size).drop(while: UTF8.isContinuation))
  }

  /// Usually what a failed command had to say.
  package func lastLine(redactor: Redactor) -> String? { lastLines(1, redactor: redactor) }

  package func lastLines(_ count: Int, redactor: Redactor) -> String? {
    let lines: [String] = text(redactor: redactor)?.lines.filter { !$0.trimmed.isEmpty } ?? []
    return lines.isEmpty ? nil : lines.suffix(count).map { $0.excerpt(200) }.joined(separator: "; ")
  }
}
