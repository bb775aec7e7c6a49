import OS

/// Collects bytes: in memory while they are few, then in an unnamed file.
package final class Spool: Body {
  let folder: String
  private var memory: [UInt8] = []
  private var file: File?
  package private(set) var size: Int = 0

  private let memoryLimit: Int

  package static let usualMemoryLimit: Int = 1 << 20

  package init(in folder: String, memoryLimit: Int = Spool.usualMemoryLimit) {
    self.folder = folder
    self.memoryLimit = memoryLimit
  }

  package func append(_ bytes: UnsafeRawBufferPointer) throws(SystemError) {
    if file == nil, size + bytes.count <= memoryLimit {
      memory.append(contentsOf: bytes)
    } else {
      try spilled().write(bytes)
    }
    size += bytes.count
  }

  package func removeAll() { (memory, file, size) = ([], nil, 0) }

  package func read(into buffer: UnsafeMutableRawBufferPointer, at offset: Int) throws(SystemError) -> Int {
    if let file { return try file.read(into: buffer, at: offset) }
    let count: Int = min(buffer.count, size - offset)
    guard count > 0 else { return 0 }
    memory.withUnsafeBytes {
      buffer.copyMemory(from: UnsafeRawBufferPointer(rebasing: $0[offset..<offset + count]))
    }
    return count
  }

  package func asInput() throws(SystemError) -> File {
    let file: File = try spilled()
    file.rewind()
    return file
  }

  private func spilled() throws(SystemError) -> File {
    if let file { return file }
    try FileSystem.makeFolder(folder, private: true)
    let file: File = try File(unnamedIn: folder)
    try memory.withUnsafeBytes { bytes in Result { () throws(SystemError) in try file.write(bytes) } }.get()
    self.file = file
    memory = []
    return file
  }
}
