import Bytes

/// Its one member keeps the payload's name and media type.
package enum GzipContainer: Container {
  package static func claims(_ start: [UInt8]) -> Bool { Inflater.isGzip(start) }

  package static func forEachMember(
    of payload: Payload, by unpacking: Unpacking, _ take: (Payload) throws -> Void
  ) throws {
    var member: Payload = payload
    member.body = try unpacking.body { append in
      let inflater = Inflater()
      try payload.body.forEachChunk(until: unpacking.stop) { try inflater.add($0, to: append) }
      try inflater.finish()
    }
    try take(member)
  }
}
