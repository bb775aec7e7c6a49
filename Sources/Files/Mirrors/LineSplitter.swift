import Model

/// Hands on a stream's whole lines.
struct LineSplitter {
  private var pending: [UInt8] = []

  mutating func add(_ chunk: UnsafeRawBufferPointer, to take: (String) throws -> Void) rethrows {
    var rest: Slice<UnsafeRawBufferPointer> = chunk[...]
    while let end: Int = rest.firstIndex(of: 10) {
      let line = String(utf8: pending + rest[..<end])
      pending = []
      rest = rest[(end + 1)...]
      try take(line)
    }
    if pending.count < 1 << 20 { pending += rest }
  }
}
