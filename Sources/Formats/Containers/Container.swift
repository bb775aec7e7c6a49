import Bytes
import OS

/// A way in which bytes hold other bytes: a compression, or an archive.
package protocol Container: SendableMetatype {
  /// `start` is the payload's first 512 bytes, or all that it has.
  static func claims(_ start: [UInt8]) -> Bool

  /// Throws if the payload is cut or damaged, even after its last member.
  static func forEachMember(of payload: Payload, by unpacking: Unpacking, _ take: (Payload) throws -> Void)
    throws
}

/// Where members are unpacked to, and within what bounds.
package struct Unpacking {
  private let workFolder: String
  private let checkSize: (Int) throws -> Void
  package let stop: StopSignal

  package init(workFolder: String, stop: StopSignal, checkSize: @escaping (Int) throws -> Void) {
    self.workFolder = workFolder
    self.stop = stop
    self.checkSize = checkSize
  }

  /// One member's bytes, which `fill` hands over piece by piece.
  package func body(_ fill: (_ append: (UnsafeRawBufferPointer) throws -> Void) throws -> Void) throws
    -> any Body
  {
    let spool = Spool(in: workFolder)
    try fill { piece in
      try stop.check()
      try checkSize(spool.size + piece.count)
      try spool.append(piece)
    }
    return spool
  }
}
