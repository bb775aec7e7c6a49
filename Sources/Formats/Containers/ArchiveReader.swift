import Bytes
import CArchive
import Glibc
import Model
import OS

/// One pass of libarchive over a body. Whatever it has to say is a failure, since it only warns of a bad CRC.
final class ArchiveReader {
  typealias Support = (OpaquePointer?) -> Int32

  private let archive: OpaquePointer? = archive_read_new()
  private let body: any ByteStore
  private let noun: String
  private let stop: StopSignal
  private let input: UnsafeMutableRawBufferPointer = .allocate(byteCount: Spool.chunkSize, alignment: 16)
  private var offset: Int = 0

  /// The modes of the folders that not everyone may enter, by their names.
  private var closedFolders: [String: UInt32] = [:]

  /// What went wrong on this side of a callback.
  private var failure: (any Error)?

  /// Formats are enabled by name, since some of the others take plain text for theirs.
  init(_ body: any ByteStore, called noun: String, enabling supports: [Support], stop: StopSignal) throws {
    self.body = body
    self.noun = noun
    self.stop = stop
    for support in supports { _ = support(archive) }
    archive_read_set_callback_data(archive, Unmanaged.passUnretained(self).toOpaque())
    archive_read_set_read_callback(archive) { ArchiveReader.from($1)?.supply($2) ?? -1 }
    archive_read_set_seek_callback(archive) { ArchiveReader.from($1)?.seek(to: $2, from: $3) ?? -1 }
    archive_read_set_skip_callback(archive) { ArchiveReader.from($1)?.skip($2) ?? 0 }
    try check(archive_read_open1(archive))
  }

  deinit {
    archive_read_free(archive)
    input.deallocate()
  }

  /// Where the latest header was looked for.
  var headerOffset: Int { Int(archive_read_header_position(archive)) }

  var consumedSize: Int { Int(archive_filter_bytes(archive, -1)) }

  func forEachMember(_ take: (Member) throws -> Void) throws {
    while let (entry, name) = try nextEntry() {
      guard freshet_entry_is_folder(entry) == 0 else {
        let mode: UInt32 = archive_entry_perm(entry)
        if mode & 0o011 != 0o011, closedFolders.count < MemberList.limit { closedFolders[name] = mode }
        continue
      }
      let size = Int(archive_entry_size(entry).clamped(to: 0...1 << 40))
      var member = Member(name: name, size: size) { try self.read(entry, named: name, $0) }
      member.header = UTF8Locale.during { header(of: entry, named: name) }
      if !closedFolders.isEmpty, name.utf8.count <= 4096 {
        member.header?.folderModes = name.utf8.indices.filter { name.utf8[$0] == 47 }.map {
          closedFolders[String(utf8: name.utf8[..<$0])] ?? 0o777
        }
      }
      try take(member)
    }
  }

  private func header(of entry: OpaquePointer, named name: String) -> MemberHeader {
    func text(_ pointer: UnsafePointer<CChar>?) -> String? { pointer.map { String(cString: $0) } }
    let link: MemberHeader.Kind? =
      text(archive_entry_hardlink(entry)).map { .hardLink(to: $0) }
      ?? text(archive_entry_symlink(entry)).map { .symbolicLink(to: $0) }
    // Only in a tar is a backslash surely part of a name.
    let isTar: Bool = archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK == ARCHIVE_FORMAT_TAR
    let path: String = text(archive_entry_pathname(entry)) ?? name
    return MemberHeader(
      path: isTar ? path : path.replacing("\\", with: "/"),
      kind: freshet_entry_is_file(entry) != 0 ? .file : link ?? .special, mode: archive_entry_perm(entry))
  }

  func damage(_ cause: String) -> FormatError {
    FormatError("the \(noun) is cut short or damaged (\(cause))", hint: "check that the source is whole")
  }

  private func nextEntry() throws -> (entry: OpaquePointer, name: String)? {
    try stop.check()
    var entry: OpaquePointer?
    // libarchive gives no name at all that the locale can't spell.
    let (result, written): (Int32, UnsafePointer<CChar>?) = UTF8Locale.during {
      let result: Int32 = archive_read_next_header(archive, &entry)
      return (result, result == ARCHIVE_OK ? archive_entry_pathname(entry) : nil)
    }
    guard result != ARCHIVE_EOF else { return nil }
    try check(result)
    guard let entry, let written else {
      throw damage("a member has no name")
    }
    // Some programs on Windows write backslashes.
    let steps = String(cString: written).utf8.split { $0 == 47 || $0 == 92 }.map { String(utf8: $0) }
    return (entry, steps.filter { $0 != "." }.joined(separator: "/"))
  }

  private func read(_ entry: OpaquePointer, named name: String, _ take: Member.Sink) throws {
    guard freshet_entry_is_file(entry) != 0 else {
      throw FormatError(
        "`\(name.excerpt())` in the \(noun) is a link, not a file", hint: "name its target in `member`")
    }
    let output: UnsafeMutableRawBufferPointer = .allocate(byteCount: Spool.chunkSize, alignment: 16)
    defer { output.deallocate() }
    while case let count = archive_read_data(archive, output.baseAddress, output.count), count != 0 {
      try check(Int32(clamping: count))
      try take(UnsafeRawBufferPointer(rebasing: output[..<count]))
    }
  }

  private func check(_ result: Int32) throws {
    if let failure { throw failure }
    guard result < 0 else { return }
    let cause: String =
      archive_error_string(archive).map { String(cString: $0).excerpt(120) } ?? "no cause is given"
    let hint: String = "unpack it with a `filter`"
    if ["encrypted", "passphrase"].contains(where: cause.lowercased().contains) {
      throw FormatError("the \(noun) is encrypted", hint: hint)
    }
    if ["Unsupported ZIP compression", "Unknown codec"].contains(where: cause.hasPrefix) {
      throw FormatError("the \(noun) is packed in a way that libarchive doesn't read (\(cause))", hint: hint)
    }
    throw damage(cause.hasPrefix("Unrecognized") ? "its end is missing" : cause)
  }

  private func supply(_ buffer: UnsafeMutablePointer<UnsafeRawPointer?>?) -> Int {
    do {
      try stop.check()
      let count: Int = offset < body.size ? try body.fill(input, from: offset) : 0
      offset += count
      buffer?.pointee = UnsafeRawPointer(input.baseAddress)
      return count
    } catch {
      failure = error
      return -1
    }
  }

  private func seek(to distance: Int64, from whence: Int32) -> Int64 {
    let origin: Int = whence == SEEK_END ? body.size : whence == SEEK_CUR ? offset : 0
    let size = Int64(body.size)
    offset = Int((Int64(origin) + distance.clamped(to: -size...size)).clamped(to: 0...size))
    return Int64(offset)
  }

  private func skip(_ wanted: Int64) -> Int64 {
    let before = Int64(offset)
    return seek(to: max(0, wanted), from: SEEK_CUR) - before
  }

  private static func from(_ context: UnsafeMutableRawPointer?) -> ArchiveReader? {
    context.map { Unmanaged<ArchiveReader>.fromOpaque($0).takeUnretainedValue() }
  }
}

extension Int64 {
  fileprivate func clamped(to range: ClosedRange<Int64>) -> Int64 {
    Swift.min(Swift.max(self, range.lowerBound), range.upperBound)
  }
}
