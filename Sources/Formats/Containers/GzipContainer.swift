import Bytes
import OS

/// Read through zlib, since libarchive doesn't check its CRC.
package enum GzipContainer: Container {
  package static let isUndoneForFilter: Bool = true

  package static func claims(_ start: [UInt8]) -> Bool { Inflater.isGzip(start) }

  package static func forEachMember(
    of body: any ByteStore, until stop: StopSignal, _ take: (Member) throws -> Void
  ) throws {
    try take(
      Member(name: nil) { take in
        let inflater = Inflater()
        try body.forEachChunk(until: stop) { try inflater.add($0, to: take) }
        try inflater.finish()
      })
  }
}
