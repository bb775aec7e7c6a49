import Bytes
import Formats
import Model
import OS

/// A file of entries, each a size, that much JSON, and the bytes that the JSON describes. Whatever a
/// crash or a failed write left unfinished at its end is ignored, and cut off by the next write.
struct EntryFile {
  struct Entry: Sendable {
    let note: JSON
    let contents: Range<Int>
    fileprivate let start: Int

    var size: Int { contents.upperBound - start }
  }

  let path: String
  private(set) var size: Int = 0
  private var file: File?

  private static let sizeWidth: Int = 10

  init(at path: String) { self.path = path }

  /// Up to the first that is incomplete or damaged. Later entries go after those.
  mutating func read(until stop: StopSignal) throws -> [Entry] {
    let whole = try LocalFile(path: path)
    func bytes(_ count: Int, at offset: Int) throws -> [UInt8] {
      try ByteRange(of: whole, range: offset..<min(offset + count, whole.size)).prefix(count)
    }
    var entries: [Entry] = []
    while case let offset = entries.last?.contents.upperBound ?? 0, offset + EntryFile.sizeWidth < whole.size,
      let length = UInt32(String(utf8: try bytes(EntryFile.sizeWidth, at: offset))),
      let note = JSON(parsing: try bytes(Int(length), at: offset + EntryFile.sizeWidth))
    {
      let start: Int = offset + EntryFile.sizeWidth + Int(length)
      guard let count: Int = note["size"].integer, count >= 0, count <= whole.size - start,
        try SHA256.hex(of: ByteRange(of: whole, range: start..<start + count), until: stop)
          == note["digest"].string
      else { break }
      entries.append(Entry(note: note, contents: start..<start + count, start: offset))
    }
    size = entries.last?.contents.upperBound ?? 0
    return entries
  }

  func contents(of entry: Entry) throws -> any ByteStore {
    ByteRange(of: try LocalFile(path: path), range: entry.contents)
  }

  mutating func append(_ note: JSON, contents: any ByteStore = Spool(in: ""), until stop: StopSignal) throws {
    if file == nil { try FileSystem.makeFolder(Path.parent(of: path), private: true) }
    let file: File = try file ?? File(updating: path)
    self.file = file
    let text: String = note.adding([
      "size": contents.size, "digest": try SHA256.hex(of: contents, until: stop),
    ]).text
    try file.truncate(to: size)
    try file.write(text.utf8.count.padded(EntryFile.sizeWidth) + text)
    try contents.forEachChunk(until: stop) { try file.write($0) }
    size += EntryFile.sizeWidth + text.utf8.count + contents.size
  }

  /// Rewrites the file with only these entries, and returns them as they lie now.
  mutating func keep(only entries: [Entry], until stop: StopSignal) throws -> [Entry] {
    let (whole, staged): (LocalFile, StagedFile) = (try LocalFile(path: path), try StagedFile(for: path))
    for entry in entries {
      try ByteRange(of: whole, range: entry.start..<entry.contents.upperBound).forEachChunk(until: stop) {
        try staged.file.write($0)
      }
    }
    try staged.commit()
    file = nil
    return try read(until: stop)
  }
}
