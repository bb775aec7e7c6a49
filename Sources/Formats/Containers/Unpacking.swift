import Bytes
import OS

/// Where one payload is unpacked to, and within what bounds.
package final class Unpacking {
  /// All that comes out at one layer counts together. The layers count apart, since the files of a `.tar.gz`
  /// are the same bytes as its tar.
  enum Layer: Hashable {
    case container(depth: Int)

    /// The XML in a workbook.
    case document

    /// The text of cells, of which a workbook or a page can repeat one many times.
    case cells
  }

  let workFolder: String
  let stop: StopSignal
  private let checkSize: (Int) throws -> Void
  private var totals: [Layer: Int] = [:]

  /// One for all members, since an archive can have more than a process has descriptors.
  private let spool: Spool

  package init(workFolder: String, stop: StopSignal, checkSize: @escaping (Int) throws -> Void = { _ in }) {
    self.workFolder = workFolder
    self.stop = stop
    self.checkSize = checkSize
    spool = Spool(in: workFolder)
  }

  /// Refuses early what can't fit.
  func expect(_ size: Int, at layer: Layer) throws { try checkSize(totals[layer, default: 0] + size) }

  func count(_ size: Int, at layer: Layer) throws {
    try stop.check()
    try expect(size, at: layer)
    totals[layer, default: 0] += size
  }

  func read(_ member: Member, at layer: Layer, _ take: Member.Sink) throws {
    try expect(member.size, at: layer)
    try member.read { piece in
      try count(piece.count, at: layer)
      try take(piece)
    }
  }

  func body(of member: Member, at layer: Layer) throws -> any Body {
    let start: Int = spool.size
    try read(member, at: layer) { try spool.append($0) }
    return SpoolRange(of: spool, range: start..<spool.size, stop: stop)
  }
}
